// What is drawn over and around the shares: labels, regions, requests, arrows and the axes.
import { allCalls, allRegions, data, detail, detailWindows, outliers, overview, touches, unreturnedCategory } from "./data.js";
import { colourOf } from "./dom.js";
import { roundStep, timeText } from "./format.js";
import { axisHeight, gutter, levelOf, regionLevels, usedRequestLevels, view } from "./view.js";

/** @typedef {import("./view.js").Layout} Layout */

const mostArrows = 600;
const letterWidth = 6.5;
/** The categories whose colours are dark enough for white text. */
const darkCategories = [0, 2, unreturnedCategory];

/** The longest calls that are far longer than the other longest ones. */
const exceptional = (() => {
  const lengths = outliers.map((call) => call.busy).sort((one, other) => one - other);
  return outliers.filter((call) => call.busy > 10 * lengths[lengths.length >> 1] && call.category !== unreturnedCategory);
})();

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number[]} box
 * @param {string} colour
 */
function label(context, text, [left, top, width, height], colour) {
  const letters = Math.floor((width - 8) / letterWidth);
  if (height >= 10 && letters >= Math.min(4, text.length)) {
    context.fillStyle = colour;
    context.fillText(letters < text.length ? `${text.slice(0, letters - 1)}\u2026` : text,
      Math.max(0, left) + 4, top + height / 2 + 0.5);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Layout} layout
 */
export function drawCallLabels(context, layout) {
  const edge = colourOf("card");
  const ink = colourOf("ink");
  const narrowest = 6 / layout.perNs;
  // A summary's bins are too coarse to hold the outline of a call that is not many bins long.
  const coarse = overview ? 4 * (data.window[1] - data.window[0]) / overview.bins : 0;
  allCalls.forEach((call, index) => {
    const length = call.to - call.from;
    if (length < narrowest || layout.calls.height < 10 || !touches(call, view)) {
      return;
    }
    const box = layout.box(call, layout.calls);
    const isFilled = call.busy > length / 2 && (index < detail.calls.length || length > coarse);
    if (isFilled) {
      context.fillStyle = edge;
      context.fillRect(Math.floor(box[0]), box[1], 1, box[3]);
    } else {
      context.strokeStyle = ink;
      context.strokeRect(box[0], box[1] + 0.5, box[2], box[3] - 1);
    }
    const startsWaiting = call.wait && layout.x(call.wait.to) > Math.max(0, box[0]) + 30;
    const onCategory = darkCategories.includes(call.category) && !startsWaiting ? "#fff" : "#10141a";
    label(context, call.name.replace(/^MPI_/, ""), box, isFilled ? onCategory : ink);
  });
  context.fillStyle = ink;
  context.beginPath();
  for (const call of exceptional.filter((one) => touches(one, view) && one.to - one.from < narrowest)) {
    const [left, top] = layout.box(call, layout.calls);
    context.moveTo(left - 3, top);
    context.lineTo(left + 3, top);
    context.lineTo(left, top + 5);
  }
  context.fill();
}

/**
 * Marks that share a pixel are drawn once, so the cost follows the pixels.
 * @template {Stretch} Mark
 * @param {CanvasRenderingContext2D} context
 * @param {Layout} layout
 * @param {Mark[]} marks
 * @param {(mark: Mark) => Band | null} bandOf
 * @returns {[Mark, number[]][]} those wide enough for a label
 */
function drawBars(context, layout, marks, bandOf) {
  /** @type {Map<number, {left: number, right: number, height: number}>} by top */
  const runs = new Map();
  /** @type {[Mark, number[]][]} */
  const wide = [];
  for (const mark of marks) {
    const band = touches(mark, view) && bandOf(mark);
    if (!band) {
      continue;
    }
    const box = layout.box(mark, band);
    const [left, top, width, height] = box;
    const right = left + Math.max(0.5, width > 4 ? width - 1 : width);
    const run = runs.get(top);
    if (run && width <= 4 && left >= run.left && left < run.right + 1) {
      run.right = Math.max(run.right, right);
      continue;
    }
    if (run) {
      context.fillRect(run.left, top, run.right - run.left, run.height);
    }
    runs.set(top, { left, right, height });
    if (width > 20) {
      wide.push([mark, box]);
    }
  }
  runs.forEach((run, top) => context.fillRect(run.left, top, run.right - run.left, run.height));
  return wide;
}

/**
 * @param {Layout} layout
 * @param {Region} region
 */
export function regionBand(layout, region) {
  return region.depth < regionLevels ? levelOf(layout.regions, region.depth, regionLevels) : null;
}

/**
 * @param {Layout} layout
 * @param {Lifetime} request
 */
export function requestBand(layout, request) {
  return levelOf(layout.requests, request.level, usedRequestLevels);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Layout} layout
 */
export function drawRegions(context, layout) {
  const ink = colourOf("ink");
  context.fillStyle = colourOf("region");
  for (const [region, box] of drawBars(context, layout, allRegions, (one) => regionBand(layout, one))) {
    label(context, region.name, box, ink);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Layout} layout
 */
export function drawRequests(context, layout) {
  context.fillStyle = colourOf("other");
  context.globalAlpha = 0.6;
  drawBars(context, layout, detail.requests, (request) => requestBand(layout, request));
  context.globalAlpha = 1;
}

/**
 * Returns how many messages there were too many of to draw.
 * @param {CanvasRenderingContext2D} context
 * @param {Layout} layout
 */
export function drawMessages(context, layout) {
  const shown = detail.messages.filter((message) => message.to >= view.from && message.from <= view.to &&
    [message.lane, message.toLane].every((lane) => lane >= view.firstLane && lane < view.endLane));
  if (shown.length > mostArrows || layout.lanesPerRow > 1) {
    return shown.length;
  }
  context.strokeStyle = colourOf("ink");
  context.globalAlpha = shown.length > 100 ? 0.3 : 0.6;
  for (const message of shown) {
    const [x, y] = [layout.x(message.to), layout.middle(message.toLane)];
    const [fromX, fromY] = [layout.x(message.from), layout.middle(message.lane)];
    const angle = Math.atan2(y - fromY, x - fromX);
    context.beginPath();
    context.moveTo(fromX, fromY);
    context.lineTo(x, y);
    for (const turn of [0.4, -0.4]) {
      context.moveTo(x - 6 * Math.cos(angle + turn), y - 6 * Math.sin(angle + turn));
      context.lineTo(x, y);
    }
    context.stroke();
  }
  context.globalAlpha = 1;
  return 0;
}

/**
 * Where the path changed rank faster than it was kept, it is thin, and absent when magnified.
 * @param {CanvasRenderingContext2D} context
 * @param {Layout} layout
 */
export function drawCriticalPath(context, layout) {
  context.fillStyle = colourOf("ink");
  for (const [lane, from, to, mixed] of data.path) {
    const segment = { lane, from, to };
    if (touches(segment, view) && !(mixed && layout.perNs * (data.window[1] - data.window[0]) > 2e4)) {
      const [left, top, width] = layout.box(segment, layout.calls);
      context.fillRect(left, top, Math.max(0.5, width), mixed ? 1 : Math.min(3, layout.rowHeight));
    }
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Layout} layout
 */
export function drawAxes(context, layout) {
  const [ink, line] = [colourOf("muted"), colourOf("line")];
  const step = roundStep(120 / layout.perNs);
  for (let time = Math.ceil(view.from / step) * step; time <= view.to; time += step) {
    const x = Math.round(layout.x(time));
    context.fillStyle = line;
    context.fillRect(x, -axisHeight + 4, 1, axisHeight + layout.height);
    context.fillStyle = ink;
    if (x + 70 < layout.width) {
      context.fillText(timeText(time, step), x + 4, -axisHeight / 2);
    }
  }
  context.textAlign = "right";
  context.fillStyle = ink;
  context.fillText("rank", -8, -axisHeight / 2);
  const every = roundStep(14 * layout.lanesPerRow / layout.rowHeight);
  for (let lane = Math.ceil(view.firstLane / every) * every; lane < view.endLane; lane += every) {
    const y = Math.max(4, Math.min(layout.height - 5, layout.middle(lane)));
    context.fillText(data.lanes[lane][0], -8, y, gutter - 8);
  }
  context.textAlign = "left";
  context.fillStyle = colourOf("accent");
  for (const detailed of overview ? detailWindows : []) {
    if (detailed.to >= view.from && detailed.from <= view.to) {
      const [left, , width] = layout.box({ ...detailed, lane: 0 }, layout.calls);
      context.fillRect(left, -4, Math.max(3, width), 3);
    }
  }
}
