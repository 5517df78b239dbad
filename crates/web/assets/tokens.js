// The coordinator's token table.

import { unblockButton } from "./buttons.js";
import { h, more, tr } from "./dom.js";

/** @import { Listed, Party, Token } from "./snapshot.js" */

/** @param {Listed<Token>} list */
export function tokens(list) {
  if (list.total === 0) return h("p.empty", {}, tr("No token is held.", "No hay claves tomadas."));
  return [h("ul", {}, list.items.map(token)), more(list, "p")];
}

/** @param {Token} held */
function token(held) {
  const { key, holder, queue } = held;
  return h("li.held-token", { key },
    h("code", {}, key),
    h("div.parties", {},
      h("span.role", {}, tr("held by", "tomada por")),
      party("span.party.holder", holder),
      queue.total > 0 && [
        h("span.role", {}, tr("queue", "cola")),
        h("ol.waiters", {}, queue.items.map((waiter) => party("li.party", waiter)), more(queue)),
      ],
    ),
    unblockButton(held, tr("Unblock", "Desbloquear")),
  );
}

/** @param {string} selector @param {Party} who */
function party(selector, { name, seconds, parked }) {
  const note = parked ? tr("parked", "desde la consola") : seconds !== null && `${seconds} s`;
  return h(selector, {}, h("span", {}, name), note && h("small", {}, note));
}
