// The Gantt chart. The server lays out the bars in ticks; this scales them to the window.
// States differ in shape as well as colour: full, thin, hatched and dashed.

import { clip, figure, h, more, tr } from "./dom.js";
import { shortName } from "./queues.js";

const [AXIS, CPU, RIGHT] = [22, 26, 74];
/** The width of one character in a bar, near enough. */
const CHARACTER = 7.4;
/** The part of a row's height that each kind of bar takes. */
const THICKNESS = { running: 0.76, switching: 0.4, held: 0.08, blocked: 0.62, io: 0.62, queued: 0.62, ready: 0.18 };

export function gantt({ since, now, rows, cpus, ticks_per_unit: ticksPerUnit }, window, width) {
  if (rows.total === 0) return h("p.empty", {}, tr("No ESI has arrived yet.", "Aún no llegó ningún ESI."));
  const left = Math.min(190, width / 4);
  const from = Math.max(since, now - window);
  // Leave room ahead, so that a short chart is not rescaled at every tick.
  const to = from + Math.min(window, Math.max(20, Math.ceil((now - from) / 5) * 5));
  const x = (tick) => left + ((tick - from) * (width - left - RIGHT)) / (to - from);
  const pitch = Math.max(12, Math.min(32, Math.floor(420 / rows.items.length)));
  const top = AXIS + CPU * cpus + 8;
  const height = top + pitch * rows.items.length + 4;
  const visible = (bars) =>
    bars.filter(([start, end]) => end > Math.max(start, from)).map(([start, end, state, key, cpu = 1]) => ({
      start: x(Math.max(start, from)), end: x(end), state, key, cpu, length: (end - start) / ticksPerUnit,
    }));
  const turns = rows.items.flatMap(({ esi, bars }) =>
    visible(bars).filter((bar) => bar.state === "running").map((bar) => ({ ...bar, esi })));

  const row = ({ esi, name, ending, ending_text: endingText, bars }, at) => {
    const shown = visible(bars);
    return h("g.row", { key: esi, "data-esi": esi, transform: `translate(0 ${top + pitch * (at + 0.5)})` },
      h("title", {}, `ESI ${esi}: ${name}`),
      h("rect.stripe", { y: -pitch / 2, width, height: pitch }),
      h("text.who", { x: 6 }, h("tspan", {}, `ESI ${esi} `), clip(shortName(name), Math.floor(left / 7) - 9)),
      Object.entries(THICKNESS).map(([state, part]) =>
        boxes(state, shown.filter((bar) => bar.state === state), Math.max(2, pitch * part))),
      pitch >= 22 && shown.map((bar) => caption(bar, { running: bar.length, blocked: bar.key, io: tr("I/O", "E/S"), queued: tr("queued", "en cola") }[bar.state])),
      ending && shown.length > 0 &&
        h("text.ending", { x: shown.at(-1).end + 4, class: ending }, ending === "finished" ? "✓" : `✕ ${endingText}`),
    );
  };
  const cpuRow = (_, at) => {
    const own = turns.filter((turn) => turn.cpu === at + 1);
    return h("g.cpu", { transform: `translate(0 ${AXIS + CPU * (at + 0.5)})` },
      h("text.who", { x: 6 }, h("tspan", {}, cpus > 1 ? `CPU ${at + 1}` : "CPU")),
      boxes("running", own, CPU - 2),
      own.map((turn) => caption(turn, room(turn) > `ESI ${turn.esi}`.length ? `ESI ${turn.esi}` : turn.esi)),
    );
  };
  const label = tr(`Gantt chart of ${rows.items.length} ESIs from tick ${from} to tick ${now}`, `Diagrama de Gantt de ${rows.items.length} ESI, del instante ${from} al ${now}`);
  return [
    h("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label, class: pitch < 18 && "dense" },
      h("g", {}, marks(from, to, width - left).map((tick) => [
        h("path.grid", { d: `M${x(tick)} ${AXIS - 4}V${height}` }),
        h("text.mark", { x: x(tick), y: 9 }, figure(tick / ticksPerUnit)),
      ])),
      h("g", {}, Array.from({ length: cpus }, cpuRow)),
      h("g", {}, rows.items.map(row)),
      h("path.now", { d: `M${x(now)} ${AXIS - 4}V${height}` }),
    ),
    more(rows, "p"),
  ];
}

/** One path for many bars, so that the number of elements does not grow with the run. */
function boxes(state, bars, height) {
  const box = ({ start, end }) => {
    // A gap tells neighbours apart, where there is room for one.
    const length = Math.max(0.6, end - start - (end - start > 4 ? 1 : 0)).toFixed(1);
    return `M${start.toFixed(1)} ${-height / 2}h${length}v${height}h-${length}z`;
  };
  return h("path", { class: state, d: bars.map(box).join("") });
}

/** How many characters fit in a bar. */
const room = ({ start, end }) => Math.floor((end - start - 4) / CHARACTER);

/** A number in a bar if it fits, or as much of a key as does. */
function caption(bar, text) {
  const fits = text !== undefined && room(bar) >= (typeof text === "number" ? String(text).length : 3);
  return fits && h(`text.on-${bar.state}`, { x: (bar.start + bar.end) / 2 }, clip(String(text), room(bar)));
}

/** Round ticks, as close together as their labels allow. */
function marks(from, to, width) {
  const least = ((to - from) * (16 + 10 * figure(to).length)) / width;
  const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
  const step = [1, 2, 5, 10].map((n) => n * power).find((n) => n >= least);
  const ticks = [];
  for (let tick = Math.ceil(from / step) * step; tick <= to; tick += step) ticks.push(tick);
  return ticks;
}

/** What each kind of bar means, and the hatching that the bars refer to. */
export function legend() {
  const hatch = h("pattern", { id: "cluster-hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
    h("rect", { width: 6, height: 6 }), h("path", { d: "M1 0v6" }));
  const meanings = {
    running: tr("running (how long)", "en ejecución (cuánto)"),
    ready: tr("ready", "listo"),
    blocked: tr("blocked (on what)", "bloqueado (por qué)"),
    queued: tr("queued for I/O", "en la cola de E/S"),
    switching: tr("context switch", "cambio de contexto"),
    held: tr("to be admitted", "sin admitir"),
  };
  return h("ul.legend", {}, Object.entries(meanings).map(([state, meaning]) =>
    h("li", {}, h("svg", { viewBox: "0 -10 28 20" }, state === "blocked" && hatch, boxes(state, [{ start: 1, end: 28 }], 20 * THICKNESS[state])), meaning)));
}
