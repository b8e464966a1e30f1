// The calls, pixel by pixel: each column of a row shows how its time divides among the categories.
// Summary and detail both end here, so the cost follows the pixels and no call is too short to count.
import { data, detail, detailWindows, overview, categories, touches, waitingCategory } from "./data.js";
import { colourOf } from "./dom.js";
import { view } from "./view.js";

/** @typedef {import("./view.js").Layout} Layout */

const categoryCount = categories.length;
/** In thinner rows the categories are blended instead of stacked. */
const thinnestStack = 7;

/** Shares by row, column and category; reused, since it is megabytes. */
let coverage = new Float32Array(0);
/** By row and column: whether it is as the column before it, and so not in `coverage`. */
let repeats = new Uint8Array(0);

/**
 * The parts of a row, as ranges of columns, in which all its lanes are in detail.
 * @param {Layout} layout
 * @param {number} row
 */
function detailedColumns(layout, row) {
  const first = view.firstLane + row * layout.lanesPerRow;
  const end = Math.min(view.endLane, first + layout.lanesPerRow);
  const isDetailed = new Uint8Array(layout.width);
  for (const detailed of detailWindows) {
    if (detailed.firstLane <= first && end <= detailed.endLane) {
      const from = Math.max(0, Math.ceil(layout.x(detailed.from) - 1e-3));
      isDetailed.fill(1, from, Math.max(0, Math.floor(layout.x(detailed.to) + 1e-3)));
    }
  }
  return isDetailed;
}

/**
 * @param {Layout} layout
 * @param {Categorized} mark
 * @param {number} category
 * @param {number} sign
 */
function cover(layout, mark, category, sign) {
  const sharing = data.lanes[mark.lane][3] * layout.lanesPerRow;
  const density = sign * Math.min(1, mark.busy / Math.max(1, mark.to - mark.from)) / sharing;
  const to = Math.min(layout.width, layout.x(mark.to));
  const row = layout.rowOf(mark.lane) * layout.width;
  let from = Math.max(0, layout.x(mark.from));
  for (let column = Math.floor(from); from < to; from = ++column) {
    coverage[(row + column) * categoryCount + category] += (Math.min(to, column + 1) - from) * density;
  }
}

/** @param {Layout} layout */
function coverWithDetail(layout) {
  for (const marks of [detail.calls, detail.blanks]) {
    for (const mark of marks) {
      if (touches(mark, view)) {
        cover(layout, mark, mark.category, 1);
      }
    }
  }
  for (const wait of detail.waits) {
    if (touches(wait, view)) {
      cover(layout, wait, wait.category, -1);
      cover(layout, wait, waitingCategory, 1);
    }
  }
}

/**
 * Sets one column to the mean of a block of the summary.
 * @param {number} at in `coverage`
 * @param {{bins: number, shares: Uint8Array}} summary
 * @param {number} firstLane
 * @param {number} endLane
 * @param {number} firstBin
 * @param {number} endBin
 */
function coverWithMean(at, { bins, shares }, firstLane, endLane, firstBin, endBin) {
  const weight = 1 / (255 * (endLane - firstLane) * (endBin - firstBin));
  for (let category = 0; category < categoryCount; category++) {
    let sum = 0;
    for (let lane = firstLane; lane < endLane; lane++) {
      for (let bin = firstBin; bin < endBin; bin++) {
        sum += shares[(lane * bins + bin) * categoryCount + category];
      }
    }
    coverage[at + category] = sum * weight;
  }
}

/**
 * Replaces what is not in detail by the bins under each column.
 * @param {Layout} layout
 * @param {{bins: number, shares: Uint8Array}} summary
 */
function coverWithSummary(layout, summary) {
  const { width } = layout;
  const binsPerNs = summary.bins / (data.window[1] - data.window[0]);
  const firstBins = Int32Array.from({ length: width + 1 }, (_, column) => (
    Math.min(summary.bins - 1, (layout.timeAt(column) - data.window[0]) * binsPerNs)));
  for (let row = 0; row < layout.rows; row++) {
    const isDetailed = detailedColumns(layout, row);
    const firstLane = view.firstLane + row * layout.lanesPerRow;
    const endLane = Math.min(view.endLane, firstLane + layout.lanesPerRow);
    for (let column = 0, previous = -1; column < width; column++) {
      const bin = isDetailed[column] ? -1 : firstBins[column];
      if (bin >= 0 && bin === previous) {
        repeats[row * width + column] = 1;
      } else if (bin >= 0) {
        coverWithMean((row * width + column) * categoryCount, summary, firstLane, endLane,
          bin, Math.max(bin + 1, firstBins[column + 1]));
      }
      previous = bin;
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
 * @param {number} at in `coverage`
 * @param {Float32Array} palette red, green and blue of each category, then of the empty lane
 */
function blendAt(at, palette) {
  let red = 0;
  let green = 0;
  let blue = 0;
  for (let category = 0, left = 1; category <= categoryCount; category++) {
    const share = category < categoryCount ? Math.min(left, coverage[at + category]) : left;
    if (share > 0) {
      left -= share;
      red += share * palette[3 * category];
      green += share * palette[3 * category + 1];
      blue += share * palette[3 * category + 2];
    }
  }
  return pixelOf(red, green, blue);
}

/**
 * @param {Layout} layout
 * @param {Int32Array} pixels
 */
function paint(layout, pixels) {
  const { width } = layout;
  const colours = [...categories.map(({ colour }) => colour), "lane"].map(channelsOf);
  const solid = Int32Array.from(colours, ([red, green, blue]) => pixelOf(red, green, blue));
  const palette = Float32Array.from(colours.flat());
  for (let row = 0; row < layout.rows; row++) {
    const [, top, , height] = layout.box(
      { lane: view.firstLane + row * layout.lanesPerRow, from: 0, to: 0 }, layout.calls);
    const line = pixels.subarray(top * width, (top + height) * width);
    if (layout.calls.height >= thinnestStack) {
      paintStacked(line.fill(solid[categoryCount]), row, width, solid);
    } else {
      paintBlended(line, row, width, palette);
    }
  }
}

/**
 * @param {Int32Array} pixels of the row
 * @param {number} row
 * @param {number} width
 * @param {Float32Array} palette
 */
function paintBlended(pixels, row, width, palette) {
  for (let column = 0; column < width; column++) {
    const cell = row * width + column;
    pixels[column] = repeats[cell] ? pixels[column - 1] : blendAt(cell * categoryCount, palette);
  }
  for (let start = width; start < pixels.length; start += width) {
    pixels.copyWithin(start, 0, width);
  }
}

/**
 * @param {Int32Array} pixels of the row
 * @param {number} row
 * @param {number} width
 * @param {Int32Array} solid
 */
function paintStacked(pixels, row, width, solid) {
  const height = pixels.length / width;
  for (let column = 0, at = 0; column < width; column++) {
    at = repeats[row * width + column] ? at : (row * width + column) * categoryCount;
    for (let category = 0, filled = 0, y = 0; category < categoryCount; category++) {
      if (coverage[at + category] > 1e-4) {
        filled = Math.min(1, filled + coverage[at + category]);
        for (const end = Math.max(1, Math.round(filled * height)); y < end; y++) {
          pixels[(height - 1 - y) * width + column] = solid[category];
        }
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
  const size = layout.rows * layout.width * categoryCount;
  coverage = coverage.length < size ? new Float32Array(size) : coverage.fill(0, 0, size);
  repeats = new Uint8Array(layout.rows * layout.width);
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
 * What was last drawn at a point, by category.
 * @param {Layout} layout
 * @param {number} lane
 * @param {number} x
 */
export function sharesAt(layout, lane, x) {
  const at = repeats.lastIndexOf(0, layout.rowOf(lane) * layout.width + Math.floor(x)) * categoryCount;
  return [...coverage.subarray(at, at + categoryCount)];
}
