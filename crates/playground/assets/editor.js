// The exercise as a form: its algorithm and jobs, and below them all else that a scenario can have.

import { draw, h, tr, withCode } from "../../web/assets/dom.js";
import { code, isWithin, messageAt, placed, remover, settingField, settingFields } from "./fields.js";
import { JobTable } from "./job-table.js";
import { button, fieldOf, input, labelled, select } from "./widgets.js";

/** @import { Child } from "../../web/assets/dom.js" */
/** @import { Form, Mistake } from "./types.js" */
/** @import { Workspace } from "./workspace.js" */

/** The most characters of a statement that are shown above the form. */
const MOST_STATEMENT = 10_000;
const NEW_SCRIPT = "GET key\nSET key a value\nSTORE key\n";

/** @param {HTMLElement} root @param {Workspace} workspace */
export function mountEditor(root, workspace) {
  const table = new JobTable(root, workspace);
  /** @type {Map<string, boolean>} The folds that were opened or closed for this exercise. */
  const folds = new Map();
  let opened = 0;

  /**
   * A part that opens. It does so by itself when it comes into use, or has a mistake.
   * @param {string} name @param {string} title @param {(field: string) => boolean} owns @param {() => Child} body
   */
  function fold(name, title, owns, body, isInUse = false) {
    if ((isInUse && !folds.has(name)) || workspace.mistakes.some(({ field }) => owns(field))) folds.set(name, true);
    const open = folds.get(name) ?? false;
    const onclick = (/** @type {Event} */ event) => {
      event.preventDefault();
      folds.set(name, !open);
      render();
    };
    return h("details", { key: name, open }, h("summary", { props: { onclick } }, title), open && h("div.fold", {}, body()));
  }

  function heading() {
    const { catalog, example, title, form } = workspace;
    const choices = catalog.examples.map((it) => [it.name, it.title]);
    // An example keeps its hint when it is changed, or the table would move from under the cursor.
    const origin = catalog.examples.find(({ name }) => name === title);
    const ownTitle = origin ? tr(`${origin.title} (changed)`, `${origin.title} (modificado)`) : title || tr("Your own exercise", "Su propio ejercicio");
    const own = example ? [] : [["", ownTitle]];
    const pick = (/** @type {string} */ name) => workspace.attempt(async () => {
      await workspace.openExample(name);
      workspace.remember();
    });
    // In practice, a hint would give the answer away.
    const about = form?.notes || (workspace.view !== "practice" && origin?.hint);
    return [
      labelled(tr("Exercise", "Ejercicio"), select(example ?? "", [...own, ...choices], pick)),
      about ? h("p.about", { key: "about" }, withCode(about.slice(0, MOST_STATEMENT))) : null,
    ];
  }

  /** @param {Form} form */
  function fields(form) {
    const { catalog, view, compared } = workspace;
    const usual = catalog.planner.find(({ name }) => name === "algorithm")?.default ?? "";
    const inUse = [form.planner.algorithm || usual, ...(view === "compare" ? compared : [])].map((name) => workspace.algorithm(name));
    const main = [
      "algorithm",
      ...(inUse.some((it) => it?.takes_quantum) ? ["quantum"] : []),
      ...(inUse.some((it) => it?.boosts) ? ["boost"] : []),
    ];
    const isMain = (/** @type {string} */ field) => main.some((name) => field === `planner.${name}`);
    const changed = Object.keys(form.planner).filter((name) => form.planner[name] && !["algorithm", "quantum", "boost"].includes(name));
    const stores = form.instances.length > 0 || Object.keys(form.coordinator).length > 0;
    return [
      h("div.settings.main", { key: "main" }, catalog.planner.filter(({ name }) => main.includes(name)).map((setting) =>
        settingField(workspace, "planner", form.planner, setting, (value) => setting.name === "algorithm" && workspace.useAlgorithm(value)))),
      inUse.some((it) => it?.has_levels) && h("p.hint", { key: "levels" }, tr("Give a quantum for each level, as in 2,4,8.", "Indique un quantum por nivel, como 2,4,8.")),
      main.includes("quantum") && /^\s*\d+,\d+\s*$/.test(form.planner.quantum ?? "") &&
        h("p.hint", { key: "comma" }, tr("In a quantum, a comma separates levels. Write a decimal with a point, as in 2.5.", "En el quantum, la coma separa niveles. Escriba los decimales con punto, como 2.5.")),
      table.describe(form, inUse.some((it) => it?.by_priority)),
      fold("settings", tr("More settings", "Más opciones"), (field) => isWithin(field, "planner") && !isMain(field),
        () => more(form, main), changed.length > 0 && form.scripts.length === 0),
      fold("scripts", tr("Scripts and steps", "Scripts y pasos"), (field) => isWithin(field, "scripts") || field === "steps",
        () => scripts(form), form.scripts.length > 0 || form.steps !== ""),
      fold("storage", tr("Instances and memory", "Instancias y memoria"), (field) => isWithin(field, "coordinator") || isWithin(field, "instances"),
        () => storage(form), stores),
      fold("notes", tr("Title and statement", "Título y enunciado"), () => false, () => statement(form)),
    ];
  }

  /** @param {Form} form @param {string[]} elsewhere */
  const more = (form, elsewhere) => [
    settingFields(workspace, "planner", form.planner, workspace.catalog.planner, elsewhere),
    form.jobs.length > 0 && h("p.hint", {}, tr("Until you give an estimate, the scheduler knows the length of each job's bursts.", "Mientras no indique una estimación, el planificador conoce la duración de las ráfagas de cada trabajo.")),
  ];

  /** @param {Form} form */
  function scripts(form) {
    const add = () => workspace.editForm(() => {
      const name = freeName("script", form.scripts.map((it) => it.name));
      form.scripts.push({ name, text: NEW_SCRIPT });
      form.steps = `${form.steps.trimEnd()}\nstart ${name}`.trimStart();
    });
    const setter = (/** @type {object} */ object, /** @type {string} */ name) => (/** @type {string} */ value) =>
      workspace.editForm(() => Object.assign(object, { [name]: value }));
    return [
      h("p.hint", {}, withCode(tr("Steps are taken in order: `start SCRIPT`, `step 3`, `kill 2`, or any other command of the console.", "Los pasos se dan en orden: `start SCRIPT`, `step 3`, `kill 2`, o cualquier otro comando de la consola."))),
      code(workspace, "steps", tr("Steps", "Pasos"), form.steps, setter(form, "steps")),
      form.scripts.map((script, at) => h("div.item", { key: at },
        h("div.controls", {},
          labelled("Script", input(script.name, setter(script, "name"), placed(workspace, `scripts.${at}.name`))),
          remover(workspace, removeLabel(script.name), () => form.scripts.splice(at, 1))),
        messageAt(workspace, `scripts.${at}.name`),
        code(workspace, `scripts.${at}.text`, tr(`Statements of ${script.name}`, `Sentencias de ${script.name}`), script.text, setter(script, "text")))),
      h("div.controls", { key: "add" }, button("+ Script", add, { class: "small" })),
    ];
  }

  /** @param {Form} form */
  function storage({ coordinator, instances }) {
    const { catalog } = workspace;
    const usual = catalog.instance.find(({ name }) => name === "name")?.default ?? "";
    // A scenario that lists no instance has one all the same.
    if (instances.length === 0) instances.push({});
    const add = () => workspace.editForm(() => instances.push({ name: freeName("Inst", instances.map(({ name }) => name || usual)) }));
    return [
      settingFields(workspace, "coordinator", coordinator, catalog.coordinator),
      instances.map((instance, at) => h("div.item.controls", { key: at },
        settingFields(workspace, `instances.${at}`, instance, catalog.instance),
        instances.length > 1 && remover(workspace, removeLabel(instance.name || usual), () => instances.splice(at, 1)))),
      h("div.controls", { key: "add" }, button(tr("+ Instance", "+ Instancia"), add, { class: "small" })),
    ];
  }

  /** @param {Form} form */
  function statement(form) {
    const oninput = (/** @type {Event} */ event) => workspace.editForm(() => Object.assign(form, { notes: fieldOf(event).value }));
    return [
      labelled(tr("Title", "Título"), input(workspace.title, (title) => workspace.editForm(() => Object.assign(workspace, { title })), { maxlength: 80 })),
      labelled(tr("Statement", "Enunciado"), h("textarea", { rows: 4, props: { value: form.notes, oninput } })),
    ];
  }

  function render() {
    if (opened !== workspace.opened) folds.clear();
    opened = workspace.opened;
    const { form, text } = workspace;
    const file = tr("The scenario file", "El archivo del escenario");
    draw(root, heading(), form && fields(form),
      fold("file", file, (field) => field === "file", () => code(workspace, "file", file, text, (typed) => workspace.setText(typed)), !form && !workspace.isBusy));
  }

  /** Moves the cursor to a mistake. @param {Mistake} mistake */
  function reveal({ field, line }) {
    const all = [...root.querySelectorAll("input, select, textarea")].map((it) => /** @type {HTMLInputElement} */ (it));
    const found = all.find((it) => isWithin(it.dataset.field ?? "", field));
    found?.focus();
    if (!found || !line) return;
    const upTo = (/** @type {number} */ lines) => found.value.split("\n", lines).reduce((length, it) => length + it.length + 1, 0);
    found.setSelectionRange(upTo(line - 1), upTo(line) - 1);
  }

  return { render, reveal };
}

/** @param {string} name */
const removeLabel = (name) => tr(`Remove ${name}`, `Quitar ${name}`);

/** @param {string} stem @param {string[]} taken */
function freeName(stem, taken) {
  let number = 1;
  while (taken.includes(`${stem}${number}`)) number++;
  return `${stem}${number}`;
}
