// All text reaches the page through text nodes, so no name in a trace can become markup.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) {
    made.className = className;
  }
  made.append(...children);
  return made;
}

/**
 * @param {string} label
 * @param {() => void} action
 */
export function button(label, action) {
  const made = element("button", "", label);
  made.onclick = action;
  return made;
}

/**
 * @param {string} title
 * @param {string} size
 * @param {(Node | string)[]} children
 */
export function card(title, size, ...children) {
  const heading = title ? [element("div", "bar", element("h3", "", title))] : [];
  return element("div", `card ${size}`, ...heading, ...children);
}

/** @param {{name: string, colour: string}[]} entries */
export function legendEntries(entries) {
  return entries.map(({ name, colour }) => {
    const swatch = element("i");
    swatch.style.background = `var(--${colour})`;
    return element("span", "", swatch, name);
  });
}

/**
 * Hides the tooltip if there are no lines.
 * @param {MouseEvent} event
 * @param {string[]} lines
 */
export function showTooltip(event, lines) {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", "", line)));
  tooltip.hidden = lines.length === 0;
  const { width, height } = tooltip.getBoundingClientRect();
  const below = event.clientY + 18;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - width - 24))}px`;
  tooltip.style.top = `${below + height < innerHeight ? below : event.clientY - height - 10}px`;
}

/** @param {string} name of a variable in style.css */
export function colourOf(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * Clears the canvas, and returns a context that counts in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
export function freshContext(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

/**
 * Draws whenever the canvas's width or the theme changes, and once it is laid out.
 * @param {HTMLCanvasElement} canvas
 * @param {() => void} draw
 */
export function keepDrawn(canvas, draw) {
  let width = 0;
  new ResizeObserver(() => {
    if (width !== canvas.clientWidth) {
      width = canvas.clientWidth;
      requestAnimationFrame(draw);
    }
  }).observe(canvas);
  addEventListener("themechange", draw);
  canvas.addEventListener("pointerleave", (event) => showTooltip(event, []));
}
