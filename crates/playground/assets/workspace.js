// The exercise that is open, and the loop that keeps the page in step with it.

import { ask } from "./engine.js";
import { Address } from "./link.js";

/** @import { Place } from "./link.js" */
/** @import { Catalog, Form, Mistake } from "./types.js" */

/** What an algorithm that needs a quantum gets, if the exercise has none. */
const FIRST_QUANTUM = "2";

export class Workspace {
  view = "";
  title = "";
  /** @type {string | null} Set while the scenario is this example, unchanged. */
  example = null;
  /** The scenario file. */
  text = "";
  /** @type {Form | null} The same as fields, unless the file cannot be shown so. */
  form = null;
  /** @type {Mistake[]} */
  mistakes = [];
  /** @type {Mistake[]} */
  warnings = [];
  /** Counts the exercises that have been opened, so that a view can tell one from an edit. */
  opened = 0;
  /** Why the last thing that was asked for failed. */
  failure = "";
  isBusy = false;
  /** @type {string[] | null} The algorithms to compare, once the user or a link has chosen them. */
  chosen = null;

  address = new Address();
  /** @type {"form" | "text" | null} Which was changed since the engine last saw them. */
  #changed = null;
  /** @type {"form" | "text"} */
  #lastChanged = "text";
  /** The text for the address. A form with mistakes may be written as a different exercise, so its text is never put here. */
  #goodText = "";
  #isStale = false;
  #isNew = false;
  #page;

  /**
   * @param {Catalog} catalog
   * @param {{load(text: string): Promise<void>, render(): void}} page
   */
  constructor(catalog, page) {
    this.catalog = catalog;
    this.#page = page;
  }

  /** @returns {Place} */
  get place() {
    const { view, title, example } = this;
    return { view, title, example, text: this.#goodText, compared: view === "compare" && this.chosen ? this.compared : null };
  }

  /** The algorithms to compare. Until some are chosen, they are the classic ones and the exercise's own. */
  get compared() {
    const wanted = this.chosen ?? [...this.catalog.classic, this.form?.planner.algorithm];
    return this.catalog.algorithms.map(({ name }) => name).filter((name) => wanted.includes(name));
  }

  /** Opens another exercise. @param {string} title @param {string} text @param {string | null} example */
  open(title, text, example = null) {
    this.#isNew ||= title !== this.title;
    this.title = title;
    this.chosen = null;
    this.setText(text);
    this.example = example;
  }

  /** @param {string} name */
  async openExample(name) {
    this.open(name, await ask("example", { name }), name);
  }

  /** Adds an entry to the browser's history, so that Back returns to the one before. */
  remember() {
    this.address.push(this.place);
  }

  /** @param {string} text */
  setText(text) {
    this.text = this.#goodText = text;
    this.#change("text");
  }

  /** @param {(form: Form) => unknown} change */
  editForm(change) {
    if (!this.form) return;
    change(this.form);
    this.#change("form");
  }

  /** @param {string} name */
  algorithm(name) {
    return this.catalog.algorithms.find((algorithm) => algorithm.name === name);
  }

  /** Adds an algorithm to those chosen for comparing, and gives it a quantum if it needs one. @param {string} name */
  useAlgorithm(name) {
    this.chosen?.push(name);
    if (this.algorithm(name)?.needs_quantum && !this.form?.planner.quantum?.trim()) {
      this.editForm(({ planner }) => Object.assign(planner, { quantum: FIRST_QUANTUM }));
    }
  }

  async changeLanguage() {
    this.catalog = await ask("catalog");
    this.#changed = this.#lastChanged;
    this.refresh();
  }

  /** Runs an action of the user's, and shows its error if it fails. @param {() => unknown} action */
  async attempt(action) {
    this.failure = "";
    try {
      await action();
    } catch (error) {
      this.failure = causeOf(error);
    }
    this.render();
  }

  render() {
    this.#page.render();
  }

  /** Brings the page up to date. Changes that come meanwhile are taken together, in one more turn. */
  async refresh() {
    this.#isStale = true;
    this.failure = "";
    if (this.isBusy) return;
    this.isBusy = true;
    while (this.#isStale) {
      this.#isStale = false;
      this.render();
      try {
        await this.#check();
        if (!this.#changed && this.mistakes.length === 0) {
          this.address.replace(this.place);
          await this.#page.load(this.text);
        }
      } catch (error) {
        if (!this.#isStale) this.failure = causeOf(error);
      }
    }
    this.isBusy = false;
    this.render();
  }

  /** @param {"form" | "text"} which */
  #change(which) {
    this.example = null;
    this.#changed = this.#lastChanged = which;
    // Later, so that the caller can finish its own changes first.
    queueMicrotask(() => this.refresh());
  }

  /** Has the engine write the form as a file, or read the file as a form. */
  async #check() {
    const changed = this.#changed;
    if (!changed) return;
    this.#changed = null;
    const edited = await (changed === "form" ? ask("write", { form: this.form }) : ask("read", { text: this.text }));
    if (this.#changed) return;
    if (changed === "form") this.text = edited.text;
    else this.form = edited.form;
    if (edited.mistakes.length === 0) this.#goodText = this.text;
    if (this.#isNew) this.opened++;
    this.#isNew = false;
    this.mistakes = edited.mistakes;
    this.warnings = edited.warnings;
  }
}

/** @param {unknown} error */
export const causeOf = (error) => (error instanceof Error ? error.message : String(error));
