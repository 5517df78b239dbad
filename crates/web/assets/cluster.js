// The view of a cluster: draws a snapshot, and passes on the commands of its buttons.

import { keepingFocus, listenForCommands } from "./buttons.js";
import { cycles, nestedCycles } from "./cycles.js";
import { draw, figure, h, tr } from "./dom.js";
import { events, reasons } from "./events.js";
import { gantt, legend, windowChooser } from "./gantt.js";
import { graph } from "./graph.js";
import { instances } from "./memory.js";
import { queues } from "./queues.js";
import { tokens } from "./tokens.js";

/** @import { Send } from "./buttons.js" */
/** @import { Child } from "./dom.js" */
/** @import { Snapshot } from "./snapshot.js" */

/** The padding and border of a section, on both sides together, in pixels. */
const SECTION_FRAME = 29;

/** The width for a chart in a section that is as wide as `parent`. @param {HTMLElement} parent */
export const chartWidth = (parent) => Math.max(280, parent.clientWidth - SECTION_FRAME);

/**
 * Draws in `root` each snapshot that `show` is given. `send` gets a console command, such as
 * `kill 2`, and what was shown when it was given. `omit` names panels to leave out.
 * @param {HTMLElement} root
 * @param {{send: Send, omit?: string[]}} options
 */
export function mountCluster(root, { send, omit = [] }) {
  /** @type {Snapshot | undefined} */
  let snapshot;
  /** @type {number | undefined} */
  let end;
  /** How many ticks the chart shows. */
  let ticks = Infinity;
  /** @type {Map<string, number>} The first entry that is shown of each instance. */
  const firstEntries = new Map();

  /** @param {string} name @param {number} entry */
  function scroll(name, entry) {
    firstEntries.set(name, entry);
    render();
  }

  /** @param {number} chosen */
  function chooseTicks(chosen) {
    ticks = chosen;
    render();
  }

  /** @param {Snapshot} next @param {number} [last] The run's last tick, to keep the chart on one scale. */
  function show(next, last) {
    [snapshot, end] = [next, last];
    render();
  }

  /** @param {string} name @param {string} title @param {Child} beside @param {() => Child} body */
  const panel = (name, title, beside, body) =>
    !omit.includes(name) &&
    h("section", { key: name, "data-panel": name, tabindex: -1, "aria-label": title }, h("div.title", {}, h("h2", {}, title), beside), body());
  const note = (/** @type {string} */ text) => h("p", {}, text);

  /** @param {Snapshot} now */
  const panels = (now) => [
    panel("queues", tr("Queues", "Colas"), null, () => h("div.queues", {}, queues(now.queues, now.figure))),
    panel("gantt", tr("Gantt chart", "Diagrama de Gantt"), [legend(now.chart), windowChooser(ticks, chooseTicks)],
      () => h("div.gantt", {}, gantt(now.chart, ticks, chartWidth(root), ticks === Infinity ? end : undefined))),
    panel("reasons", tr("What ran, and why", "Qué se ejecutó, y por qué"), null, () => reasons(now)),
    panel("events", tr("Events", "Eventos"), note(tr("Newest first.", "Primero los más recientes.")), () => events(now.log)),
    panel("tokens", tr("Tokens", "Claves tomadas"), null, () => h("div.tokens.scroll", {}, tokens(now.tokens))),
    panel("graph", tr("Wait-for graph", "Grafo de espera"), note(tr("An arrow goes from a waiter to the holder.", "Cada flecha va del que espera al dueño.")),
      () => [h("div.cycles", {}, cycles(now.cycles), nestedCycles(now.nested, now.tokens.items)), h("div.graph", {}, graph(now.arrows))]),
    panel("instances", tr("Instances", "Instancias"),
      note(tr("▼ is the pointer. A value's underline is how full its entries are.", "▼ es el puntero. El subrayado de un valor indica cuánto ocupa de sus entradas.")),
      () => h("div.instances", {}, instances(now.instances, firstEntries, scroll))),
  ];

  function render() {
    keepingFocus(root, () => draw(root, snapshot && panels(snapshot)));
  }

  root.classList.add("cluster");
  listenForCommands(root, (command, token) => snapshot && send(command, { connection: snapshot.connection, token }));
  let width = root.clientWidth;
  new ResizeObserver(() => {
    // In the next frame, because drawing changes the size that is being observed.
    if (width !== root.clientWidth) requestAnimationFrame(render);
    width = root.clientWidth;
  }).observe(root);
  return { show };
}

/** @param {Snapshot} snapshot */
export const isMoving = ({ paused, scenario }) => !paused || Boolean(scenario?.playing);

/**
 * The tick, the algorithm and any deadlock, for an element of class `clock`.
 * @param {Snapshot} snapshot
 */
export function clock(snapshot) {
  const { tick, ticks_per_unit: ticksPerUnit, algorithm, cycles, nested } = snapshot;
  const moving = isMoving(snapshot);
  return [
    cycles.total + nested.total > 0 && h("span.pill.alarm", { key: "deadlock" }, "⚠ deadlock"),
    h("span.pill", { key: "algorithm" }, algorithm),
    h("span.pill", { key: "pace", class: moving && "go" }, moving ? tr("running", "en marcha") : tr("paused", "en pausa")),
    h("strong", { key: "tick" }, ticksPerUnit > 1 ? tr("time ", "instante ") : tr("tick ", "instante "), figure(tick / ticksPerUnit)),
  ];
}
