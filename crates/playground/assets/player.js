// The run step by step: the live page's view of the cluster, at any moment, with a console.

import { clock, mountCluster } from "../../web/assets/cluster.js";
import { draw, h, tr } from "../../web/assets/dom.js";
import { Console } from "./console.js";
import { ask } from "./engine.js";
import { cutOff } from "./results.js";
import { button, element, input } from "./widgets.js";
import { causeOf } from "./workspace.js";

/** @import { Answers, Effect, Stop, View } from "./types.js" */
/** @import { Workspace } from "./workspace.js" */

const STEP_MS = 700;
/** A run with no more stops than this is drawn on one scale from its start. */
const SHORT_RUN = 100;
/** The panels that have nothing to show in a run of jobs alone. */
const ABOUT_KEYS = ["tokens", "graph", "instances"];

/** @param {Workspace} workspace @returns {View} */
export function playerView(workspace) {
  const [lead, controls, prompt] = [element("div", "stack"), element("section", "pace"), element("section", "console")];
  const terminal = new Console(prompt, run);
  /** @type {Answers["stops"] & {text: string, lang: string, opened: number}} */
  let course = { stops: [], steps: [], cut: null, only_jobs: false, text: "", lang: "", opened: 0 };
  /** The index of the stop that is wanted. */
  let at = 0;
  /** @type {{text: string, stop: Stop, snapshot: Answers["snapshot"]} | null} */
  let shown = null;
  /** @type {number | null} Set by a command that has become a step: how many steps to show as done. */
  let stepsDone = null;
  /** @type {ReturnType<typeof mountCluster> | undefined} */
  let cluster;
  let [timer, isRunning] = [0, false];

  const last = () => course.stops.length - 1;

  /** The first stop that passes the test, or else the last. @param {(stop: Stop, index: number) => boolean} test */
  function first(test) {
    const found = course.stops.findIndex(test);
    return found < 0 ? last() : found;
  }

  /** @param {string} text */
  async function load(text) {
    const { opened } = workspace;
    const { lang } = document.documentElement;
    if (text !== course.text || lang !== course.lang || opened !== course.opened) {
      const [next, before] = [await ask("stops", { text }), course];
      course = { ...next, text, lang, opened };
      if (!cluster || next.only_jobs !== before.only_jobs) mount();
      if (opened !== before.opened) terminal.clear();
      if (opened !== before.opened || before.stops.length === 0) at = 0;
      else if (text !== before.text) at = nearest(before.stops[at].tick, stepsDone ?? before.stops[at].steps);
      stepsDone = null;
    }
    const stop = course.stops[at];
    shown = { text, stop, snapshot: await ask("snapshot", { text, stop }) };
    cluster?.show(shown.snapshot, last() <= SHORT_RUN ? course.stops[last()].tick : undefined);
  }

  /** After an edit: the stop at the same tick and step, as far as there still is one. @param {number} tick @param {number} steps */
  function nearest(tick, steps) {
    const { stops } = course;
    return first((stop, index) => stop.tick >= tick && (stop.steps >= steps || stops[index + 1]?.tick !== stop.tick));
  }

  function mount() {
    const root = element("div", "");
    lead.replaceChildren(controls, root, prompt);
    cluster = mountCluster(root, { send: (line) => run(line), omit: course.only_jobs ? ABOUT_KEYS : [] });
  }

  /** @param {number} index */
  function move(index) {
    at = Math.max(0, Math.min(index, last()));
    if (at === last()) pause();
    workspace.refresh();
  }

  /** @param {number} index */
  function goTo(index) {
    pause();
    move(index);
  }

  function play() {
    pause();
    timer = setInterval(() => move(at + 1), STEP_MS);
    move(at === last() ? 0 : at + 1);
  }

  function pause() {
    clearInterval(timer);
    timer = 0;
  }

  /** A command is about the moment on the screen, so none is taken while that is being replaced. @param {string} line */
  async function run(line) {
    if (!shown || isRunning || shown.text !== workspace.text) return;
    const { text, stop } = shown;
    isRunning = true;
    pause();
    at = Math.max(0, course.stops.indexOf(stop));
    try {
      obey(line, await ask("command", { text, stop, line }));
    } catch (error) {
      terminal.print(line, causeOf(error), true);
    }
    isRunning = false;
    workspace.refresh();
  }

  /** @param {string} line @param {Effect} answer */
  function obey(line, answer) {
    if (answer.effect === "edit") {
      stepsDone = answer.steps;
      workspace.setText(answer.text);
      workspace.remember();
      const note = tr("It is now a step of the exercise. The browser's Back undoes it.", "Ahora es un paso del ejercicio. El botón Atrás del navegador lo deshace.");
      return terminal.print(line, `${answer.reply}\n${note}`.trim());
    }
    terminal.print(line, answer.effect === "say" ? answer.reply : "");
    if (answer.effect === "step") move(first((stop, index) => index >= at && stop.tick >= answer.tick));
    else if (answer.effect === "settle") move(first((stop, index) => index > at && stop.settled));
    else if (answer.effect === "resume") play();
  }

  /** What the scenario does next, if it does more than start jobs. @param {Stop} stop */
  function upcoming(stop) {
    if (course.steps.every((step) => step.startsWith("job "))) return null;
    const next = course.steps[stop.steps] ?? (stop !== course.stops.at(-1) && "settle");
    return h("p.hint", { key: "next" }, next ? [tr("Next: ", "Sigue: "), h("code", {}, next)] : tr("The run has ended.", "La ejecución terminó."));
  }

  function render() {
    if (!shown) return;
    const mover = (/** @type {string} */ label, /** @type {string} */ sign, /** @type {string} */ keys, /** @type {() => number} */ target, /** @type {boolean} */ isIdle) =>
      button(sign, () => goTo(target()), { "aria-label": label, title: label, "aria-keyshortcuts": keys, "aria-disabled": String(isIdle) });
    const toggle = () => {
      if (timer) pause();
      else play();
      render();
    };
    draw(controls,
      h("div.controls", { role: "group", "aria-label": tr("Time", "Tiempo") },
        mover(tr("To the start (R)", "Al comienzo (R)"), "⇤", "R", () => 0, at === 0),
        mover(tr("Step back (B)", "Retroceder (B)"), "←", "B", () => at - 1, at === 0),
        button(tr("Step →", "Paso →"), () => goTo(at + 1), { class: "main", title: tr("Step (S)", "Paso (S)"), "aria-keyshortcuts": "S", "aria-disabled": String(at === last()) }),
        mover(tr("To the end (E)", "Al final (E)"), "⇥", "E", last, at === last()),
        button(timer ? tr("Pause", "Pausar") : tr("Play", "Reproducir"), toggle, { class: "play", title: "P", "aria-keyshortcuts": "P" })),
      input(String(at), (index) => goTo(Number(index)), { type: "range", max: last(), "aria-label": tr("Moment of the run", "Momento de la ejecución"), "aria-valuetext": shown.snapshot.tick / shown.snapshot.ticks_per_unit }),
      h("p.clock", {}, clock(shown.snapshot).filter((part) => part && part.key !== "pace")),
      upcoming(shown.stop),
      cutOff(course.cut));
    terminal.render();
  }

  return { parts: [lead], load, render, leave: pause };
}
