// The deadlocks that pass through a nested lock command.

import { h, more } from "./dom.js";

export function nestedCycles(list) {
  const wait = ({ waiter, under, key, holder }, at) => [
    at > 0 ? "; " : "", `${waiter}, under `, h("code", {}, under), ", waits for ", h("code", {}, key), `, held by ${holder}`,
  ];
  const unblock = ({ key }) => h("button.small", { key, "data-command": `unblock ${key}` }, `Unblock ${key}`);
  const cycle = (steps) =>
    h("div.cycle", { key: `under ${steps.items[0].under}` },
      h("p", {}, h("b", {}, "⚠ Deadlock: "), steps.items.map(wait), " ", more(steps, "span")),
      h("div.controls", {}, steps.items.map(unblock)),
    );
  return [list.items.map(cycle), more(list, "p")];
}
