// The table of jobs, which behaves like a small spreadsheet.

import { h, tr } from "../../web/assets/dom.js";
import { ask } from "./engine.js";
import { isWithin, message, placed, remover } from "./fields.js";
import { button, checkbox, input } from "./widgets.js";

/** @import { Column, Form, Job } from "./types.js" */
/** @import { Workspace } from "./workspace.js" */

export class JobTable {
  /** What the user has asked to see. A column that has a value is shown anyway. */
  #wanted = { bursts: 3, estimates: false, priority: false };
  #opened = 0;
  #root;
  #workspace;

  /** @param {HTMLElement} root @param {Workspace} workspace */
  constructor(root, workspace) {
    this.#root = root;
    this.#workspace = workspace;
  }

  /** @param {Form} form @param {boolean} byPriority */
  describe({ jobs }, byPriority) {
    const workspace = this.#workspace;
    if (this.#opened !== workspace.opened) this.#wanted = { bursts: 3, estimates: false, priority: false };
    this.#opened = workspace.opened;
    // A column stays once it is shown, or clearing its last cell would take it from under the cursor.
    const wanted = this.#wanted;
    wanted.bursts = Math.max(wanted.bursts, ...jobs.map((job) => job.bursts.length));
    wanted.estimates ||= jobs.some((job) => job.estimate || job.previous);
    wanted.priority ||= jobs.some((job) => job.priority);
    const headings = {
      name: tr("Job", "Trabajo"),
      arrival: tr("Arrival", "Llegada"),
      ...((byPriority || wanted.priority) && { priority: tr("Priority", "Prioridad") }),
      ...(wanted.estimates && { estimate: tr("Estimate", "Estimación"), previous: tr("Previous burst", "Ráfaga anterior") }),
    };
    const columns = /** @type {Column[]} */ (Object.keys(headings));
    const bursts = Array.from({ length: wanted.bursts }, (_, at) => (at % 2 ? tr("I/O", "E/S") : "CPU"));
    const labels = [...Object.values(headings), ...bursts.map((kind, at) => `${kind} ${(at >> 1) + 1}`)];
    const mistakes = workspace.mistakes.filter(({ field }) => isWithin(field, "jobs")).slice(0, 3);
    return [
      jobs.length > 0 && h("div.jobs", { key: "jobs" }, h("table", {},
        h("thead", {}, h("tr", {},
          Object.values(headings).map((heading) => h("th", { scope: "col" }, heading)),
          bursts.map((kind, at) => h("th", { scope: "col", class: at % 2 ? "io" : "cpu" }, kind)),
          h("td", {}))),
        h("tbody", {}, jobs.map((job, row) => this.#row(job, row, columns, labels))))),
      mistakes.map((mistake) => message(mistake, `${jobs[Number(mistake.field.split(".")[1])]?.name || "?"}: `)),
      h("div.controls", { key: "add" },
        button(tr("+ Job", "+ Trabajo"), () => this.#add(0), { class: "small" }),
        jobs.length > 0 && [
          button(tr("+ I/O and CPU", "+ E/S y CPU"), () => this.#widen(), { class: "small" }),
          checkbox(tr("Estimates", "Estimaciones"), wanted.estimates, (on) => this.#showEstimates(on)),
        ]),
      jobs.length > 0 && h("p.hint", { key: "hint" }, wanted.estimates
        ? tr("Estimate is for the job's first burst. If you fill in Previous burst, Estimate is what was predicted for that burst instead.", "La estimación es para la primera ráfaga del trabajo. Si completa Ráfaga anterior, es lo que se había estimado para esa ráfaga.")
        : tr("You can paste rows from a spreadsheet into any cell.", "Puede pegar filas de una planilla en cualquier celda.")),
    ];
  }

  /** @param {Job} job @param {number} row @param {Column[]} columns @param {string[]} labels */
  #row(job, row, columns, labels) {
    const workspace = this.#workspace;
    const cell = (/** @type {string} */ label, /** @type {number} */ column) => {
      const [name, burst] = [columns[column], column - columns.length];
      const change = (/** @type {string} */ value) => workspace.editForm(() => {
        if (name) job[name] = value;
        else job.bursts = Array.from({ length: Math.max(job.bursts.length, burst + 1) }, (_, at) => (at === burst ? value : (job.bursts[at] ?? "")));
      });
      return h("td", { key: name ?? burst }, input((name ? job[name] : job.bursts[burst]) ?? "", change, {
        ...placed(workspace, `jobs.${row}.${name ?? `bursts.${burst}`}`),
        class: name,
        "aria-label": tr(`${label}, row ${row + 1}`, `${label}, fila ${row + 1}`),
        inputmode: name !== "name" && name !== "priority" && "decimal",
        placeholder: (name === "arrival" || name === "priority" || (burst === 0 && job.bursts.some(Boolean))) && "0",
        props: {
          onkeydown: (/** @type {KeyboardEvent} */ event) => this.#move(event, row, column),
          onpaste: (/** @type {ClipboardEvent} */ event) => this.#paste(event, { row, column, columns }),
        },
      }));
    };
    const remove = tr(`Remove row ${row + 1}`, `Quitar la fila ${row + 1}`);
    return h("tr", placed(workspace, `jobs.${row}`), labels.map(cell),
      h("td", { key: "remove" }, remover(workspace, remove, ({ jobs }) => jobs.splice(row, 1))));
  }

  /** Adds a job with a name that is free, and moves to it. @param {number} column */
  #add(column) {
    this.#workspace.editForm(({ jobs }) => {
      const [, stem, number] = /^(.*?)(\d*)$/s.exec(jobs.at(-1)?.name ?? "") ?? [];
      const numbered = Array.from({ length: jobs.length + 1 }, (_, at) => `${number ? stem : "P"}${Number(number) + at + 1}`);
      const name = [...(number ? "" : "ABCDEFGHIJKLMNOPQRSTUVWXYZ"), ...numbered].find((it) => jobs.every((job) => job.name !== it));
      jobs.push({ name, arrival: jobs.at(-1)?.arrival ?? "0", bursts: ["1"] });
      this.#workspace.render();
      this.#focus(jobs.length - 1, column);
    });
  }

  #widen() {
    this.#wanted.bursts += 2 - ((this.#wanted.bursts + 1) % 2);
    this.#workspace.render();
  }

  /** Turning them off clears them, since a value that is out of sight must not count. @param {boolean} on */
  #showEstimates(on) {
    this.#wanted.estimates = on;
    if (on) return this.#workspace.render();
    this.#workspace.remember();
    this.#workspace.editForm(({ jobs }) => jobs.map((job) => Object.assign(job, { estimate: "", previous: "" })));
  }

  /** @param {KeyboardEvent} event @param {number} row @param {number} column */
  #move(event, row, column) {
    const down = { ArrowUp: -1, ArrowDown: 1, Enter: event.shiftKey ? -1 : 1 }[event.key];
    if (!down || event.isComposing) return;
    event.preventDefault();
    if (event.key === "Enter" && row + down === this.#workspace.form?.jobs.length) this.#add(column);
    else this.#focus(row + down, column);
  }

  /** @param {number} row @param {number} column */
  #focus(row, column) {
    const cell = this.#root.querySelectorAll(".jobs tbody tr")[row]?.querySelectorAll("input")[column];
    cell?.focus();
    cell?.select();
  }

  /** One word is pasted as usual. @param {ClipboardEvent} event @param {{row: number, column: number, columns: Column[]}} where */
  #paste(event, where) {
    const [text, workspace] = [event.clipboardData?.getData("text/plain") ?? "", this.#workspace];
    if (!/[\s;]|,.*,/.test(text.trim())) return;
    event.preventDefault();
    workspace.attempt(async () => {
      const jobs = await ask("paste", { ...where, text, jobs: workspace.form?.jobs });
      workspace.remember();
      workspace.editForm((form) => Object.assign(form, { jobs }));
    });
  }
}
