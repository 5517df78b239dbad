// The editor's fields, each with its mistake shown at its place.

import { h, tr } from "../../web/assets/dom.js";
import { button, fieldOf, input, labelled, select, sentence, VERBATIM } from "./widgets.js";

/** @import { Options } from "../../web/assets/dom.js" */
/** @import { Form, Mistake, Setting, Settings } from "./types.js" */
/** @import { Workspace } from "./workspace.js" */

/** A browser would freeze while it laid out a much longer field. */
const MOST_LINES = 10_000;

/** Whether `field` is the one at `path`, or a part of it. @param {string} field @param {string} path */
export const isWithin = (field, path) => `${field}.`.startsWith(`${path}.`);

/** @param {Workspace} workspace @param {string} path */
const problemAt = ({ mistakes, warnings }, path) => [...mistakes, ...warnings].find(({ field }) => field === path);

/** The attributes that name a field, and tie it to its mistake. @param {Workspace} workspace @param {string} path @returns {Options} */
export function placed(workspace, path) {
  const isWrong = Boolean(problemAt(workspace, path));
  return { "data-field": path, "aria-invalid": isWrong && "true", "aria-describedby": isWrong && `about-${path}` };
}

/** @param {Mistake | undefined} mistake @param {string} prefix */
export function message(mistake, prefix = "") {
  if (!mistake) return null;
  const where = mistake.line ? tr(`Line ${mistake.line}: `, `Línea ${mistake.line}: `) : prefix;
  return h("p.mistake", { key: mistake.field, id: `about-${mistake.field}` }, h("b", {}, where), sentence(mistake.message));
}

/** @param {Workspace} workspace @param {string} path */
export const messageAt = (workspace, path) => message(problemAt(workspace, path));

/** A button that removes a part of the form. Back undoes it. @param {Workspace} workspace @param {string} label @param {(form: Form) => unknown} remove */
export function remover(workspace, label, remove) {
  const onclick = (/** @type {MouseEvent} */ { detail: clicks }) => {
    // By the second click of a double click, the next item's button is under the pointer.
    if (clicks > 1) return;
    workspace.remember();
    workspace.editForm(remove);
  };
  return button("✕", onclick, { class: "remove", "aria-label": label, title: label });
}

/**
 * A field of several numbered lines.
 * @param {Workspace} workspace @param {string} path @param {string} label @param {string} value @param {(value: string) => unknown} change
 */
export function code(workspace, path, label, value, change, placeholder = "") {
  const lines = Math.max(3, value.split("\n").length);
  const oninput = (/** @type {Event} */ event) => change(fieldOf(event).value);
  if (lines > MOST_LINES) {
    const note = tr(`Over ${MOST_LINES} lines are too many to edit here. Save the scenario, and edit that file.`, `Más de ${MOST_LINES} líneas son demasiadas para editarlas aquí. Guarde el escenario, y edite ese archivo.`);
    return [h("p.hint", {}, note), messageAt(workspace, path)];
  }
  return [
    h("div.code", { key: path, vars: { wrong: problemAt(workspace, path)?.line ?? -9 } },
      h("pre", { "aria-hidden": "true" }, Array.from({ length: lines }, (_, at) => at + 1).join("\n")),
      h("textarea", { ...VERBATIM, ...placed(workspace, path), "aria-label": label, rows: lines, wrap: "off", placeholder, props: { value, oninput } })),
    messageAt(workspace, path),
  ];
}

/**
 * @param {Workspace} workspace @param {string} section @param {Settings} values @param {Setting} setting
 * @param {(value: string) => unknown} [then] Called after a change.
 */
export function settingField(workspace, section, values, { name, label, choices, default: usual }, then) {
  const [path, value] = [`${section}.${name}`, values[name] ?? ""];
  const change = (/** @type {string} */ typed) => {
    workspace.editForm(() => Object.assign(values, { [name]: typed }));
    then?.(typed);
  };
  const chosen = choices.find(([choice]) => choice.toLowerCase() === (value || usual).toLowerCase());
  const field = choices.length === 0
    ? input(value, change, { ...placed(workspace, path), placeholder: usual })
    : select(chosen?.[0] ?? value, chosen ? choices : [...choices, [value, value]], change, placed(workspace, path));
  return [h("div.setting", { key: name, "data-setting": name }, labelled(label, field)), messageAt(workspace, path)];
}

/**
 * A section's fields, and one for each setting that the engine does not know, so that it can be cleared.
 * @param {Workspace} workspace @param {string} section @param {Settings} values @param {Setting[]} known @param {string[]} elsewhere
 */
export function settingFields(workspace, section, values, known, elsewhere = []) {
  const unknown = Object.keys(values).filter((name) => !known.some((setting) => setting.name === name));
  const all = [...known, ...unknown.map((name) => ({ name, label: name, default: "", choices: [] }))];
  const shown = all.filter(({ name }) => !elsewhere.includes(name));
  return h("div.settings", { key: section }, shown.map((setting) => settingField(workspace, section, values, setting)), messageAt(workspace, section));
}
