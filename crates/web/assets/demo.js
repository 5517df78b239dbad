// The token demonstration: asks the server for a run, and shows it step by step.

import { byId, draw, h, listenForShortcuts, post, tr } from "./dom.js";
import { stage, travel } from "./stage.js";

const STEP_MS = 1700;

/** What the server was asked, and what it answered. */
let [plan, run] = [null, null];
let at = 0;
/** Whether the message of step `at` is still on its way. */
let travelling = false;
let player = null;
/** Actions run one after another, so that no step is taken in a run that is being replaced. */
let actions = Promise.resolve();

function act(action) {
  actions = actions.then(action).then(render, (error) => {
    pause();
    if (run) render();
    draw(byId("caption"), tr(`Cannot go on: ${error.message}.`, `No se puede seguir: ${error.message}.`));
  });
}

async function load(next) {
  [run, plan] = [await post("/demo/run", JSON.stringify(next)), next];
}

const ended = () => at === run.steps.length - 1;
const hangs = (id) => plan.toggles.filter((toggle) => toggle[1] === id).length % 2 === 1;

/** Starts over. Whoever was to hang still is. */
async function restart(seed) {
  const processes = Number(byId("processes").value);
  const hanging = (run?.order ?? []).filter((id) => id <= processes && hangs(id));
  await load({ processes, seed, limited: byId("limited").checked, toggles: hanging.map((id) => [0, id]) });
  [at, travelling] = [0, false];
  pause();
}

async function reset() {
  const before = String(run?.order);
  // Three processes have only six orders, and the same one again would look like a fault.
  do await restart(crypto.getRandomValues(new Uint32Array(1))[0]);
  while (String(run.order) === before);
}

function step() {
  if (ended()) return;
  const own = run.steps[++at];
  if (ended()) pause();
  travelling = own.message !== null;
  if (!travelling) return;
  render();
  const mine = at;
  travel(own.message, plan.processes).then((arrived) => {
    if (arrived && at === mine) act(() => (travelling = false));
  });
}

function pause() {
  clearInterval(player);
  player = null;
}

async function play() {
  if (player) return pause();
  if (ended()) await restart(plan.seed);
  player = setInterval(() => act(() => player && step()), STEP_MS);
  step();
}

function render() {
  const now = run.steps[at];
  const ids = now.states.map((_, index) => index + 1);
  const holder = now.holder ? tr(`P${now.holder} has the token`, `P${now.holder} tiene el token`) : tr("The token is free", "El token está libre");
  const queue = names(now.queue) || tr("empty", "vacía");
  byId("stage").setAttribute("aria-label", tr(`${holder}. Queue: ${queue}.`, `${holder}. Cola: ${queue}.`));
  draw(byId("stage"), stage(travelling ? run.steps[at - 1] : now, now.message, travelling, hangs));
  draw(byId("caption"), h("span", {}, `${at} s`), now.caption);
  const [before, key, after] = (player ? tr("Pause", "Pausar") : tr("Play", "Reproducir")).split(/(p)/i);
  draw(byId("play"), before, h("u", {}, key), after);
  byId("step").setAttribute("aria-disabled", ended());
  draw(byId("how-many"), plan.processes);
  draw(byId("order"), names(run.order));
  draw(byId("limit"), tr(`Longest hold of ${run.max_hold_s} s`, `Retención máxima de ${run.max_hold_s} s`));
  draw(byId("hangs"), ids.map((id) =>
    h("button", { "data-hang": id, "aria-pressed": String(hangs(id)), "aria-keyshortcuts": id }, `P${id}`)));
  draw(byId("history"), run.steps.slice(1, at + 1).map(({ caption }, index) =>
    h("li", { key: index }, h("span", {}, `${index + 1} s`), caption)).reverse());
}

const names = (ids) => ids.map((id) => `P${id}`).join(", ");

byId("play").addEventListener("click", () => act(play));
byId("step").addEventListener("click", () => act(() => (pause(), step())));
byId("reset").addEventListener("click", () => act(reset));
byId("processes").addEventListener("input", () => act(reset));
byId("limited").addEventListener("change", () => act(() => restart(plan.seed)));
addEventListener("click", (event) => {
  const id = Number(event.target.closest("[data-hang]")?.dataset.hang);
  if (id) act(() => load({ ...plan, toggles: [...plan.toggles, [at, id]] }));
});
listenForShortcuts();
act(reset);
