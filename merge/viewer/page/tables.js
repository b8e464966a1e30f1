// The commands' tables, sortable and searchable.
import { numberOf, textOf } from "./data.js";
import { button, card, element } from "./dom.js";
import { countText } from "./format.js";

/** @typedef {{cells: Cell[], action?: () => void}} Row */

const rowsAtOnce = 200;
/** A shorter table needs no search. */
const fewRows = 5;

/**
 * @param {Cell} one
 * @param {Cell} other
 */
function compareCells(one, other) {
  if (typeof one === "string" || typeof other === "string") {
    return textOf(one).localeCompare(textOf(other), "en", { numeric: true });
  }
  return (numberOf(one) ?? -Number.MAX_VALUE) - (numberOf(other) ?? -Number.MAX_VALUE);
}

/**
 * @param {Row} row
 * @param {boolean[]} isNumeric
 */
function rowElement({ cells, action }, isNumeric) {
  const row = element("tr", action ? "link" : "", ...cells.map((cell, column) => {
    const made = element("td", isNumeric[column] ? "number" : "", textOf(cell));
    made.title = textOf(cell).length > 50 ? textOf(cell) : "";
    return made;
  }));
  row.onclick = action ?? null;
  return row;
}

/**
 * @param {string} title
 * @param {string[]} headings
 * @param {(query: string) => {rows: Row[], total: number}} find gets the search in lower case
 */
export function tableCard(title, headings, find) {
  const search = Object.assign(element("input"), { type: "search", placeholder: "Search" });
  const cells = headings.map((heading) => element("th", "", heading));
  const body = element("tbody");
  const footer = element("p", "muted");
  let order = { column: -1, sign: 1 };
  let limit = rowsAtOnce;

  function refresh() {
    const { rows, total } = find(search.value.trim().toLowerCase());
    if (order.column >= 0) {
      rows.sort((one, other) => order.sign * compareCells(one.cells[order.column], other.cells[order.column]));
    }
    const isNumeric = cells.map((_, column) => rows.some((row) => numberOf(row.cells[column]) !== null));
    cells.forEach((cell, column) => {
      cell.className = isNumeric[column] ? "number" : "";
      cell.setAttribute("aria-sort", column !== order.column ? "none" : order.sign > 0 ? "ascending" : "descending");
    });
    const shown = rows.slice(0, limit);
    body.replaceChildren(...shown.map((row) => rowElement(row, isNumeric)));
    search.hidden = total <= fewRows && !search.value && document.activeElement !== search;
    footer.replaceChildren(shown.length < total ? `${countText(shown.length)} of ${countText(total)} rows ` : "");
    if (shown.length < rows.length) {
      footer.append(button("More", () => {
        limit *= 4;
        refresh();
      }));
    }
  }

  cells.forEach((cell, column) => {
    cell.tabIndex = 0;
    cell.onclick = () => {
      order = { column, sign: order.column === column ? -order.sign : cell.className ? -1 : 1 };
      refresh();
    };
    cell.onkeydown = (event) => (event.key === "Enter" ? cell.click() : undefined);
  });
  search.oninput = refresh;
  refresh();
  const table = element("table", "", element("thead", "", element("tr", "", ...cells)), body);
  const heading = element("div", "bar", element("h3", "", title), search);
  return { card: card("", headings.length <= 4 ? "half" : "", heading, element("div", "scroll", table), footer), refresh };
}

/**
 * @param {Table} table
 * @param {string[]} headings
 * @param {Cell[][]} rows
 */
function proseCard(table, headings, rows) {
  const isKnown = (/** @type {Cell} */ cell) => textOf(cell) !== "" && (typeof cell === "string" || cell[1] !== null);
  if (table.layout === "fields") {
    return card(table.title, "", element("dl", "", ...rows[0].flatMap((cell, column) => (
      isKnown(cell) ? [element("dt", "", headings[column]), element("dd", "", textOf(cell))] : []))));
  }
  return card(table.title, "", element("div", "scroll", ...rows.map((row) => element("div", "sentence",
    element("div", "", ...row.filter(isKnown).map((cell) => element("div", "", textOf(cell))))))));
}

/**
 * No card if the command's text would not show the table either.
 * @param {Table} table
 * @param {string} command that prints all its rows
 */
export function tableCards(table, command) {
  if (table.layout === "hidden" || table.rows.length === 0) {
    return table.layout !== "hidden" && table.empty ? [card(table.title, "", element("p", "muted", table.empty))] : [];
  }
  const isTitled = (/** @type {unknown} */ _, /** @type {number} */ column) => table.columns[column].title !== "";
  const headings = table.columns.filter(isTitled).map((column) => column.title);
  const rows = table.rows.map((row) => row.filter(isTitled));
  const made = table.layout !== "rows" ? proseCard(table, headings, rows) : tableCard(table.title, headings, (query) => {
    const found = rows.filter((row) => row.some((cell) => textOf(cell).toLowerCase().includes(query)));
    return { rows: found.map((cells) => ({ cells })), total: found.length };
  }).card;
  if (table.omitted > 0) {
    made.append(element("p", "muted", `${countText(table.omitted)} more rows: `,
      element("code", "", `${command} --table ${table.key} --all`)));
  }
  return [made];
}
