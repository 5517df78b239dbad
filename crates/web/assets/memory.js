// Each instance: its memory now, and each stage of its latest evictions and compactions.

import { count, figure, h, more, tr } from "./dom.js";
import { entryCount, grid } from "./entries.js";

/** @import { Instance, Listed, Rearrangement, Table } from "./snapshot.js" */

/** A memory this small is shown whole. Of a larger one, `WINDOW` entries are. */
const [WHOLE, WINDOW] = [64, 24];

/**
 * @param {Listed<Instance>} list
 * @param {Map<string, number>} firstEntries The first entry to show of each.
 * @param {(name: string, entry: number) => void} scroll Changes that.
 */
export function instances(list, firstEntries, scroll) {
  if (list.total === 0) return h("p.empty", {}, tr("No instance has joined.", "No se ha conectado ninguna instancia."));
  return [list.items.map((one) => instance(one, firstEntries.get(one.name) ?? 0, (entry) => scroll(one.name, entry))), more(list, "p")];
}

/** @param {Instance} one @param {number} first @param {(entry: number) => void} scroll */
function instance({ name, connected, keys, table }, first, scroll) {
  const size = table && `${table.replacement}, ${entryCount(table.layout.entries)} ${tr("of", "de")} ${table.layout.entry_size} B`;
  return h("article.instance", { key: name, "data-name": name },
    h("h3", {}, name, connected ? h("span", {}, size) : h("span.pill.alarm", {}, tr("⚠ down", "⚠ desconectada"))),
    table && h("div.memory", {}, table.layout.entries <= WHOLE ? grid(table, table.layout.entry_size, 0, table.layout.entries) : part(table, first, scroll)),
    h("dl", { key: "figures" }, table ? facts(table, keys) : fact(tr("keys", "claves"), figure(keys))),
    table && table.rearrangements.map((one, age) => rearrangement(one, age, table)),
  );
}

/** @param {string} term @param {string} value */
const fact = (term, value) => h("div", { key: term }, h("dt", {}, term), h("dd", {}, value));

/** @param {Table} table @param {number} keys */
function facts({ in_memory: inMemory, free, free_runs: freeRuns, pointer, evictions, compactions }, keys) {
  const runs = count(freeRuns, tr("run", "hueco"), tr("runs", "huecos"));
  return [
    fact(tr("keys", "claves"), inMemory < keys ? tr(`${figure(keys)}, ${figure(inMemory)} in memory`, `${figure(keys)} (${figure(inMemory)} en memoria)`) : figure(keys)),
    fact(tr("free", "libres"), free === 0 ? tr("none", "ninguna") : tr(`${figure(free)} in ${runs}`, `${figure(free)} en ${runs}`)),
    fact(tr("pointer", "puntero"), figure(pointer)),
    fact(tr("evictions", "reemplazos"), figure(evictions)),
    fact(tr("compactions", "compactaciones"), figure(compactions)),
  ];
}

/** The latest is open, and the earlier ones open on a click. @param {Rearrangement} one @param {number} age @param {Table} table */
function rearrangement({ title, from, to, stages }, age, { layout }) {
  const drawn = h("ol.stages", {}, stages.map((stage) => h("li", {}, grid(stage, layout.entry_size, from, to), h("p", {}, stage.caption))));
  return age === 0
    ? h("div.rearrangement", {}, h("h4", {}, title), drawn)
    : h("details.rearrangement", {}, h("summary", {}, title), drawn);
}

/** A strip for the whole of a large memory, and a grid for a part. @param {Table} table @param {number} first @param {(entry: number) => void} scroll */
function part(table, first, scroll) {
  const { layout: { entries, entry_size: entrySize }, values } = table;
  const last = values.at(-1);
  // Only the first values are listed. Past them, nothing is known to be used or free.
  const known = last && values.length < table.in_memory ? last.first + last.count : entries;
  const most = Math.max(0, Math.ceil((known - WINDOW) / 8) * 8);
  const from = Math.min(first, most);
  const to = Math.min(from + WINDOW, known);
  const unlisted = entries - table.free - values.reduce((sum, value) => sum + value.count, 0);
  const full = known < entries ? unlisted / (entries - known) : 0;
  const [listed, percent] = [figure(values.length), Math.round(100 * full)];
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => scroll(target.valueAsNumber);
  return [
    strip(table, known, full, from, to),
    h("label.range", {},
      tr(`Entries ${figure(from)} to ${figure(to - 1)}`, `Entradas ${figure(from)} a ${figure(to - 1)}`),
      h("input", { type: "range", min: 0, max: most, step: 8, props: { value: String(from), oninput } }),
    ),
    grid(table, entrySize, from, to),
    known < entries && h("p.more", {}, tr(`The first ${listed} values are listed; the memory past them is ${percent}% full.`, `Se muestran los primeros ${listed} valores; el resto de la memoria está ocupado al ${percent}%.`)),
  ];
}

/** @param {Table} table @param {number} known @param {number} full @param {number} from @param {number} to */
function strip({ layout: { entries }, values, pointer }, known, full, from, to) {
  const x = (/** @type {number} */ entry) => (entry * 1000) / entries;
  const box = (/** @type {number} */ first, /** @type {number} */ end) => `M${x(first)} 0h${Math.max(3, x(end - first))}v20H${x(first)}z`;
  return h("div.strip", { vars: { pointer: pointer / entries, full } },
    h("svg", { viewBox: "0 0 1000 20", preserveAspectRatio: "none", role: "img", "aria-label": tr("The whole memory", "Toda la memoria") },
      h("path.used", { d: values.map((value) => box(value.first, value.first + value.count)).join("") }),
      known < entries && h("path.unlisted", { d: box(known, entries) }),
      h("path.window", { d: box(from, to) }),
    ),
  );
}
