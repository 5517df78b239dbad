// The buttons that send a command about one ESI or token.

import { h, tr } from "./dom.js";

/** @import { Token } from "./snapshot.js" */
/** @typedef {(command: string, shown: {connection: number, token?: string}) => void} Send */

/** @param {number} esi @param {string} text */
export function killButton(esi, text) {
  const label = tr(`Kill ESI ${esi}`, `Matar ESI ${esi}`);
  return h("button.small", { key: esi, "data-command": `kill ${esi}`, "aria-label": label, title: label }, text);
}

/**
 * When the token changes hands this is another button, so a press that began on the old one is lost.
 * @param {Token} token @param {string} text
 */
export function unblockButton({ key, state }, text) {
  const label = tr(`Unblock ${key}`, `Desbloquear ${key}`);
  return h("button.small", { key: `${key} ${state}`, "data-command": `unblock ${key}`, "data-token": state, "aria-label": label }, text);
}

/**
 * Calls `pressed` for each press of such a button in `root`.
 * @param {HTMLElement} root
 * @param {(command: string, token: string | undefined) => void} pressed
 */
export function listenForCommands(root, pressed) {
  root.addEventListener("click", ({ target, detail: clicks }) => {
    const button = target instanceof Element && target.closest("button");
    // By the second click of a double click, the button under the pointer may be for someone else.
    if (button && button.dataset.command && clicks <= 1) pressed(button.dataset.command, button.dataset.token);
  });
}

/**
 * Runs `redraw`. If that replaces the button with the focus, the focus goes to the same button in
 * its new place, or else to its section.
 * @param {HTMLElement} root
 * @param {() => void} redraw
 */
export function keepingFocus(root, redraw) {
  const focused = document.activeElement;
  const section = root.contains(focused) && focused?.closest("section");
  redraw();
  if (!section || !(focused instanceof HTMLElement) || document.activeElement === focused) return;
  const { command, token } = focused.dataset;
  const same = [...section.querySelectorAll("button")].find(({ dataset }) => command && dataset.command === command && dataset.token === token);
  (same ?? section).focus({ preventScroll: true });
}
