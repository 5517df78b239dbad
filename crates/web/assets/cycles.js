// Each deadlock in words, with the buttons that end it.

import { killButton, unblockButton } from "./buttons.js";
import { clip, h, more, tr } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @import { Listed, Snapshot, Token } from "./snapshot.js" */

/**
 * @template T
 * @param {string | number} key @param {Listed<T>} waits @param {(wait: T) => Child} words @param {(wait: T) => Child} button
 */
const cycle = (key, waits, words, button) =>
  h("div.cycle", { key },
    h("p", {}, h("b", {}, "⚠ Deadlock: "), waits.items.map((wait, at) => [at > 0 ? "; " : "", words(wait)]), " ", more(waits, "span")),
    h("div.controls", {}, waits.items.map(button)),
  );

/** Those among ESIs. @param {Snapshot["cycles"]} list */
export const cycles = (list) => [
  list.items.map((waits) =>
    cycle(waits.items[0].esi, waits,
      ({ esi, key, holder }) => [tr(`ESI ${esi} waits for `, `ESI ${esi} espera `), h("code", {}, key), tr(`, held by ESI ${holder}`, `, tomada por ESI ${holder}`)],
      ({ esi }) => killButton(esi, tr(`Kill ESI ${esi}`, `Matar ESI ${esi}`)))),
  more(list, "p"),
];

/** Those that pass through a nested lock command. @param {Snapshot["nested"]} list @param {Token[]} tokens */
export function nestedCycles(list, tokens) {
  const unblock = (/** @type {Token} */ token) => unblockButton(token, tr(`Unblock ${clip(token.key, 40)}`, `Desbloquear ${clip(token.key, 40)}`));
  return [
    list.items.map((waits) =>
      cycle(`under ${waits.items[0].under}`, waits,
        ({ waiter, under, key, holder }) => [
          tr(`${waiter}, under `, `${waiter}, dentro de `), h("code", {}, under),
          tr(", waits for ", ", espera "), h("code", {}, key), tr(`, held by ${holder}`, `, tomada por ${holder}`),
        ],
        ({ key }) => tokens.filter((token) => token.key === key).map(unblock))),
    more(list, "p"),
  ];
}
