// An empty Gantt chart to fill in: a row for each job, and a column for each unit of time.

import { h, tr } from "../../web/assets/dom.js";

export class AnswerGrid {
  /** @type {(string | undefined)[]} Who runs in each unit. */
  #units = [];
  /** The one cell that Tab stops at. */
  #cursor = { row: 0, unit: 0 };
  /** @type {{row: number, unit: number, fills: boolean} | null} Set while the mouse is dragged. */
  #drag = null;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  clear() {
    this.#units = [];
    this.#cursor = { row: 0, unit: 0 };
  }

  /** The chart as `redistinto check` takes it. @param {string[]} names @param {number} units */
  answer(names, units) {
    /** @type {{name: string, from: number, to: number}[]} */
    const turns = [];
    this.#units.slice(0, units).forEach((name, unit) => {
      const last = turns.at(-1);
      if (last && last.name === name && last.to === unit) last.to++;
      else if (name && names.includes(name)) turns.push({ name, from: unit, to: unit + 1 });
    });
    return turns.map(({ name, from, to }) => `${name} ${from}-${to}`).join(" ");
  }

  /** @param {string[]} names @param {number} units @param {number | null} wrong The unit to point out. */
  describe(names, units, wrong) {
    const times = Array.from({ length: units }, (_, unit) => unit);
    const cursor = { row: Math.min(this.#cursor.row, names.length - 1), unit: Math.min(this.#cursor.unit, units - 1) };
    const cell = (/** @type {number} */ row, /** @type {number} */ unit) => {
      const name = names[row];
      return h("td", { class: unit === wrong && "wrong" }, h("button", {
        type: "button",
        "aria-label": tr(`${name} from ${unit} to ${unit + 1}`, `${name} de ${unit} a ${unit + 1}`),
        "aria-pressed": String(this.#units[unit] === name),
        tabindex: row === cursor.row && unit === cursor.unit ? 0 : -1,
        props: this.#handlers(names, row, unit),
      }));
    };
    return h("div.answer-grid", { key: "grid", vars: { units } }, h("table", {},
      h("thead", {}, h("tr", {}, h("td", {}), times.map((unit) => h("th", { scope: "col", class: unit === wrong && "wrong" }, h("span", {}, unit))))),
      h("tbody", {}, names.map((name, row) => h("tr", {}, h("th", { scope: "row", title: name }, name), times.map((unit) => cell(row, unit)))))));
  }

  /** @param {string[]} names @param {number} row @param {number} unit */
  #handlers(names, row, unit) {
    const name = names[row];
    const paint = (/** @type {number} */ from, /** @type {boolean} */ fills) => {
      for (let at = Math.min(from, unit); at <= Math.max(from, unit); at++) {
        if (fills) this.#units[at] = name;
        else if (this.#units[at] === name) this.#units[at] = undefined;
      }
      this.#cursor = { row, unit };
      this.#changed();
    };
    return {
      // A mouse paints as it is dragged. A finger scrolls instead, so like a key it acts on a click.
      onpointerdown: (/** @type {PointerEvent} */ event) => {
        this.#drag = event.pointerType === "mouse" && event.button === 0 ? { row, unit, fills: this.#units[unit] !== name } : null;
        if (this.#drag) paint(unit, this.#drag.fills);
      },
      onpointerenter: (/** @type {PointerEvent} */ event) => {
        if (event.buttons !== 1) this.#drag = null;
        else if (this.#drag?.row === row) paint(this.#drag.unit, this.#drag.fills);
      },
      onclick: (/** @type {MouseEvent} */ event) => {
        if (!this.#drag || event.detail === 0) paint(unit, this.#units[unit] !== name);
      },
      onkeydown: (/** @type {KeyboardEvent} */ event) => {
        const [down, right] = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key] ?? [0, 0];
        const body = /** @type {HTMLElement} */ (event.target).closest("tbody");
        const next = body?.rows[row + down]?.querySelectorAll("button")[unit + right];
        if (!next || next === event.target) return;
        event.preventDefault();
        body?.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
        this.#cursor = { row: row + down, unit: unit + right };
        next.tabIndex = 0;
        next.focus();
      },
    };
  }
}
