// A run's chart and tables, as the solution and the comparison both show them.

import { chartWidth } from "../../web/assets/cluster.js";
import { h, tr, withCode } from "../../web/assets/dom.js";
import { gantt } from "../../web/assets/gantt.js";

/** @import { Picture } from "./types.js" */

/** @param {Picture} picture @param {HTMLElement} parent @param {number} end The last tick of the axis. */
export const chart = ({ chart, cut }, parent, end = chart.now) => [
  cutOff(cut),
  chart.since > 0 && h("p.hint", { key: "since" }, tr("The chart has room only for the end of this run.", "En el diagrama solo cabe el final de esta ejecución.")),
  h("div.gantt", { key: "gantt" }, gantt(chart, Infinity, chartWidth(parent), end)),
];

/** @param {string | null} cut */
export const cutOff = (cut) => cut && h("p.warning", { key: "cut", role: "status" }, withCode(cut));

/** @param {string[][]} rows The first has the headings. @param {(string | null)[]} notes One for each row. */
export function figures([headings, ...rows], notes = [], hasMeans = true) {
  const hasNotes = notes.some(Boolean);
  const row = (/** @type {string[]} */ [name, ...cells], /** @type {number} */ at) =>
    h("tr", { class: hasMeans && at === rows.length - 1 && "means" },
      h("th", { scope: "row" }, name),
      cells.map((cell) => h("td", {}, cell)),
      hasNotes && h("td.note", {}, notes[at + 1]));
  return h("div.figures", { tabindex: 0, role: "group", "aria-label": headings[0] }, h("table", {},
    h("thead", {}, h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, h("span", {}, heading))), hasNotes && h("td", {}))),
    h("tbody", {}, rows.map(row))));
}
