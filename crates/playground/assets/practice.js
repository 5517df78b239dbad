// Practice: get a generated exercise, fill in its chart, and have that marked.

import { draw, h, tr } from "../../web/assets/dom.js";
import { AnswerGrid } from "./answer-grid.js";
import { ask } from "./engine.js";
import { button, checkbox, element, fieldOf, input, labelled, select, sentence, VERBATIM } from "./widgets.js";
import { causeOf } from "./workspace.js";

/** @import { Answers, View } from "./types.js" */
/** @import { Workspace } from "./workspace.js" */

/** @param {Workspace} workspace @returns {View} */
export function practiceView(workspace) {
  const [lead, rest] = [element("section", "stack"), element("section", "stack")];
  const wish = { algorithm: "RR", jobs: 4, io: false, ties: false, seed: "" };
  const grid = new AnswerGrid(() => {
    written = null;
    unmark();
  });
  /** @type {Answers["sheet"] & {text: string, opened: number} | null} */
  let sheet = null;
  /** @type {Answers["mark"] | {cause: string} | null} */
  let mark = null;
  /** @type {string | null} The answer as text. It is kept while the chart is shown, until the chart is changed. */
  let written = null;
  let isWriting = false;

  function unmark() {
    mark = null;
    render();
  }

  function clear() {
    grid.clear();
    [written, isWriting] = [null, false];
    unmark();
  }

  /** @param {string} text */
  async function load(text) {
    const [before, { opened }] = [sheet, workspace];
    sheet = null;
    sheet = { ...(await ask("sheet", { text })), text, opened };
    if (opened !== before?.opened) clear();
    else if (text !== before.text) unmark();
    // The language may have changed.
    else if (mark) await check();
  }

  async function generate() {
    const seed = wish.seed.trim() || String(crypto.getRandomValues(new Uint32Array(1))[0] % 1e6);
    const title = tr(`${wish.algorithm}, exercise ${seed}`, `${wish.algorithm}, ejercicio ${seed}`);
    workspace.open(title, await ask("generate", { ...wish, seed }));
    workspace.remember();
  }

  async function check() {
    if (!sheet) return;
    const answer = sheet.units === null || isWriting ? (written ?? "") : grid.answer(sheet.names, sheet.units);
    const empty = { cause: tr("fill in the chart first", "primero complete el diagrama") };
    mark = answer.trim() ? await ask("mark", { text: sheet.text, answer }).catch((error) => ({ cause: causeOf(error) })) : empty;
    render();
    rest.querySelector(".answer-grid th.wrong")?.scrollIntoView({ block: "nearest", inline: "center" });
    rest.lastElementChild?.scrollIntoView({ block: "nearest" });
  }

  function wishes() {
    const { algorithms, job_counts: counts } = workspace.catalog;
    const set = (/** @type {Partial<typeof wish>} */ change) => Object.assign(wish, change);
    return [
      h("h2", {}, tr("Get an exercise", "Obtener un ejercicio")),
      h("div.wishes", {},
        labelled(tr("To practise", "Para practicar"), select(wish.algorithm, algorithms.map(({ name }) => [name, name]), (algorithm) => set({ algorithm }))),
        labelled(tr("Jobs", "Trabajos"), select(String(wish.jobs), counts.map((n) => [`${n}`, `${n}`]), (jobs) => set({ jobs: Number(jobs) }))),
        labelled(tr("Number", "Número"), input(wish.seed, (seed) => set({ seed }), { placeholder: tr("any", "al azar"), inputmode: "numeric", size: 7 })),
        checkbox(tr("With I/O", "Con E/S"), wish.io, (io) => set({ io })),
        checkbox(tr("With ties", "Con empates"), wish.ties, (ties) => set({ ties })),
        button(tr("New exercise", "Nuevo ejercicio"), () => workspace.attempt(generate), { class: "main" })),
    ];
  }

  /** @param {Answers["sheet"]} sheet */
  function answer({ names, units, cpus }) {
    const isDrawn = units !== null && !isWriting;
    const oninput = (/** @type {Event} */ event) => {
      [written, isWriting] = [fieldOf(event).value, true];
      unmark();
    };
    const swap = () => {
      written ??= grid.answer(names, units ?? 0);
      isWriting = isDrawn;
      unmark();
    };
    const [one, other = one] = names;
    return [
      h("h2", {}, tr("Fill in the chart", "Complete el diagrama")),
      h("p.hint", {}, isDrawn
        ? tr("Mark who has the CPU in each unit of time, and leave idle time empty. Click or drag, or use the arrow keys and the space bar.", "Marque quién tiene la CPU en cada unidad de tiempo, y deje vacío el tiempo ocioso. Haga clic o arrastre, o use las flechas y la barra espaciadora.")
        : [tr(`Write each turn on the CPU with its times, as in ${one} 0-2 ${other} 2-5. `, `Escriba cada turno en la CPU con sus tiempos, como en ${one} 0-2 ${other} 2-5. `),
          cpus > 1 && tr("Each CPU has a line.", "Cada CPU va en una línea.")]),
      isDrawn
        ? grid.describe(names, units, mark && "wrong_unit" in mark ? mark.wrong_unit : null)
        : h("textarea.written", { ...VERBATIM, key: "written", rows: Math.min(cpus + 1, 8), "aria-label": tr("Your answer", "Su respuesta"), props: { value: written ?? "", oninput } }),
      h("div.controls", { key: "controls" },
        button(tr("Check", "Corregir"), check, { class: "main" }),
        button(tr("Clear", "Borrar"), clear),
        units !== null && button(isDrawn ? tr("Write it instead", "Prefiero escribirlo") : tr("Draw it instead", "Prefiero dibujarlo"), swap)),
      h("div", { key: "mark", role: "status" }, verdict()),
    ];
  }

  function verdict() {
    if (!mark) return null;
    if ("cause" in mark) return h("p.warning", {}, sentence(mark.cause));
    const [first, ...reasons] = mark.text.split("\n");
    return h("div.marked", { class: mark.is_right ? "right" : "wrong" },
      h("b", {}, `${mark.is_right ? "✓" : "✕"} ${first}`),
      h("pre", {}, reasons.join("\n")),
      mark.is_right && h("p", {}, tr("Now work out the figures, and check them in the Solution tab.", "Ahora calcule los tiempos, y compruébelos en la pestaña Solución.")));
  }

  function render() {
    draw(lead, wishes());
    // While a sheet is on its way, the old one stays on the screen.
    if (!sheet && workspace.isBusy) return;
    rest.hidden = !sheet?.names.length;
    draw(rest, sheet && answer(sheet));
  }

  return { parts: [lead, rest], load, render };
}
