// What is under the pointer, in words.
import { allCalls, allRegions, data, detail, categories, touches, unreturnedCategory } from "./data.js";
import { durationText, timeText } from "./format.js";
import { regionBand, requestBand } from "./overlays.js";
import { sharesAt } from "./raster.js";
import { view } from "./view.js";

/** @typedef {import("./view.js").Layout} Layout */

/** Pixels by which the pointer may miss. */
const reach = 2;

/**
 * @param {number} lane
 * @param {number} count
 */
export function laneText(lane, count = 1) {
  const [text, first] = data.lanes[lane];
  const last = data.lanes[Math.min(lane + count, data.lanes.length) - 1][2];
  return first === last ? `rank ${text.replace(".", ", thread ")}` : `ranks ${first}-${last}`;
}

/** @param {Stretch} mark */
function whenText(mark) {
  return `${durationText(mark.to - mark.from)} from ${timeText(mark.from, (mark.to - mark.from) / 100)}`;
}

/** @param {Call} call */
function callLines(call) {
  const { wait } = call;
  return [
    `${call.name} on ${laneText(call.lane)}`,
    call.site,
    call.category === unreturnedCategory ?
      `Never returned; at least ${durationText(call.length)} from ${timeText(call.from, 1000)}` : whenText(call),
    wait ? `Waited ${durationText(wait.busy)} for rank ${wait.cause} (${wait.kind.replace(/_/g, " ")})` : "",
    call.details,
  ];
}

/**
 * The mark nearest to the time, and of those that hold it the shortest.
 * @template {Stretch} Mark
 * @param {Mark[]} marks
 * @param {Area} area
 * @param {(mark: Mark) => boolean} fits
 */
function nearest(marks, area, fits) {
  const time = (area.from + area.to) / 2;
  const distance = (/** @type {Mark} */ mark) => Math.max(0, mark.from - time, time - mark.to);
  return marks.filter((mark) => touches(mark, area) && fits(mark)).sort(
    (one, other) => distance(one) - distance(other) || (one.to - one.from) - (other.to - other.from))[0];
}

/**
 * @param {Layout} layout
 * @param {number} lane
 * @param {number} x
 */
function shareLines(layout, lane, x) {
  const shares = sharesAt(layout, lane, x);
  const named = shares.map((share, category) => ({ share, name: categories[category].name }));
  named.push({ share: 1 - shares.reduce((sum, share) => sum + share, 0), name: "Outside MPI" });
  return [
    `${laneText(lane, layout.lanesPerRow)} around ${timeText(layout.timeAt(x), 1 / layout.perNs)}`,
    ...named.filter(({ share }) => share >= 0.005).map(({ share, name }) => `${name}: ${Math.round(100 * share)}%`),
  ];
}

/**
 * @param {Layout} layout
 * @param {number} x
 * @param {number} y
 * @returns {{lines: string[], mark?: Stretch}}
 */
export function whatIsAt(layout, x, y) {
  const lane = layout.laneAt(y);
  if (x < 0 || x >= layout.width || y < 0 || lane >= view.endLane) {
    return { lines: [] };
  }
  const area = { from: layout.timeAt(x - reach), to: layout.timeAt(x + reach), firstLane: lane, endLane: lane + 1 };
  const offset = y % layout.rowHeight;
  const holds = (/** @type {Band | null} */ band) => band !== null && offset >= band.top && offset <= band.top + band.height + 1;
  if (layout.hasBands && !holds(layout.calls)) {
    const region = nearest(allRegions, area, (one) => holds(regionBand(layout, one)));
    if (region) {
      return { mark: region, lines: [`Region ${region.name}`, whenText(region), region.ended ? "" : "Its end was not recorded"] };
    }
    const request = nearest(detail.requests, area, (one) => holds(requestBand(layout, one)));
    const life = request?.open ? "Never completed" : request && whenText(request);
    return request ? { mark: request, lines: [`Request ${request.id} of ${request.name}`, request.site, life] } : { lines: [] };
  }
  const call = layout.lanesPerRow === 1 && nearest(allCalls, area, () => true);
  return call ? { mark: call, lines: callLines(call) } : { lines: shareLines(layout, lane, x) };
}
