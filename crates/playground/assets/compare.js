// The exercise under several algorithms: their charts on one scale, and their figures side by side.

import { draw, h, tr } from "../../web/assets/dom.js";
import { legend } from "../../web/assets/gantt.js";
import { ask } from "./engine.js";
import { chart, figures } from "./results.js";
import { checkbox, element, sentence } from "./widgets.js";

/** @import { Answers, View } from "./types.js" */
/** @import { Workspace } from "./workspace.js" */

/** @param {Workspace} workspace @returns {View} */
export function compareView(workspace) {
  const [lead, rest] = [element("div", "cluster"), element("div", "stack")];
  /** @type {Answers["compare"]} */
  let comparison = { pictures: [], tables: [], refusals: [], verdict: null };

  /** @param {string} name @param {boolean} wanted */
  function choose(name, wanted) {
    workspace.chosen = workspace.compared.filter((it) => it !== name);
    if (wanted) workspace.useAlgorithm(name);
    workspace.refresh();
  }

  function render() {
    const { pictures, tables, refusals, verdict } = comparison;
    const end = Math.max(...pictures.map((picture) => picture.chart.now));
    const title = tr("Algorithms to compare", "Algoritmos a comparar");
    draw(lead,
      h("section.wide.stack", {},
        h("h2", {}, title),
        h("div.chips", { role: "group", "aria-label": title }, workspace.catalog.algorithms.map(({ name }) =>
          checkbox(name, workspace.compared.includes(name), (wanted) => choose(name, wanted)))),
        refusals.map((refusal) => h("p.warning", {}, sentence(refusal))),
        verdict && h("p.verdict", { role: "status" }, verdict)),
      pictures.length > 0 && h("section.wide.compared", {},
        pictures.map((picture) => h("div", {}, h("h2", {}, picture.heading), chart(picture, lead, end))),
        legend(...pictures.map((picture) => picture.chart))));
    draw(rest, tables.length > 0 && h("section", {},
      h("h2", {}, tr("Figures", "Cifras")),
      h("div.side-by-side", { vars: { runs: pictures.length } }, tables.map((table, at) => figures(table, [], at < tables.length - 1)))));
  }

  async function load(/** @type {string} */ text) {
    comparison = await ask("compare", { text, algorithms: workspace.compared });
  }

  return { parts: [lead, rest], load, render };
}
