// Events in words, each with the reasons that `--explain` gives.

import { h, tr, withCode } from "./dom.js";

/** @import { Snapshot, Told } from "./snapshot.js" */

/** @param {Told & {number?: number}} event */
const told = ({ number, time, esi, text, reasons }) =>
  h("li", { key: number },
    h("span.when", {}, time === null ? "" : `t=${time}`),
    h("span.what", {}, esi !== null && h("b", {}, `ESI ${esi} `), withCode(text)),
    reasons.length > 0 && h("pre", {}, reasons.join("\n")),
  );

/** @param {Snapshot} snapshot */
export function reasons({ statements, choices }) {
  if (statements.length + choices.length === 0) return h("p.empty", {}, tr("Nothing has run yet.", "Aún no se ejecutó nada."));
  return h("div.scroll", { tabindex: 0 },
    h("h3", {}, tr("The last statement", "La última sentencia")),
    h("ol.told.statements", {}, statements.map(told)),
    h("h3", {}, tr("The last choice", "La última elección")),
    h("ol.told.choices", {}, choices.map(told)),
  );
}

/** @param {Snapshot["log"]} log */
export const events = (log) => h("ol.told.log.scroll", { tabindex: 0 }, log.map(told));
