// The planner's queues.

import { killButton } from "./buttons.js";
import { count, figure, h, more, tr } from "./dom.js";

/** @import { Esi, Listed, Snapshot } from "./snapshot.js" */
/** @typedef {(esi: Esi) => string} Detail What a card says under its name. */

/** Past this many in one queue, each ESI is shown by its number alone. */
const MAX_CARDS = 6;

/** @type {Detail} */
const status = (esi) => esi.status ?? "";
/** @type {Detail} */
const figures = (esi) => esi.standing || tr(`remaining ${esi.remaining} of ${esi.estimate}`, `restante ${esi.remaining} de ${esi.estimate}`);
/** @type {Detail} */
const onCpu = (esi) => [esi.cpu && `CPU ${esi.cpu}`, esi.status ?? figures(esi)].filter(Boolean).join(", ");
/** @type {Detail} */
function ending(esi) {
  const tokens = count(esi.tokens, tr("token", "clave"), tr("tokens", "claves"));
  return status(esi) + (esi.tokens ? tr(`, left ${tokens}`, `, dejó ${tokens}`) : "");
}

/** @type {Record<string, Detail | undefined>} For the algorithms that judge by time in the queue. */
const SCORES = {
  Waited: (esi) => tr(`waited ${esi.waited}`, `esperó ${esi.waited}`),
  Ratio: (esi) => tr(`waited ${esi.waited}, ratio ${esi.ratio}`, `esperó ${esi.waited}, tasa ${esi.ratio}`),
};

/** @param {Snapshot["queues"]} all @param {string} judgedBy */
export const queues = ({ expected, held, ready, running, blocked, ended }, judgedBy) => [
  expected.total > 0 && queue("expected", tr("To arrive", "Por llegar"), expected, status),
  held.total > 0 && queue("held", tr("To be admitted", "Sin admitir"), held, status),
  queue("ready", tr("Ready", "Listos"), ready, SCORES[judgedBy] ?? figures),
  queue("running", tr("Running", "En ejecución"), running, onCpu),
  queue("blocked", tr("Blocked", "Bloqueados"), blocked, status),
  queue("ended", tr("Ended", "Finalizados"), ended, ending),
];

/** @param {string} state @param {string} title @param {Listed<Esi>} list @param {Detail} detail */
function queue(state, title, list, detail) {
  const dense = list.total > MAX_CARDS;
  return h("div.queue", { key: state, class: dense ? `${state} dense` : state },
    h("h3", {}, title, h("span", {}, figure(list.total))),
    h("ol", {}, list.items.map((esi) => card(esi, state, detail(esi), dense)), more(list)),
  );
}

/** @param {Esi} esi @param {string} state @param {string} detail @param {boolean} dense */
function card(esi, state, detail, dense) {
  const about = [`ESI ${esi.esi}`, esi.name, detail, esi.cause].filter(Boolean).join("\n");
  const failed = state === "ended" && !esi.finished;
  // Killing an aborted ESI frees the tokens that it left.
  const killable = state !== "ended" || esi.tokens > 0;
  return h("li.esi", { key: esi.esi, class: failed ? "failed" : state, title: about },
    h("b", {}, dense ? `${esi.esi}${failed ? " !" : ""}` : `ESI ${esi.esi}`),
    h("span.name", {}, shortName(esi.name)),
    killable && killButton(esi.esi, dense ? "✕" : tr("Kill", "Matar")),
    h("span.detail", {}, detail),
  );
}

/** A script's name without its folders, where room is short. @param {string} name */
export const shortName = (name) => name.replace(/^[\w ./-]*\/(?=.)/, "");
