// The calls, pixel by pixel: each column of a row shows how its time divides among the shades.
// Summary and detail both end here, so the cost follows the pixels and no call is too short to count.
import { data, detail, focuses, overview, shades, touches, waitingShade } from "./data.js";
import { colourOf } from "./dom.js";
import { view } from "./view.js";

/** @typedef {import("./view.js").Layout} Layout */

const shadeCount = shades.length;
/** In thinner rows the shades are blended instead of stacked. */
const thinnestStack = 7;

/** Shares by row, column and shade; reused, since it is megabytes. */
let coverage = new Float32Array(0);

/**
 * The parts of a row, as ranges of columns, in which all its lanes are in detail.
 * @param {Layout} layout
 * @param {number} row
 */
function detailedColumns(layout, row) {
  const first = view.firstLane + row * layout.lanesPerRow;
  const end = Math.min(view.endLane, first + layout.lanesPerRow);
  const isDetailed = new Uint8Array(layout.width);
  for (const focus of focuses) {
    if (focus.firstLane <= first && end <= focus.endLane) {
      const from = Math.max(0, Math.ceil(layout.x(focus.from) - 1e-3));
      isDetailed.fill(1, from, Math.max(0, Math.floor(layout.x(focus.to) + 1e-3)));
    }
  }
  return isDetailed;
}

/**
 * @param {Layout} layout
 * @param {Shaded} mark
 * @param {number} shade
 * @param {number} sign
 */
function cover(layout, mark, shade, sign) {
  const sharing = data.lanes[mark.lane][3] * layout.lanesPerRow;
  const density = sign * Math.min(1, mark.busy / Math.max(1, mark.to - mark.from)) / sharing;
  const to = Math.min(layout.width, layout.x(mark.to));
  const row = layout.rowOf(mark.lane) * layout.width;
  let from = Math.max(0, layout.x(mark.from));
  for (let column = Math.floor(from); from < to; from = ++column) {
    coverage[(row + column) * shadeCount + shade] += (Math.min(to, column + 1) - from) * density;
  }
}

/** @param {Layout} layout */
function coverWithDetail(layout) {
  for (const marks of [detail.calls, detail.blanks]) {
    for (const mark of marks) {
      if (touches(mark, view)) {
        cover(layout, mark, mark.shade, 1);
      }
    }
  }
  for (const wait of detail.waits) {
    if (touches(wait, view)) {
      cover(layout, wait, wait.shade, -1);
      cover(layout, wait, waitingShade, 1);
    }
  }
}

/**
 * Replaces what is not in detail by the mean of the bins under each column.
 * @param {Layout} layout
 * @param {{bins: number, shares: Uint8Array}} summary
 */
function coverWithSummary(layout, { bins, shares }) {
  const binAt = (/** @type {number} */ column) =>
    (layout.timeAt(column) - data.window[0]) * bins / (data.window[1] - data.window[0]);
  const firstBins = Int32Array.from({ length: layout.width }, (_, column) => Math.min(bins - 1, binAt(column)));
  for (let row = 0; row < layout.rows; row++) {
    const isDetailed = detailedColumns(layout, row);
    const firstLane = view.firstLane + row * layout.lanesPerRow;
    const endLane = Math.min(view.endLane, firstLane + layout.lanesPerRow);
    for (let column = 0; column < layout.width; column++) {
      if (isDetailed[column]) {
        continue;
      }
      const at = (row * layout.width + column) * shadeCount;
      const first = firstBins[column];
      const end = Math.max(first + 1, firstBins[column + 1] ?? 0);
      const repeats = column > 0 && !isDetailed[column - 1] && firstBins[column - 1] === first;
      for (let shade = 0; shade < shadeCount; shade++) {
        if (repeats) {
          coverage[at + shade] = coverage[at + shade - shadeCount];
          continue;
        }
        let sum = 0;
        for (let lane = firstLane; lane < endLane; lane++) {
          for (let bin = first; bin < end; bin++) {
            sum += shares[(lane * bins + bin) * shadeCount + shade];
          }
        }
        coverage[at + shade] = sum / (255 * (endLane - firstLane) * (end - first));
      }
    }
  }
}

/** @param {string} name */
function channelsOf(name) {
  const hex = colourOf(name);
  return [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
}

/**
 * @param {number} red
 * @param {number} green
 * @param {number} blue
 */
function pixelOf(red, green, blue) {
  return 255 << 24 | blue << 16 | green << 8 | red;
}

/**
 * @param {Layout} layout
 * @param {Int32Array} pixels
 */
function paint(layout, pixels) {
  const { width } = layout;
  const [red, green, blue] = channelsOf("lane");
  const colours = shades.map(({ colour }) => channelsOf(colour));
  const solid = colours.map(([r, g, b]) => pixelOf(r, g, b));
  const tints = Float32Array.from(colours.flatMap(([r, g, b]) => [r - red, g - green, b - blue]));
  for (let row = 0; row < layout.rows; row++) {
    const [, top, , height] = layout.box(
      { lane: view.firstLane + row * layout.lanesPerRow, from: 0, to: 0 }, layout.calls);
    const stacks = layout.calls.height >= thinnestStack;
    if (stacks) {
      pixels.fill(pixelOf(red, green, blue), top * width, (top + height) * width);
    }
    for (let column = 0; column < width; column++) {
      const at = (row * width + column) * shadeCount;
      let [r, g, b] = [red, green, blue];
      let filled = 0;
      let y = 0;
      for (let shade = 0; shade < shadeCount; shade++) {
        const share = Math.min(1 - filled, coverage[at + shade]);
        if (share < 1e-4) {
          continue;
        }
        filled += share;
        r += share * tints[3 * shade];
        g += share * tints[3 * shade + 1];
        b += share * tints[3 * shade + 2];
        for (const end = stacks ? Math.max(1, Math.round(filled * height)) : 0; y < end; y++) {
          pixels[(top + height - 1 - y) * width + column] = solid[shade];
        }
      }
      for (const blend = pixelOf(r, g, b); !stacks && y < height; y++) {
        pixels[(top + y) * width + column] = blend;
      }
    }
  }
}

const rasterCanvas = document.createElement("canvas");

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Layout} layout
 */
export function drawShares(context, layout) {
  const size = layout.rows * layout.width * shadeCount;
  coverage = coverage.length < size ? new Float32Array(size) : coverage.fill(0, 0, size);
  coverWithDetail(layout);
  if (overview) {
    coverWithSummary(layout, overview);
  }
  const image = new ImageData(layout.width, layout.height);
  paint(layout, new Int32Array(image.data.buffer));
  rasterCanvas.width = layout.width;
  rasterCanvas.height = layout.height;
  rasterCanvas.getContext("2d")?.putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(rasterCanvas, 0, 0);
}

/**
 * What was last drawn at a point, by shade.
 * @param {Layout} layout
 * @param {number} lane
 * @param {number} x
 */
export function sharesAt(layout, lane, x) {
  const at = (layout.rowOf(lane) * layout.width + Math.floor(x)) * shadeCount;
  return [...coverage.subarray(at, at + shadeCount)];
}
