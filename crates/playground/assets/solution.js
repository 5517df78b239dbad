// The solution: the chart, the exam's figures, and the reason for everything that happens.

import { draw, h, tr, withCode } from "../../web/assets/dom.js";
import { legend } from "../../web/assets/gantt.js";
import { ask } from "./engine.js";
import { chart, figures } from "./results.js";
import { element } from "./widgets.js";

/** @import { Answers, Line, View } from "./types.js" */

/** @returns {View} */
export function solutionView() {
  const [lead, rest] = [element("div", "cluster"), element("div", "stack")];
  /** @type {Answers["solve"] | null} */
  let solution = null;
  /** @type {unknown} Drawing a long story takes time, so it is drawn only when it is new. */
  let drawn = null;

  function render() {
    if (!solution) return;
    const { picture, table, notes, story } = solution;
    draw(lead, h("section.wide", {}, h("div.title", {}, h("h2", {}, picture.heading)), chart(picture, lead), legend(picture.chart)));
    if (drawn === solution) return;
    drawn = solution;
    draw(rest, table.length > 2 && [
      h("section", {}, h("h2", {}, tr("Figures", "Cifras")), figures(table, notes), h("p.hint", {}, picture.totals)),
      h("section", {}, h("h2", {}, tr("What happens, and why", "Qué pasa, y por qué")), h("ol.story", {}, lines(story))),
    ]);
  }

  async function load(/** @type {string} */ text) {
    solution = await ask("solve", { text });
  }

  return { parts: [lead, rest], load, render };
}

/** A time is written only on its first line. @param {Line[]} story */
function lines(story) {
  let last = "";
  return story.map(({ kind, text, tone, time, who, reasons = [] }) => {
    if (kind !== "event") return h("li", { class: `said-${kind} tone-${tone ?? "plain"}` }, h("pre", {}, kind === "step" ? `> ${text}` : text));
    const isNew = Boolean(time) && time !== last;
    last = time ?? last;
    return h("li", { class: `tone-${tone}${isNew ? " new-time" : ""}` },
      h("span.time", {}, isNew && `t=${time}`),
      h("b", { title: who }, who),
      h("span.what", {}, withCode(text)),
      reasons.length > 0 && h("pre.reasons", {}, reasons.join("\n")));
  });
}
