// The deadlocks that pass through a nested lock command.

import { h, more, tr } from "./dom.js";

export function nestedCycles(list) {
  const wait = ({ waiter, under, key, holder }, at) => [
    at > 0 ? "; " : "", tr(`${waiter}, under `, `${waiter}, dentro de `), h("code", {}, under),
    tr(", waits for ", ", espera "), h("code", {}, key), tr(`, held by ${holder}`, `, tomada por ${holder}`),
  ];
  const unblock = ({ key }) => h("button.small", { key, "data-command": `unblock ${key}` }, tr(`Unblock ${key}`, `Desbloquear ${key}`));
  const cycle = (steps) =>
    h("div.cycle", { key: `under ${steps.items[0].under}` },
      h("p", {}, h("b", {}, "⚠ Deadlock: "), steps.items.map(wait), " ", more(steps, "span")),
      h("div.controls", {}, steps.items.map(unblock)),
    );
  return [list.items.map(cycle), more(list, "p")];
}
