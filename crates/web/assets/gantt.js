// The Gantt chart. The snapshot has the bars in ticks; this scales them to the window.
// States differ in shape as well as colour: full, thin, hatched, outlined and dashed.

import { clip, figure, h, more, tr } from "./dom.js";
import { shortName } from "./queues.js";

/** @import { Bar, Chart, Row, State } from "./snapshot.js" */
/** @typedef {{start: number, end: number, state: State, about?: string | number, length?: number}} Box A bar in pixels. */

const [AXIS, CPU] = [22, 26];
/** The width of one character in a bar, near enough. */
const CHARACTER = 7.4;
/** @type {[State, number][]} The part of a row's height that each kind of bar takes. */
const THICKNESS = [["running", 0.76], ["ready", 0.18], ["blocked", 0.62], ["io", 0.62], ["queued", 0.62], ["switching", 0.4], ["held", 0.08]];

/**
 * @param {Chart} chart @param {number} window The most ticks to show. @param {number} width
 * @param {number} [end] Where the axis ends, for a run that is over.
 */
export function gantt({ since, now, rows, cpus, ticks_per_unit: ticksPerUnit }, window, width, end) {
  if (rows.total === 0) return h("p.empty", {}, tr("No ESI has arrived yet.", "Aún no llegó ningún ESI."));
  const narrow = width < 560;
  const names = new Map(rows.items.map(({ esi, name }) => [esi, shortName(name)]));
  const labels = [...names].map(([esi, name]) => `${narrow ? "" : "ESI "}${esi} ${name}`.length);
  const left = Math.min(narrow ? 70 : Math.min(190, width / 4), 16 + (CHARACTER + 1) * Math.max(cpus.length > 1 ? 5 : 3, ...labels));
  const right = narrow || (end !== undefined && rows.items.every(({ ending }) => !ending || ending === "finished")) ? 18 : 84;
  const from = Math.max(since, now - window);
  // Leave room ahead, so that a short chart is not rescaled at every tick.
  const to = end ? Math.max(end, from + 1) : from + Math.min(window, Math.max(narrow ? 10 : 20, Math.ceil((now - from) / 5) * 5));
  const x = (/** @type {number} */ tick) => left + ((tick - from) * (width - left - right)) / (to - from);
  const pitch = Math.max(13, Math.min(32, Math.floor(420 / rows.items.length)));
  const top = AXIS + CPU * cpus.length + 8;
  const height = top + pitch * rows.items.length + 4;

  /** @param {Bar[]} bars @returns {Box[]} */
  const visible = (bars) =>
    bars.filter(([start, stop]) => stop > Math.max(start, from)).map(([start, stop, state, about]) => ({
      start: x(Math.max(start, from)), end: x(stop), state, about, length: (stop - start) / ticksPerUnit,
    }));

  /** @param {Row} lane @param {number} at */
  function row({ esi, name, ending, ending_text: endingText, bars }, at) {
    const shown = visible(bars);
    const [last, who] = [shown.at(-1), narrow ? `${esi} ` : `ESI ${esi} `];
    return h("g.row", { key: esi, "data-esi": esi, transform: `translate(0 ${top + pitch * (at + 0.5)})` },
      h("title", {}, `ESI ${esi}: ${name}`),
      h("rect.stripe", { y: -pitch / 2, width, height: pitch }),
      h("text.who", { x: 6 }, h("tspan", {}, who), clip(shortName(name), Math.floor((left - 10) / CHARACTER) - who.length)),
      paths(shown, pitch),
      pitch >= 22 && shown.map((box) => caption(box, words(box))),
      ending && last && h("text.ending", { x: last.end + 4, class: ending }, ending === "finished" ? "✓" : narrow ? "✕" : `✕ ${endingText}`),
    );
  }

  /** @param {Bar[]} turns @param {number} at */
  function cpuRow(turns, at) {
    const shown = visible(turns);
    return h("g.cpu", { transform: `translate(0 ${AXIS + CPU * (at + 0.5)})` },
      h("text.who", { x: 6 }, h("tspan", {}, cpus.length > 1 ? `CPU ${at + 1}` : "CPU")),
      paths(shown, CPU + 4),
      shown.map((turn) => turn.state === "running" && caption(turn, runner(turn))),
    );
  }

  /** Who has the CPU: its name if that fits and is its alone, or else its number. @param {Box} turn */
  function runner(turn) {
    const name = names.get(Number(turn.about));
    const isOwn = [...names.values()].filter((other) => other === name).length === 1;
    return [isOwn && name, `ESI ${turn.about}`].find((text) => text && text.length <= room(turn)) || turn.about;
  }

  const label = tr(`Gantt chart of ${rows.items.length} ESIs from tick ${from} to tick ${now}`, `Diagrama de Gantt de ${rows.items.length} ESI, del instante ${from} al ${now}`);
  return [
    h("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label, class: pitch < 18 && "dense" },
      h("g", {}, marks(from, to, width - left).map((tick) => [
        h("path.grid", { d: `M${x(tick)} ${AXIS - 4}V${height}` }),
        h("text.mark", { x: x(tick), y: 9 }, figure(tick / ticksPerUnit)),
      ])),
      h("g", {}, cpus.map(cpuRow)),
      h("g", {}, rows.items.map(row)),
      h("path.now", { d: `M${x(now)} ${AXIS - 4}V${height}` }),
    ),
    more(rows, "p"),
  ];
}

/**
 * One path for each state, so that the number of elements does not grow with the run.
 * @param {Box[]} boxes @param {number} pitch
 */
const paths = (boxes, pitch) =>
  THICKNESS.map(([state, part]) => {
    const height = Math.max(2, pitch * part);
    const outlines = boxes.filter((box) => box.state === state).map(({ start, end }) => {
      // A gap tells neighbours apart, where there is room for one.
      const length = Math.max(0.6, end - start - (end - start > 4 ? 1 : 0)).toFixed(1);
      return `M${start.toFixed(1)} ${-height / 2}h${length}v${height}h-${length}z`;
    });
    return outlines.length > 0 && h("path", { key: state, class: state, d: outlines.join("") });
  });

/** @param {Box} box */
function words({ state, about, length }) {
  if (state === "running") return length;
  if (state === "io") return tr("I/O", "E/S");
  return state === "queued" ? tr("queued", "en cola") : about;
}

/** How many characters fit in a bar. @param {Box} box */
const room = ({ start, end }) => Math.floor((end - start - 4) / CHARACTER);

/** A word or a number in a bar if it fits, or as much of a key as does. @param {Box} box @param {string | number | undefined} text */
function caption(box, text) {
  const fits = text !== undefined && room(box) >= (box.state === "blocked" ? 3 : String(text).length);
  return fits && h(`text.on-${box.state}`, { x: (box.start + box.end) / 2 }, clip(String(text), room(box)));
}

/** Round ticks, as close together as their labels allow. @param {number} from @param {number} to @param {number} width */
function marks(from, to, width) {
  const least = ((to - from) * (12 + 8 * figure(to).length)) / width;
  const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
  const step = power * ([1, 2, 5].find((n) => n * power >= least) ?? 10);
  const ticks = [];
  for (let tick = Math.ceil(from / step) * step; tick <= to; tick += step) ticks.push(tick);
  return ticks;
}

/** What the charts' kinds of bar mean, and the hatching that they refer to. @param {...Chart} charts */
export function legend(...charts) {
  const drawn = new Set(["running", "ready", ...charts.flatMap(({ rows }) => rows.items).flatMap(({ bars }) => bars.map((bar) => bar[2]))]);
  const hatch = h("pattern", { id: "cluster-hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
    h("rect", { width: 6, height: 6 }), h("path", { d: "M1 0v6" }));
  const meanings = {
    running: tr("running (how long)", "en ejecución (cuánto)"),
    ready: tr("ready", "listo"),
    blocked: tr("blocked (on what)", "bloqueado (por qué)"),
    io: tr("I/O", "E/S"),
    queued: tr("queued for I/O", "en la cola de E/S"),
    switching: tr("context switch", "cambio de contexto"),
    held: tr("to be admitted", "sin admitir"),
  };
  return h("ul.legend", {}, THICKNESS.map(([state]) =>
    drawn.has(state) &&
    h("li", { key: state }, h("svg", { viewBox: "0 -9 28 18" }, state === "blocked" && hatch, paths([{ start: 1, end: 28, state }], 20)), meanings[state])));
}

/** @param {number} ticks @param {(ticks: number) => void} choose */
export function windowChooser(ticks, choose) {
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => choose(Number(target.value));
  return h("label", {}, tr("Show ", "Mostrar "),
    h("select", { props: { value: String(ticks), onchange } },
      h("option", { value: Infinity }, tr("all ticks", "todos los ticks")),
      [1000, 200, 40].map((n) => h("option", { value: n }, tr(`the last ${figure(n)}`, `los últimos ${figure(n)}`))),
    ),
  );
}
