// Mouse and keyboard.
import { data } from "./data.js";
import { byId, showTooltip } from "./dom.js";
import { whatIsAt } from "./hover.js";
import { Layout, axisHeight, gutter, setView, view } from "./view.js";

/**
 * @param {number} factor above 1 to zoom out
 * @param {number} time that stays in place
 */
function zoomTime(factor, time = (view.from + view.to) / 2) {
  setView({ from: time - (time - view.from) * factor, to: time + (view.to - time) * factor });
}

/**
 * @param {number} factor
 * @param {number} lane that stays in place
 */
function zoomLanes(factor, lane = (view.firstLane + view.endLane) / 2) {
  const lanes = view.endLane - view.firstLane;
  const wanted = Math.max(1, factor > 1 ? Math.ceil(lanes * factor) : Math.floor(lanes * factor));
  const firstLane = lane - (lane - view.firstLane) * wanted / lanes;
  setView({ firstLane, endLane: firstLane + wanted });
}

/**
 * By fractions of what was shown.
 * @param {Area} start
 * @param {number} right
 * @param {number} down
 */
function pan(start, right, down) {
  const time = right * (start.to - start.from);
  const lanes = down * (start.endLane - start.firstLane);
  setView({ from: start.from + time, to: start.to + time, firstLane: start.firstLane + lanes, endLane: start.endLane + lanes });
}

function showEverything() {
  setView({ from: data.window[0], to: data.window[1], firstLane: 0, endLane: data.lanes.length });
}

/** @param {Stretch} mark */
export function zoomTo(mark) {
  const margin = mark.to - mark.from;
  setView({ from: mark.from - margin, to: mark.to + margin });
}

/** @param {number} direction */
function stepLanes(direction) {
  pan(view, 0, direction * Math.max(0.2, 1 / (view.endLane - view.firstLane)));
}

/** @type {Record<string, (() => void) | undefined>} */
const keys = {
  "+": () => zoomTime(0.7),
  "=": () => zoomTime(0.7),
  "-": () => zoomTime(1 / 0.7),
  "]": () => zoomLanes(0.5),
  "[": () => zoomLanes(2),
  0: showEverything,
  ArrowLeft: () => pan(view, -0.15, 0),
  ArrowRight: () => pan(view, 0.15, 0),
  ArrowUp: () => stepLanes(-1),
  ArrowDown: () => stepLanes(1),
};

/** @param {HTMLCanvasElement} canvas */
export function attachControls(canvas) {
  /** @type {{x: number, y: number, start: Area} | null} */
  let drag = null;
  const locate = (/** @type {MouseEvent} */ event) => (
    { layout: new Layout(canvas.clientWidth), x: event.offsetX - gutter, y: event.offsetY - axisHeight });

  canvas.onpointerdown = (event) => {
    drag = { ...locate(event), start: { ...view } };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onlostpointercapture = () => {
    drag = null;
  };
  canvas.onpointermove = (event) => {
    const { layout, x, y } = locate(event);
    if (drag) {
      pan(drag.start, (drag.x - x) / layout.width, (drag.y - y) / layout.height);
    }
    showTooltip(event, drag ? [] : whatIsAt(layout, x, y).lines);
  };
  canvas.ondblclick = (event) => {
    const { layout, x, y } = locate(event);
    const { mark } = whatIsAt(layout, x, y);
    return mark ? zoomTo(mark) : zoomTime(0.25, layout.timeAt(x));
  };
  canvas.addEventListener("wheel", (event) => {
    // Until the timeline is clicked, the wheel scrolls the page. A pinch comes with ctrlKey.
    if (document.activeElement !== canvas && !event.ctrlKey) {
      return;
    }
    event.preventDefault();
    const { layout, x, y } = locate(event);
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (event.shiftKey) {
      zoomLanes(1.003 ** ((event.deltaY || event.deltaX) * pixels), layout.laneAt(y) + 0.5);
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      pan(view, event.deltaX * pixels / layout.width, 0);
    } else {
      zoomTime(1.003 ** (event.deltaY * pixels), layout.timeAt(x));
    }
    showTooltip(event, []);
  }, { passive: false });
  canvas.onkeydown = (event) => {
    const action = event.ctrlKey && !event.altKey || event.metaKey ? undefined : keys[event.key];
    if (action) {
      event.preventDefault();
      action();
    }
  };
  byId("zoom-in").onclick = () => zoomTime(0.5);
  byId("zoom-out").onclick = () => zoomTime(2);
  byId("zoom-reset").onclick = showEverything;
}
