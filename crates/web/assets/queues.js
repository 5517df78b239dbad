// The planner's queues, and the coordinator's.

import { count, figure, h, more, tr } from "./dom.js";

/** Past this many in one queue, each ESI is shown by its number alone. */
const MAX_CARDS = 6;

export function queues({ expected, held, ready, running, blocked, ended }, judgedBy) {
  // The figure that this algorithm looks at. The planner has worked them all out.
  const score = (esi) =>
    ({ Waited: tr(`waited ${esi.waited}`, `esperó ${esi.waited}`), Ratio: tr(`waited ${esi.waited}, ratio ${esi.ratio}`, `esperó ${esi.waited}, tasa ${esi.ratio}`) })[judgedBy] ??
    figures(esi);
  const figures = (esi) => esi.standing || tr(`remaining ${esi.remaining} of ${esi.estimate}`, `restante ${esi.remaining} de ${esi.estimate}`);
  const onCpu = (esi) => [esi.cpu && `CPU ${esi.cpu}`, esi.status ?? figures(esi)].filter(Boolean).join(", ");
  const status = (esi) => esi.status;
  return [
    expected.total > 0 && queue("expected", tr("To arrive", "Por llegar"), expected, status),
    held.total > 0 && queue("held", tr("To be admitted", "Sin admitir"), held, status),
    queue("ready", tr("Ready", "Listos"), ready, score),
    queue("running", tr("Running", "En ejecución"), running, onCpu),
    queue("blocked", tr("Blocked", "Bloqueados"), blocked, status),
    queue("ended", tr("Ended", "Finalizados"), ended, (esi) => esi.status + (esi.tokens ? tr(`, left ${tokenCount(esi.tokens)}`, `, dejó ${tokenCount(esi.tokens)}`) : "")),
  ];
}

const tokenCount = (n) => count(n, tr("token", "clave"), tr("tokens", "claves"));

function queue(state, title, list, detail) {
  const dense = list.total > MAX_CARDS;
  return h("div.queue", { key: state, class: dense ? `${state} dense` : state },
    h("h3", {}, title, h("span", {}, figure(list.total))),
    h("ol", {}, list.items.map((esi) => card(esi, state, detail(esi), dense)), more(list)),
  );
}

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

/** A script's name without its folders, where room is short. */
export const shortName = (name) => name.replace(/^[\w ./-]*\/(?=.)/, "");

export function killButton(esi, text) {
  const label = tr(`Kill ESI ${esi}`, `Matar ESI ${esi}`);
  return h("button.small", { key: esi, "data-command": `kill ${esi}`, "aria-label": label, title: label }, text);
}

export function tokens(list) {
  if (list.total === 0) return h("p.empty", {}, tr("No token is held.", "No hay claves tomadas."));
  const row = ({ key, holder, queue }) =>
    h("tr", { key },
      h("th", { scope: "row" }, key),
      h("td", {}, party("span.party.holder", holder)),
      h("td", {}, h("ol.waiters", {}, queue.items.map((waiter) => party("li.party", waiter)), more(queue))),
      h("td", {}, h("button.small", { "data-command": `unblock ${key}`, "aria-label": tr(`Unblock ${key}`, `Desbloquear ${key}`) }, tr("Unblock", "Desbloquear"))),
    );
  const headings = [tr("Key", "Clave"), tr("Holder", "Dueño"), tr("Queue, first to last", "Cola, del primero al último"), ""].map((text) => h("th", { scope: "col" }, text));
  return [
    h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, list.items.map(row))),
    more(list, "p"),
  ];
}

function party(selector, { name, seconds, parked }) {
  const note = parked ? tr("parked", "desde la consola") : seconds !== null && `${seconds} s`;
  return h(selector, { title: name }, h("span", {}, name), note && h("small", {}, note));
}
