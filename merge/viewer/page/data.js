import { byId } from "./dom.js";

/** @type {PageData} */
export const data = JSON.parse(byId("data").textContent ?? "");

/** In the order of `Category` in core/index/levels.hpp. */
export const categories = [
  { colour: "message", name: "Send, receive" },
  { colour: "completion", name: "Wait, test" },
  { colour: "collective", name: "Collective" },
  { colour: "access", name: "File, one-sided" },
  { colour: "other", name: "Other calls" },
  { colour: "waiting", name: "Waiting for a late rank" },
  { colour: "unreturned", name: "Never returned" },
  { colour: "unrecorded", name: "Not recorded" },
];
export const [waitingCategory, unreturnedCategory, unrecordedCategory] = [5, 6, 7];
export const requestLevels = 8;

/**
 * Stacks the requests of a lane that are open together; the last level takes the overflow.
 * @param {Lifetime[]} requests
 */
function stacked(requests) {
  const busyUntil = data.lanes.map(() => new Array(requestLevels).fill(0));
  for (const request of requests.sort((one, other) => one.from - other.from)) {
    const levels = busyUntil[request.lane];
    const free = levels.findIndex((time) => time <= request.from);
    request.level = free < 0 ? requestLevels - 1 : free;
    levels[request.level] = Math.max(levels[request.level], request.to);
  }
  return requests;
}

/**
 * @param {PackedMarks} packed
 * @returns {Marks}
 */
function unpacked(packed) {
  const text = data.strings;
  const waits = packed.waits.map(([lane, from, length, busy, category, kind, cause]) => (
    { lane, from, to: from + length, busy, category, kind: text[kind], cause }));
  const waitAt = new Map(waits.map((wait) => [`${wait.lane} ${wait.from}`, wait]));
  return {
    waits,
    calls: packed.calls.map(([lane, from, length, busy, category, name, site, details]) => ({
      lane, from, length, to: from + length, busy, category,
      // It is drawn past the job's end, so that even the shortest shows.
      ...category === unreturnedCategory && { to: data.window[1], busy: data.window[1] - from },
      name: text[name], site: text[site], details: text[details],
      wait: waitAt.get(`${lane} ${from}`),
    })),
    blanks: packed.blanks.map(([lane, from, length]) => (
      { lane, from, to: from + length, busy: length, category: unrecordedCategory })),
    regions: packed.regions.map(([lane, from, length, depth, name, ended]) => (
      { lane, from, to: from + length, depth, name: text[name], ended: ended > 0 })),
    requests: stacked(packed.requests.map(([lane, from, length, name, site, id]) => ({
      lane, from, to: length < 0 ? data.window[1] : from + length,
      name: text[name], site: text[site], id, open: length < 0, level: 0,
    }))),
    messages: packed.messages.map(([lane, from, length, toLane]) => (
      { lane, from, to: from + length, toLane })),
  };
}

/** @param {string} base64 */
function decoded(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) {
    bytes[index] = text.charCodeAt(index);
  }
  return bytes;
}

/** @type {Area[]} Where every call is in `detail`. */
export const detailWindows = data.detailWindows.map(([from, to, firstLane, lastLane]) => (
  { from, to, firstLane, endLane: lastLane + 1 }));
export const detail = unpacked(data.detail);
/** Bytes by lane, bin and category; none if the detail is complete. */
export const overview = data.overview && {
  bins: data.overview.bins,
  shares: decoded(data.overview.shares),
};

/**
 * @param {Stretch} mark
 * @param {Area} area
 */
export function touches(mark, area) {
  return mark.to >= area.from && mark.from <= area.to &&
    mark.lane >= area.firstLane && mark.lane < area.endLane;
}

/** @param {Stretch} mark */
function isOutsideDetailWindows(mark) {
  return !detailWindows.some((detailed) => touches(mark, detailed));
}

const longest = data.overview && unpacked(data.overview.outliers);
/** The longest calls of the summarised parts. */
export const outliers = longest?.calls.filter(isOutsideDetailWindows) ?? [];
export const allCalls = detail.calls.concat(outliers);
export const allRegions = detail.regions.concat(longest?.regions.filter(isOutsideDetailWindows) ?? []);

/** @param {Cell} cell */
export function textOf(cell) {
  return typeof cell === "string" ? cell : cell[0];
}

/** @param {Cell} cell */
export function numberOf(cell) {
  return typeof cell === "string" ? null : cell[1];
}

/**
 * Empty if there is no such table or column.
 * @param {CommandName} command
 * @param {string} tableKey
 * @param {string} key
 */
export function columnOf(command, tableKey, key) {
  const table = data[command].find((one) => one.key === tableKey);
  const index = table?.columns.findIndex((column) => column.key === key) ?? -1;
  return table && index >= 0 ? table.rows.map((row) => row[index]) : [];
}
