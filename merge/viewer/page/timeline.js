import { attachControls, zoomTo } from "./controls.js";
import { allCalls, data, detailWindows, overview, categories, touches, unreturnedCategory } from "./data.js";
import { button, byId, colourOf, element, freshContext, keepDrawn, legendEntries } from "./dom.js";
import { countText, durationText, timeText } from "./format.js";
import { drawAxes, drawCallLabels, drawCriticalPath, drawMessages, drawRegions, drawRequests } from "./overlays.js";
import { drawShares } from "./raster.js";
import { tableCard } from "./tables.js";
import { Layout, axisHeight, gutter, setView, view } from "./view.js";

const timelineCanvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
const mostListed = 200;
const lanesAtAMoment = 16;

/** @type {Call | undefined} */
let highlighted;

/** @param {string} id */
function isTicked(id) {
  return /** @type {HTMLInputElement} */ (byId(id)).checked;
}

/** The ranks in view, as the command line takes them. */
function ranksInView() {
  /** @type {number[][]} */
  const runs = [];
  for (const [, first, last] of data.lanes.slice(view.firstLane, view.endLane)) {
    const run = runs[runs.length - 1];
    if (run && first <= run[1] + 1) {
      run[1] = last;
    } else {
      runs.push([first, last]);
    }
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
}

function isAllInDetail() {
  return !overview || detailWindows.some((detailed) => detailed.from <= view.from + 1 && view.to <= detailed.to + 1 &&
    detailed.firstLane <= view.firstLane && view.endLane <= detailed.endLane);
}

function explainResolution() {
  const note = byId("resolution");
  if (!overview || isAllInDetail()) {
    note.replaceChildren(overview ? "This view has every call." : "");
    return;
  }
  const bin = (data.window[1] - data.window[0]) / overview.bins;
  const command = `mpitap report ${data.unboundedInput} --ranks ${ranksInView()} ` +
    `--from ${Math.floor(view.from)}ns --to ${Math.ceil(view.to)}ns -o view.html`;
  note.replaceChildren(
    element("strong", "", "This is a summary"),
    ` in steps of ${durationText(bin)}, with the longest calls kept; \u25be marks exceptional ones. Every call is here around`,
    ...detailWindows.map((detailed) => button(timeText(detailed.from, bin), () => setView(detailed))),
    element("br"), "For a narrow view in full: ", element("code", "", command));
}

function drawTimeline() {
  const began = performance.now();
  const layout = new Layout(timelineCanvas.clientWidth);
  const context = freshContext(timelineCanvas, axisHeight + layout.height);
  context.translate(gutter, axisHeight);
  drawAxes(context, layout);
  context.beginPath();
  context.rect(0, 0, layout.width, layout.height);
  context.clip();
  drawShares(context, layout);
  drawCallLabels(context, layout);
  if (layout.hasBands) {
    drawRegions(context, layout);
  }
  if (layout.hasBands && isTicked("show-requests")) {
    drawRequests(context, layout);
  }
  if (isTicked("show-path")) {
    drawCriticalPath(context, layout);
  }
  const undrawn = isTicked("show-messages") && isAllInDetail() ? drawMessages(context, layout) : 0;
  if (highlighted && touches(highlighted, view)) {
    context.strokeStyle = colourOf("ink");
    context.lineWidth = 2;
    context.strokeRect(...layout.box(highlighted, layout.calls));
  }
  const precision = 1 / layout.perNs;
  byId("range").textContent = `${timeText(view.from, precision)} to ${timeText(view.to, precision)}` +
    (undrawn > 0 ? `; zoom in for the arrows of ${countText(undrawn)} messages` : "");
  explainResolution();
  Object.assign(timelineCanvas.dataset, view, { drawMs: performance.now() - began });
}

/**
 * Zooms to a call, with the lanes around it.
 * @param {Call} call
 */
function showCall(call) {
  highlighted = call;
  const detailed = detailWindows.find((one) => touches(call, one));
  const first = Math.min(call.lane - lanesAtAMoment / 2, (detailed?.endLane ?? Infinity) - lanesAtAMoment);
  const firstLane = Math.max(detailed?.firstLane ?? 0, first);
  setView({ firstLane, endLane: firstLane + lanesAtAMoment });
  zoomTo(call);
  byId("timeline").scrollIntoView();
  timelineCanvas.focus({ preventScroll: true });
}

/**
 * Shows the call that began at the moment, else that rank's nearest call.
 * @param {number} time
 * @param {number | null} rank
 */
export function showMoment(time, rank) {
  const isOfRank = (/** @type {Call} */ call) =>
    rank === null || (data.lanes[call.lane][1] <= rank && rank <= data.lanes[call.lane][2]);
  const distance = (/** @type {Call} */ call) => (time < call.from ? call.from - time : Math.max(0, time - call.to + 0.5));
  const exact = allCalls.filter((call) => call.from === time);
  const calls = exact.length > 0 ? exact : allCalls.filter(isOfRank);
  if (calls.length > 0) {
    showCall(calls.reduce((best, call) => (distance(call) < distance(best) ? call : best)));
  }
}

/**
 * The longest calls in view that hold the query.
 * @param {string} query in lower case
 */
function callsInView(query) {
  const calls = allCalls.filter((call) => touches(call, view) && call.to > view.from && call.from < view.to &&
    (!query || `${call.name} ${call.site} ${call.details}`.toLowerCase().includes(query)));
  const lengths = Float64Array.from(calls, (call) => call.to - call.from).sort();
  const shortest = lengths[Math.max(0, lengths.length - mostListed)];
  const longestCalls = calls.filter((call) => call.to - call.from >= shortest)
    .sort((one, other) => (other.to - other.from) - (one.to - one.from)).slice(0, mostListed);
  return {
    total: calls.length,
    rows: longestCalls.map((call) => ({
      action: () => showCall(call),
      /** @type {Cell[]} */
      cells: [
        [`${(call.from / 1e9).toFixed(9)} s`, call.from],
        [data.lanes[call.lane][0], call.lane],
        call.name,
        [call.category === unreturnedCategory ? "no return" : durationText(call.to - call.from), call.to - call.from],
        [call.wait ? durationText(call.wait.busy) : "-", call.wait?.busy ?? null],
        call.site,
        call.details,
      ],
    })),
  };
}

export function startTimeline() {
  const list = tableCard(overview ? "Calls in view that this page holds, the longest first" : "Calls in view, the longest first",
    ["Start", "Rank", "Call", "Duration", "Waited", "Site", "Details"], callsInView);
  byId("in-view").append(list.card);
  byId("legend").append(...legendEntries([
    { colour: "lane", name: "Outside MPI" }, ...categories,
    { colour: "region", name: "Region" }, { colour: "ink", name: "Critical path" }]));
  let frame = 0;
  let pause = 0;
  const redraw = () => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(drawTimeline);
    clearTimeout(pause);
    pause = setTimeout(list.refresh, 200);
  };
  addEventListener("viewchange", redraw);
  for (const id of ["show-messages", "show-requests", "show-path"]) {
    byId(id).onchange = redraw;
  }
  keepDrawn(timelineCanvas, drawTimeline);
  attachControls(timelineCanvas);
}
