// The live page's buttons that move time, and the steps of its scenario.

import { isMoving } from "./cluster.js";
import { figure, h, tr, underlined } from "./dom.js";

/** @import { Progress, Snapshot } from "./snapshot.js" */

/** @param {Snapshot} snapshot @param {(command: string) => void} send */
export function paceButtons(snapshot, send) {
  const { scenario } = snapshot;
  const hasSteps = scenario && scenario.done < scenario.total;
  /** @param {string} command @param {string} text @param {string | null} keys @param {string} [title] */
  const button = (command, text, keys, title) =>
    h("button", { key: command, class: command === "step" && "main", "aria-keyshortcuts": keys, title, props: { onclick: () => send(command) } },
      keys ? underlined(text, keys[0]) : text);
  // While a scenario is paused, P plays it.
  const pPlays = hasSteps && !isMoving(snapshot);
  return [
    button("pause", tr("Pause", "Pausar"), pPlays ? null : "P"),
    button("step", tr("Step", "Paso"), "S"),
    button("resume", hasSteps ? tr("Play", "Reproducir") : tr("Resume", "Reanudar"), pPlays ? "P R" : "R"),
    hasSteps
      ? button("settle", tr("Finish", "Terminar"), null, tr("Take the remaining steps at full speed", "Dar los pasos que faltan a toda velocidad"))
      : button("settle", tr("Settle", "Completar"), null, tr("Run until nothing is ready, then pause", "Ejecutar hasta que no quede nadie listo, y pausar")),
    scenario && button("restart", tr("Restart", "Reiniciar"), null, tr("Start the scenario over, at tick 0", "Volver a empezar el escenario, en el instante 0")),
  ];
}

/** @param {Progress} progress @param {(command: string) => void} send */
export function scenarioSteps({ title, steps, first, done, total, reply }, send) {
  /** @param {string} text @param {number} index */
  function step(text, index) {
    const number = first + index;
    if (number < done) return h("li.done", { key: number }, h("span", {}, text));
    // By the second click of a double click, the list has scrolled to another step.
    const onclick = (/** @type {MouseEvent} */ { detail: clicks }) => clicks <= 1 && send(`run-to ${number + 1}`);
    return h("li", { key: number, "aria-current": number === done && "step" },
      h("button", { title: tr("Run to the end of this step", "Ejecutar hasta el final de este paso"), props: { onclick } }, text));
  }
  const state = done < total ? tr(`step ${figure(done + 1)} of ${figure(total)}`, `paso ${figure(done + 1)} de ${figure(total)}`) : tr("all steps are done", "no quedan pasos");
  return [
    h("h2", {}, title, " ", h("span", {}, state)),
    h("ol", {}, steps.map(step)),
    reply && h("pre", { tabindex: 0 }, h("b", {}, `> ${reply[0]}\n`), reply[1]),
  ];
}

/** Scrolls the list of steps, and nothing else, to the current one. @param {HTMLElement} root */
export function revealCurrentStep(root) {
  const [list, current] = [root.querySelector("ol"), root.querySelector("[aria-current]") ?? root.querySelector("li:last-child")];
  if (list && current instanceof HTMLElement) list.scrollLeft = current.offsetLeft - (list.clientWidth - current.offsetWidth) / 2;
}
