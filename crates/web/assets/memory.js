// Each instance's entries: a strip for the whole memory, and a grid for as much as fits.

import { count, figure, h, more, tr } from "./dom.js";

/** A memory this small is shown whole. Of a larger one, `WINDOW` entries are. */
const [WHOLE, WINDOW] = [64, 24];

export function instances(list, firstEntries) {
  if (list.total === 0) return h("p.empty", {}, tr("No instance has joined.", "No se ha conectado ninguna instancia."));
  return [list.items.map((one) => instance(one, firstEntries.get(one.name) ?? 0)), more(list, "p")];
}

function instance({ name, connected, keys, table, evictions, compactions, victim, recent }, first) {
  const facts = table ? `${table.replacement}, ${entryCount(table.layout.entries)} ${tr("of", "de")} ${table.layout.entry_size} B` : "";
  return h("article.instance", { key: name, "data-name": name },
    h("h3", {}, name, connected ? h("span", {}, facts) : h("span.pill.alarm", {}, tr("⚠ down", "⚠ desconectada"))),
    table && memory(name, table, victim, first),
    h("dl", { key: "figures" },
      fact(tr("keys", "claves"), table && table.in_memory < keys ? tr(`${figure(keys)}, ${figure(table.in_memory)} in memory`, `${figure(keys)} (${figure(table.in_memory)} en memoria)`) : figure(keys)),
      table && fact(tr("free", "libres"), table.free === 0 ? "none" : tr(`${figure(table.free)} in ${runCount(table.free_runs)}`, `${figure(table.free)} en ${runCount(table.free_runs)}`)),
      table && fact(tr("pointer", "puntero"), figure(table.pointer)),
      fact(tr("evictions", "reemplazos"), figure(evictions)),
      fact(tr("compactions", "compactaciones"), figure(compactions)),
    ),
    h("ul.evictions", { key: "evictions" }, recent.map((text) => h("li", {}, text))),
  );
}

const entryCount = (n) => count(n, tr("entry", "entrada"), tr("entries", "entradas"));
const runCount = (n) => count(n, tr("run", "hueco"), tr("runs", "huecos"));
const byteCount = (n) => count(n, "byte", "bytes");
const fact = (term, value) => h("div", { key: term }, h("dt", {}, term), h("dd", {}, value));

function memory(name, table, victim, first) {
  const { entries } = table.layout;
  const last = table.values.at(-1);
  // Only the first values are listed. Past them, nothing is known to be used or free.
  const known = table.values.length < table.in_memory ? last.first + last.count : entries;
  if (entries <= WHOLE) return grid(table, victim, 0, entries, entries % 10 === 0 ? 10 : Math.min(entries, 8));
  const most = Math.max(0, Math.ceil((known - WINDOW) / 8) * 8);
  const from = Math.min(first, most);
  const to = Math.min(from + WINDOW, known);
  const unlisted = entries - table.free - table.values.reduce((sum, value) => sum + value.count, 0);
  const full = known < entries ? unlisted / (entries - known) : 0;
  return [
    strip(table, known, full, from, to),
    h("label.range", {},
      tr(`Entries ${figure(from)} to ${figure(to - 1)}`, `Entradas ${figure(from)} a ${figure(to - 1)}`),
      h("input", { type: "range", min: 0, max: most, step: 8, value: 0, "data-instance": name }),
    ),
    grid(table, victim, from, to, 8),
    known < entries && h("p.more", {}, tr(`The first ${figure(table.values.length)} values are listed; the memory past them is ${Math.round(100 * full)}% full.`, `Se muestran los primeros ${figure(table.values.length)} valores; el resto de la memoria está ocupado al ${Math.round(100 * full)}%.`)),
  ];
}

function strip({ layout: { entries }, values, pointer }, known, full, from, to) {
  const x = (entry) => (entry * 1000) / entries;
  const box = (first, end) => `M${x(first)} 0h${Math.max(3, x(end - first))}v20H${x(first)}z`;
  return h("div.strip", { vars: { pointer: pointer / entries, full } },
    h("svg", { viewBox: "0 0 1000 20", preserveAspectRatio: "none", role: "img", "aria-label": tr("The whole memory", "Toda la memoria") },
      h("path.used", { d: values.map((value) => box(value.first, value.first + value.count)).join("") }),
      known < entries && h("path.unlisted", { d: box(known, entries) }),
      h("path.window", { d: box(from, to) }),
    ),
  );
}

function grid({ layout, values, pointer }, victim, from, to, columns) {
  const place = (entry, span = 1) => ({
    column: ((entry - from) % columns) + 1, row: Math.floor((entry - from) / columns) + 1, span,
  });
  const cells = [];
  for (let entry = from; entry < to; entry++) {
    const evicted = victim !== null && entry >= victim.first && entry < victim.first + victim.count;
    cells.push(h("span.entry", { vars: place(entry), class: entry === pointer && "pointer" },
      entry === pointer ? "▼" : "", entry, evicted && h("i", { title: tr(`${victim.key} was evicted from here`, `Aquí se reemplazó ${victim.key}`) }, "✕")));
  }
  // A value that runs over the end of a row is drawn in pieces.
  for (const { key, first, count: length, bytes } of values) {
    const end = Math.min(first + length, to);
    for (let entry = Math.max(first, from), span; entry < end; entry += span) {
      span = Math.min(end - entry, columns - ((entry - from) % columns));
      const fill = Math.min(1, (bytes / layout.entry_size - (entry - first)) / span);
      const title = tr(`${key}: ${byteCount(bytes)} in ${entryCount(length)} from ${first}`, `${key}: ${byteCount(bytes)} en ${entryCount(length)}, desde la ${first}`);
      cells.push(h("span.value", { vars: { ...place(entry, span), fill }, title }, entry > first ? `…${key}` : key));
    }
  }
  return h("div.entries", { key: "grid", vars: { columns } }, cells);
}
