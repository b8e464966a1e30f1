// The page's sections, one for each command. Charts draw the same tables that are listed.
import { columnChart, heatMap } from "./charts.js";
import { columnOf, data, numberOf, textOf } from "./data.js";
import { button, byId, card, element } from "./dom.js";
import { bytesText, countText, durationText } from "./format.js";
import { tableCards } from "./tables.js";
import { showMoment } from "./timeline.js";

/** The tables of `summary` that open the page. */
const openingTables = ["job", "efficiency", "findings"];
const mostSitesCharted = 12;

function jobHeading() {
  const [description, time, ending, state] = ["description", "time", "ending", "state"].map(
    (key) => textOf(columnOf("summary", "job", key)[0] ?? ""));
  return element("div", "", element("h1", "", description),
    element("p", "muted", `Elapsed: ${time}. `, element("span", state === "finished" ? "" : "alert", ending)));
}

function efficiencyCards() {
  const [names, values, meanings] = ["name", "value", "meaning"].map((key) => columnOf("summary", "efficiency", key));
  return values.map((value, row) => {
    const level = element("div");
    level.style.width = `${100 * (numberOf(value) ?? 0)}%`;
    const name = textOf(names[row]);
    return card("", "third", element("h3", "muted", name === "Load balance" ? name : `${name} efficiency`),
      element("div", "figure", textOf(value)), element("div", "meter", level), element("p", "muted", textOf(meanings[row])));
  });
}

function findingsCard() {
  const [sentences, nexts, moments, ranks] = ["sentence", "next", "moment_ns", "rank"].map(
    (key) => columnOf("summary", "findings", key));
  const rows = sentences.map((sentence, row) => {
    const moment = numberOf(moments[row]);
    const link = moment === null ? [] : [button("Show in timeline", () => showMoment(moment, numberOf(ranks[row])))];
    return element("div", "sentence", element("div", "", textOf(sentence), element("div", "muted", textOf(nexts[row]))), ...link);
  });
  const none = data.summary.find((table) => table.key === "findings")?.empty ?? "";
  return card("Findings", "", ...(rows.length > 0 ? rows : [none]));
}

/**
 * @param {CommandName} command
 * @param {string} table
 * @param {string[][]} columns the key, name and colour of each
 * @returns {Series[]}
 */
function seriesOf(command, table, columns) {
  return columns.map(([key, name, colour]) => ({ name, colour, cells: columnOf(command, table, key) }));
}

/**
 * A chart's labels and series, with the table's rows in order of a column.
 * @param {CommandName} command
 * @param {string} table
 * @param {string} key
 * @param {string[][]} columns as for seriesOf()
 */
function orderedBy(command, table, key, columns) {
  const keys = columnOf(command, table, key);
  const order = [...keys.keys()].sort((one, other) => (numberOf(keys[one]) ?? 0) - (numberOf(keys[other]) ?? 0));
  return {
    labels: order.map((row) => textOf(keys[row]).replace(/\.0+ /, " ")),
    series: seriesOf(command, table, columns).map((one) => ({ ...one, cells: order.map((row) => one.cells[row]) })),
  };
}

function rankChart() {
  const { labels, series } = orderedBy("summary", "ranks", "rank", [
    ["outside_ns", "Outside MPI", "region"], ["mpi_ns", "In MPI", "message"], ["flush_ns", "Tracer", "other"],
    ["paused_ns", "Paused", "unrecorded"], ["lost_ns", "Lost", "unreturned"]]);
  return columnChart({
    title: "Time per rank", size: "", stacks: true, axis: durationText, series,
    labels: labels.map((rank) => `rank ${rank}`),
  });
}

function overlapChart() {
  const calls = columnOf("overlap", "overlap_parts", "call");
  return columnChart({
    title: "Overlap by site: what was exposed, and the most that was hidden", size: "", stacks: true, axis: durationText,
    labels: columnOf("overlap", "overlap_parts", "site").slice(0, mostSitesCharted).map(
      (site, row) => `${textOf(calls[row]).replace("MPI_", "")} ${textOf(site).replace(/.*\//, "")}`),
    series: seriesOf("overlap", "overlap_parts", [
      ["late_ns", "Exposed: partner late", "waiting"], ["transfer_ns", "Exposed: transfer", "message"],
      ["unknown_ns", "Exposed: cause unknown", "other"], ["hidden_max_ns", "Hidden, at most", "collective"]]),
  });
}

function trafficCharts() {
  return [
    ...heatMap(),
    ...columnChart({
      title: "Messages by size", size: "third", axis: countText,
      ...orderedBy("traffic", "sizes", "min_bytes", [["messages", "Messages", "message"]]),
    }),
    ...columnChart({
      title: "Throughput by size", size: "third",
      axis: (rate) => `${bytesText(rate)}/s`, step: (least) => 2 ** Math.ceil(Math.log2(least)),
      ...orderedBy("traffic", "sizes", "min_bytes", [
        ["within_host_bytes_per_s", "Within a host", "collective"], ["between_hosts_bytes_per_s", "Between hosts", "access"]]),
    }),
  ];
}

/**
 * @param {CommandName} command
 * @param {HTMLElement[]} charts
 */
function fillSection(command, charts = []) {
  const cards = data[command].filter((table) => command !== "summary" || !openingTables.includes(table.key))
    .flatMap((table) => tableCards(table, `mpitap ${command} ${data.input}`));
  const section = byId(command);
  if (cards.length > 0) {
    section.append(element("h2", "", section.getAttribute("aria-label") ?? ""), ...charts, ...cards);
  }
}

export function fillSections() {
  byId("overview").append(jobHeading(), ...efficiencyCards(), findingsCard());
  if (data.notices.length > 0) {
    byId("overview").append(card("What these numbers leave out", "", ...data.notices.map((notice) => element("p", "", notice))));
  }
  fillSection("diagnose");
  fillSection("summary", rankChart());
  fillSection("waits");
  fillSection("overlap", overlapChart());
  fillSection("traffic", trafficCharts());
  fillSection("regions");
}
