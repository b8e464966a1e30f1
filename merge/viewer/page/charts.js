import { data, numberOf, textOf } from "./data.js";
import { card, colourOf, element, freshContext, keepDrawn, legendEntries, showTooltip } from "./dom.js";
import { bytesText, countText, roundStep } from "./format.js";

const plot = { left: 76, top: 8, height: 190, below: 24 };

/**
 * Columns for `labels`, with the series stacked or side by side. No card if there is nothing to show.
 * @param {{title: string, size: string, labels: string[], series: Series[], stacks?: boolean,
 *          axis: (value: number) => string, step?: (least: number) => number}} chart
 */
export function columnChart({ title, size, labels, series, stacks = false, axis, step = roundStep }) {
  const shown = series.filter(({ cells }) => cells.some((cell) => (numberOf(cell) ?? 0) > 0));
  if (shown.length === 0) {
    return [];
  }
  const values = labels.map((_, index) => shown.map(({ cells }) => numberOf(cells[index]) ?? 0));
  const highest = values.reduce((most, column) => Math.max(
    most, stacks ? column.reduce((sum, value) => sum + value) : Math.max(...column)), 0);
  const canvas = element("canvas");
  const slot = () => Math.min(160, (canvas.clientWidth - plot.left) / labels.length);

  keepDrawn(canvas, () => {
    const context = freshContext(canvas, plot.top + plot.height + plot.below);
    const y = (/** @type {number} */ value) => plot.top + plot.height * (1 - value / highest);
    const width = slot();
    context.textAlign = "right";
    for (let value = 0; value <= highest; value += step(highest / 5)) {
      context.fillStyle = colourOf("line");
      context.fillRect(plot.left, Math.round(y(value)), canvas.clientWidth, 1);
      context.fillStyle = colourOf("muted");
      context.fillText(axis(value), plot.left - 8, y(value));
    }
    context.textAlign = "center";
    const widest = labels.reduce((most, text) => Math.max(most, text.length), 0) * 6.5 + 8;
    for (let index = 0; index < labels.length; index += roundStep(Math.min(widest, 90) / width)) {
      const letters = Math.max(12, Math.floor(width / 6.5));
      const text = labels[index].length > letters ? `\u2026${labels[index].slice(1 - letters)}` : labels[index];
      context.fillText(text, plot.left + (index + 0.5) * width, y(0) + 14);
    }
    const gap = width > 4 ? width * 0.2 : 0;
    const bar = (width - gap) / (stacks ? 1 : shown.length);
    shown.forEach(({ colour }, layer) => {
      context.fillStyle = colourOf(colour);
      context.beginPath();
      values.forEach((column, index) => {
        const base = stacks ? column.slice(0, layer).reduce((sum, value) => sum + value, 0) : 0;
        const height = y(0) - y(column[layer]);
        context.rect(plot.left + index * width + gap / 2 + (stacks ? 0 : layer * bar), y(base), bar,
          -Math.max(height, column[layer] > 0 && !stacks ? 1 : 0));
      });
      context.fill();
    });
  });
  canvas.onpointermove = (event) => {
    const index = Math.floor((event.offsetX - plot.left) / slot());
    showTooltip(event, index in labels ? [labels[index], ...shown.map(({ name, cells }) => `${name}: ${textOf(cells[index])}`)] : []);
  };
  return [card(title, size, canvas, element("div", "legend", ...legendEntries(shown)))];
}

/** No card if no message was sent. */
export function heatMap() {
  const { ranks, block, cells } = data.matrix;
  if (cells.length === 0) {
    return [];
  }
  const blocks = Math.ceil(ranks / block);
  const most = cells.reduce((bytes, cell) => Math.max(bytes, cell[3]), 1);
  const least = cells.reduce((bytes, cell) => Math.min(bytes, Math.max(1, cell[3])), most);
  const strength = (/** @type {number} */ bytes) =>
    (most === least ? 1 : 0.2 + 0.8 * Math.log(Math.max(1, bytes) / least) / Math.log(most / least));
  const margin = { left: 44, top: 20 };
  const canvas = element("canvas");
  const side = () => Math.min(ranks > 16 ? 384 : 200, canvas.clientWidth - margin.left) / blocks;

  keepDrawn(canvas, () => {
    const cell = side();
    const context = freshContext(canvas, margin.top + Math.ceil(cell * blocks));
    context.translate(margin.left, margin.top);
    context.fillStyle = colourOf("muted");
    for (let rank = 0; rank < ranks; rank += roundStep((ranks > 99 ? 40 : 20) * block / cell)) {
      context.textAlign = "center";
      context.fillText(String(rank), (rank + 0.5) / block * cell, -9);
      context.textAlign = "right";
      context.fillText(String(rank), -6, (rank + 0.5) / block * cell);
    }
    context.fillStyle = colourOf("lane");
    context.fillRect(0, 0, cell * blocks, cell * blocks);
    context.fillStyle = colourOf("accent");
    const inner = cell > 8 ? cell - 1 : cell;
    for (const [from, to, , bytes] of cells) {
      context.globalAlpha = strength(bytes);
      context.fillRect(to * cell, from * cell, inner, inner);
    }
  });
  const ranksText = (/** @type {number} */ index) =>
    (block === 1 ? `rank ${index}` : `ranks ${index * block}-${Math.min(ranks, (index + 1) * block) - 1}`);
  canvas.onpointermove = (event) => {
    const [to, from] = [event.offsetX - margin.left, event.offsetY - margin.top].map((at) => Math.floor(at / side()));
    const found = cells.find((cell) => cell[0] === from && cell[1] === to);
    showTooltip(event, found ? [`From ${ranksText(from)} to ${ranksText(to)}`, `${bytesText(found[3])} in ${countText(found[2])} messages`] : []);
  };
  const scale = most === least ? `Each is ${bytesText(most)}.` : `From ${bytesText(least)} (faint) to ${bytesText(most)}, on a logarithmic scale.`;
  return [card("Bytes sent", "third", canvas, element("p", "muted", `Rows send and columns receive. ${scale}`))];
}
