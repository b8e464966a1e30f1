// Which part of the timeline is shown, and where on the canvas that puts things.
import { allRegions, data, detail } from "./data.js";

export const gutter = 64;
export const axisHeight = 24;
const tallest = 560;
const shortestSpan = 20;
const thinnestRow = 2;
/** Thinner lanes show only their calls. */
const thinnestWithBands = 18;

export const regionLevels = Math.min(4, allRegions.reduce((most, one) => Math.max(most, one.depth + 1), 0));
export const usedRequestLevels = detail.requests.reduce((most, one) => Math.max(most, one.level + 1), 0);
const naturalBands = { regions: 15 * regionLevels, calls: 30, requests: 3 * usedRequestLevels, gap: 8 };
const naturalLane = Object.values(naturalBands).reduce((sum, height) => sum + height);

/** @type {Area} */
export const view = { from: data.work[0], to: data.work[1], firstLane: 0, endLane: data.lanes.length };

/**
 * Moves the view, as far as the trace allows.
 * @param {Partial<Area>} wanted
 */
export function setView(wanted) {
  const { from, to, firstLane, endLane } = { ...view, ...wanted };
  const [first, last] = data.window;
  const span = Math.min(last - first, Math.max(shortestSpan, to - from));
  view.from = Math.max(first, Math.min((from + to - span) / 2, last - span));
  view.to = view.from + span;
  const lanes = Math.min(data.lanes.length, Math.max(1, Math.round(endLane - firstLane)));
  view.firstLane = Math.max(0, Math.min(Math.round(firstLane), data.lanes.length - lanes));
  view.endLane = view.firstLane + lanes;
  dispatchEvent(new Event("viewchange"));
}

export class Layout {
  /** @param {number} canvasWidth */
  constructor(canvasWidth) {
    const lanes = view.endLane - view.firstLane;
    this.width = Math.max(1, canvasWidth - gutter);
    this.height = Math.min(tallest, data.lanes.length * naturalLane);
    this.perNs = this.width / (view.to - view.from);
    /** Lanes that would be too thin to see share a row. */
    this.lanesPerRow = Math.ceil(lanes * thinnestRow / this.height);
    this.rows = Math.ceil(lanes / this.lanesPerRow);
    this.rowHeight = this.height / this.rows;
    this.hasBands = this.rowHeight >= thinnestWithBands;
    const scale = this.hasBands ? this.rowHeight / naturalLane : 0;
    const gap = this.hasBands ? naturalBands.gap * scale : this.rowHeight >= 6 ? 1 : 0;
    /** @type {Band} */
    this.regions = { top: 0, height: naturalBands.regions * scale };
    const requests = naturalBands.requests * scale;
    /** @type {Band} */
    this.calls = { top: this.regions.height, height: this.rowHeight - this.regions.height - requests - gap };
    /** @type {Band} */
    this.requests = { top: this.calls.top + this.calls.height + 1, height: requests };
  }

  /** @param {number} time */
  x(time) {
    return (time - view.from) * this.perNs;
  }

  /** @param {number} x */
  timeAt(x) {
    return view.from + x / this.perNs;
  }

  /** @param {number} lane */
  rowOf(lane) {
    return Math.floor((lane - view.firstLane) / this.lanesPerRow);
  }

  /** @param {number} y */
  laneAt(y) {
    return view.firstLane + Math.floor(y / this.rowHeight) * this.lanesPerRow;
  }

  /** @param {number} lane */
  middle(lane) {
    return this.rowOf(lane) * this.rowHeight + this.calls.top + this.calls.height / 2;
  }

  /**
   * As left, top, width and height, cut off just outside the canvas.
   * @param {Stretch} mark
   * @param {Band} band
   * @returns {[number, number, number, number]}
   */
  box(mark, band) {
    const left = Math.max(-2, this.x(mark.from));
    const top = this.rowOf(mark.lane) * this.rowHeight + band.top;
    const width = Math.min(this.width + 2, this.x(mark.to)) - left;
    return [left, Math.round(top), width, Math.round(top + band.height) - Math.round(top)];
  }
}

/**
 * One of `levels` equal parts of a band.
 * @param {Band} band
 * @param {number} level
 * @param {number} levels
 * @returns {Band}
 */
export function levelOf(band, level, levels) {
  const height = band.height / levels;
  return { top: band.top + level * height, height: height - (height >= 2.5 ? 1 : 0) };
}
