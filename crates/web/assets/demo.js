// The token demonstration: a run, shown step by step, and its controls.

import { Player } from "./demo-player.js";
import { draw, h, tr, underlined } from "./dom.js";
import { layoutFor, stage, travel } from "./stage.js";

/** @import { Plan, Run } from "./demo-player.js" */

const STEP_MS = 1700;

/** @param {number[]} ids */
const names = (ids) => ids.map((id) => `P${id}`).join(", ");

/**
 * Draws the demonstration in `root`. Call `refresh` when the language has changed, and `pause`
 * before hiding it.
 * @param {HTMLElement} root
 * @param {{run: (plan: Plan) => Run | Promise<Run>}} source
 */
export function mountDemo(root, source) {
  const player = new Player(source.run);
  /** Whether the message of the current step is still on its way. */
  let travelling = false;
  /** @type {number | undefined} Set while it plays. */
  let timer;
  let layout = layoutFor(root.clientWidth, Infinity);
  let failure = "";
  /** Actions run one after another, so that no step is taken in a run that is being replaced. */
  let actions = Promise.resolve();
  let waiting = 0;

  /** @param {() => unknown} action */
  function act(action) {
    waiting++;
    actions = actions.then(async () => {
      try {
        await action();
        failure = "";
      } catch (error) {
        pause();
        const cause = error instanceof Error ? error.message : error;
        failure = tr(`Cannot go on: ${cause}.`, `No se puede seguir: ${cause}.`);
      }
      // Drawing earlier would move a slider back from where the user has since dragged it.
      if (--waiting === 0) render();
    });
  }

  function pause() {
    clearInterval(timer);
    timer = undefined;
  }

  /** Stops playing and the message in flight, before a change that can alter the current step. @param {() => unknown} change */
  const interrupt = (change) => act(() => {
    pause();
    travelling = false;
    return change();
  });

  function stepOnce() {
    pause();
    return step();
  }

  function step() {
    if (player.ended) return;
    const at = ++player.at;
    if (player.ended) pause();
    const { message, states } = player.run.steps[at];
    travelling = message !== null;
    if (!message) return;
    render();
    travel(root, layout, message, states.length).then((arrived) => {
      if (arrived && player.at === at) act(() => (travelling = false));
    });
  }

  async function play() {
    if (timer) return pause();
    if (player.ended) await player.restart();
    timer = setInterval(() => act(() => timer && step()), STEP_MS);
    step();
  }

  /** @param {string} name @param {string} text @param {string} letter @param {() => void} onclick */
  const button = (name, text, letter, onclick, disabled = false) =>
    h(`button.${name}`, { "aria-keyshortcuts": letter, "aria-disabled": String(disabled), props: { onclick } }, underlined(text, letter));

  const controls = () =>
    h("div.controls.pace", {},
      button("play.main", timer ? tr("Pause", "Pausar") : tr("Play", "Reproducir"), "P", () => act(play)),
      button("step", tr("Step", "Paso"), "S", () => act(stepOnce), player.ended),
      button("reset", tr("Reset", "Reiniciar"), "R", () => interrupt(() => player.reset())),
    );

  /** @param {number} id */
  const toggleHang = (id) => act(() => player.toggleHang(id));

  function theatre() {
    const { run: { steps }, at } = player;
    const scene = { step: steps[at], before: travelling ? steps[at - 1] : null, hangs: (/** @type {number} */ id) => player.hangs(id), toggleHang };
    return h("section.theatre", { "aria-label": tr("The processes around the coordinator", "Los procesos alrededor del coordinador") },
      h("p.caption", { role: "status" }, h("span", {}, `${at} s`), failure || steps[at].caption),
      h("div.frame", {}, stage(layout, scene)),
    );
  }

  function desk() {
    const { plan, run, at } = player;
    const input = (/** @type {Event} */ event) => /** @type {HTMLInputElement} */ (event.target);
    const oninput = (/** @type {Event} */ event) => {
      const processes = input(event).valueAsNumber;
      interrupt(() => player.reset(processes));
    };
    const onchange = (/** @type {Event} */ event) => {
      const limited = input(event).checked;
      interrupt(() => player.replan({ limited }));
    };
    const hangButton = (/** @type {number} */ id) =>
      h("button", { "aria-pressed": String(player.hangs(id)), "aria-keyshortcuts": id, props: { onclick: () => toggleHang(id) } }, `P${id}`);
    return h("section.desk", {},
      h("h2", {}, tr("Mutual exclusion with a central server", "Exclusión mutua con un servidor central")),
      h("p", {}, tr(
        "A process sends a request, enters the critical section when the grant brings it the token, and sends a release when it leaves. The others wait in order of arrival.",
        "Un proceso envía un pedido, entra a la sección crítica cuando la concesión le trae el token, y envía una liberación al salir. Los demás esperan por orden de llegada.")),
      h("label.slider", {},
        tr("Processes", "Procesos"),
        h("input", { type: "range", min: 3, max: 8, autocomplete: "off", props: { value: String(plan.processes), oninput } }),
        h("b.how-many", { "aria-hidden": "true" }, plan.processes),
      ),
      h("p", {}, tr("Order of requests: ", "Orden de los pedidos: "), h("b.order", {}, names(run.order))),
      h("fieldset", {},
        h("legend", {}, tr("Make a process hang on to the token", "Hacer que un proceso retenga el token")),
        h("div.controls.hangs", {}, run.order.map((_, index) => hangButton(index + 1))),
        h("label", {},
          h("input", { type: "checkbox", autocomplete: "off", props: { checked: plan.limited, onchange } }),
          tr(` Longest hold of ${run.max_hold_s} s`, ` Retención máxima de ${run.max_hold_s} s`),
        ),
      ),
      h("ol.history", { tabindex: 0, "aria-label": tr("Steps so far, newest first", "Pasos hasta ahora, primero el más reciente") },
        run.steps.slice(1, at + 1).map(({ caption }, index) => h("li", { key: index }, h("span", {}, `${index + 1} s`), caption)).reverse()),
    );
  }

  const resized = new ResizeObserver(([{ contentRect: { width, height } }]) => {
    const best = layoutFor(width, height);
    if (best === layout) return;
    layout = best;
    render();
  });

  function render() {
    if (player.run.steps.length === 0) return draw(root, h("p.notice", { role: "alert" }, failure));
    draw(root, h("div.demo-grid", {}, controls(), theatre(), desk()));
    root.querySelectorAll(".frame").forEach((frame) => resized.observe(frame));
  }

  root.classList.add("demo");
  act(() => player.reset());
  return { refresh: () => act(() => player.replan({})), pause: () => act(pause) };
}
