// The view of a cluster: draws a snapshot, and passes on the commands of its buttons.

import { draw, figure, h, tr } from "./dom.js";
import { gantt, legend } from "./gantt.js";
import { cycles, graph } from "./graph.js";
import { instances } from "./memory.js";
import { nestedCycles } from "./nested.js";
import { queues, tokens } from "./queues.js";

/**
 * Draws in `root` each snapshot that `show` is given. `send` gets a console command, such as `kill 2`.
 */
export function mountCluster(root, { send, omit = [] }) {
  let snapshot = null;
  let window = Infinity;
  const firstEntries = new Map();

  const panel = (name, classes, title, notes, ...body) =>
    !omit.includes(name) &&
    h("section", { key: name, class: classes, tabindex: -1, "aria-label": title }, h("div.title", {}, h("h2", {}, title), notes), body);
  const note = (text) => h("p", {}, text);
  const windows = () =>
    h("label", {}, tr("Show ", "Mostrar "),
      h("select", { props: { value: String(window), onchange: (event) => ((window = Number(event.target.value)), render()) } },
        h("option", { value: Infinity }, tr("all ticks", "todos los ticks")),
        [1000, 200, 40].map((n) => h("option", { value: n }, tr(`the last ${figure(n)}`, `los últimos ${figure(n)}`)))));

  function render() {
    if (!snapshot) return;
    const focused = document.activeElement;
    const section = root.contains(focused) && focused.closest("section");
    draw(root,
      panel("queues", "wide", tr("Queues", "Colas"), h("p.choice", {}, snapshot.choice), h("div.queues", {}, queues(snapshot.queues, snapshot.figure))),
      panel("gantt", "wide", tr("Gantt chart", "Diagrama de Gantt"), [legend(), windows()], h("div.gantt", {}, gantt(snapshot.chart, window, Math.max(300, root.clientWidth - 30)))),
      panel("tokens", "list", tr("Tokens", "Claves tomadas"), null, h("div.tokens.scroll", {}, tokens(snapshot.tokens))),
      panel("graph", "", tr("Wait-for graph", "Grafo de espera"), note(tr("An arrow goes from a waiter to the holder.", "Cada flecha va del que espera al dueño.")),
        h("div.cycles", {}, cycles(snapshot.cycles), nestedCycles(snapshot.nested)), h("div.graph", {}, graph(snapshot.arrows))),
      panel("instances", "major", tr("Instances", "Instancias"), null, h("div.instances", {}, instances(snapshot.instances, firstEntries))),
      panel("events", "minor list", tr("Events", "Eventos"), note(tr("Newest first.", "Primero los más recientes.")), h("pre.log.scroll", { tabindex: 0 }, snapshot.log.join("\n"))),
    );
    if (section && document.activeElement !== focused) {
      const same = [...section.querySelectorAll("[data-command]")].find((button) => button.dataset.command === focused.dataset.command);
      (same ?? section).focus({ preventScroll: true });
    }
  }

  root.classList.add("cluster");
  root.addEventListener("click", (event) => {
    const command = event.target.closest("[data-command]")?.dataset.command;
    if (command) send(command);
  });
  root.addEventListener("input", ({ target }) => {
    if (target.dataset.instance) firstEntries.set(target.dataset.instance, Number(target.value)), render();
  });
  new ResizeObserver(() => requestAnimationFrame(render)).observe(root);
  return { show: (next) => ((snapshot = next), render()) };
}

/** The tick, the algorithm and any deadlock, for an element of class `clock`. */
export function clock(snapshot) {
  return [
    snapshot.cycles.total + snapshot.nested.total > 0 && h("span.pill.alarm", { key: "deadlock" }, "⚠ deadlock"),
    h("span.pill", { key: "algorithm" }, snapshot.algorithm),
    h("span.pill", { key: "pace", class: snapshot.paused ? "" : "go" }, snapshot.paused ? tr("paused", "en pausa") : tr("running", "en marcha")),
    h("strong", { key: "tick" }, snapshot.ticks_per_unit > 1 ? tr("time ", "instante ") : tr("tick ", "instante "), figure(snapshot.tick / snapshot.ticks_per_unit)),
  ];
}
