// A range of an instance's entries, as a grid with the values that lie in it.

import { count, h, tr } from "./dom.js";

/** @import { Contents } from "./snapshot.js" */

/** @param {number} n */
export const entryCount = (n) => count(n, tr("entry", "entrada"), tr("entries", "entradas"));

/** @param {Contents} contents @param {number} entrySize @param {number} from @param {number} to */
export function grid({ values, pointer, victims = [] }, entrySize, from, to) {
  const columns = (to - from) % 10 === 0 ? 10 : Math.min(to - from, 8);
  const place = (/** @type {number} */ entry, span = 1) => ({
    column: ((entry - from) % columns) + 1, row: Math.floor((entry - from) / columns) + 1, span,
  });
  const cells = [];
  for (let entry = from; entry < to; entry++) {
    cells.push(h("span.entry", { vars: place(entry), class: entry === pointer && "pointer" }, entry === pointer ? "▼" : "", entry));
  }
  // A value that runs over the end of a row is drawn in pieces.
  for (const { key, first, count: length, bytes } of values) {
    const [end, size, isVictim] = [Math.min(first + length, to), count(bytes, "byte", "bytes"), victims.includes(key)];
    const title = tr(`${key}: ${size} in ${entryCount(length)} from ${first}`, `${key}: ${size} en ${entryCount(length)}, desde la ${first}`);
    for (let entry = Math.max(first, from), span; entry < end; entry += span) {
      span = Math.min(end - entry, columns - ((entry - from) % columns));
      const fill = Math.min(1, (bytes / entrySize - (entry - first)) / span);
      cells.push(h("span.value", { vars: { ...place(entry, span), fill }, title, class: isVictim && "victim" },
        h("span", {}, isVictim && "✕", entry > first && "…", key)));
    }
  }
  return h("div.entries", { key: "grid", vars: { columns } }, cells);
}
