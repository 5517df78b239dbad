// Small elements that several parts of the page use.

import { h, withCode } from "../../web/assets/dom.js";

/** @import { Child, Options } from "../../web/assets/dom.js" */

/** @param {Child} label @param {(event: MouseEvent) => unknown} onclick @param {Options} options */
export const button = (label, onclick, options = {}) => h("button", { type: "button", ...options, props: { onclick } }, label);

/** The field that an event came from. @param {Event} event */
export const fieldOf = (event) => /** @type {HTMLInputElement} */ (event.target);

/** What keeps a phone from correcting a name or a command. */
export const VERBATIM = { autocomplete: "off", autocapitalize: "off", autocorrect: "off", spellcheck: "false" };

/** @param {string} value @param {(value: string) => unknown} change @param {Options} options */
export const input = (value, change, { props, ...options } = {}) =>
  h("input", { ...VERBATIM, ...options, props: { ...props, value, oninput: (/** @type {Event} */ event) => change(fieldOf(event).value) } });

/** @param {string} value @param {string[][]} choices Each value with its words. @param {(value: string) => unknown} change @param {Options} options */
export const select = (value, choices, change, options = {}) =>
  h("select", { ...options, props: { value, onchange: (/** @type {Event} */ event) => change(fieldOf(event).value) } },
    choices.map(([choice, words]) => h("option", { key: choice, value: choice }, words)));

/** @param {Child} label @param {boolean} checked @param {(checked: boolean) => unknown} change */
export const checkbox = (label, checked, change) =>
  h("label.check", {}, h("input", { type: "checkbox", props: { checked, onchange: (/** @type {Event} */ event) => change(fieldOf(event).checked) } }), label);

/** @param {string} label @param {...Child} field */
export const labelled = (label, ...field) => h("label.field", {}, h("span", {}, label), field);

/** One of the engine's messages as a sentence. What it has between backquotes is shown as code. @param {string} text */
export function sentence(text) {
  const whole = text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");
  return h("span", {}, withCode(whole));
}

/** An element for a view to draw in. @param {string} tag @param {string} className */
export const element = (tag, className) => Object.assign(document.createElement(tag), { className });
