// A console: a prompt with a history, and the replies so far.

import { draw, h, tr } from "../../web/assets/dom.js";
import { button, input } from "./widgets.js";

const MOST_REPLIES = 50;

export class Console {
  /** @type {{line: string, reply: string, isRefused: boolean}[]} */
  #replies = [];
  #typed = "";
  /** How far back in the history the arrow keys have gone. */
  #back = 0;
  #root;
  #run;

  /** @param {HTMLElement} root @param {(line: string) => unknown} run */
  constructor(root, run) {
    this.#root = root;
    this.#run = run;
  }

  /** @param {string} line @param {string} reply */
  print(line, reply, isRefused = false) {
    this.#replies = [...this.#replies, { line, reply, isRefused }].slice(-MOST_REPLIES);
    // A line that was refused stays, to be mended.
    if (!isRefused && line === this.#typed) this.#type("", 0);
    this.render();
    const log = this.#root.querySelector(".replies");
    const newest = log?.lastElementChild;
    if (newest instanceof HTMLElement) log?.scrollTo(0, newest.offsetTop);
  }

  clear() {
    this.#replies = [];
    this.render();
  }

  render() {
    const onkeydown = (/** @type {KeyboardEvent} */ event) => this.#press(event);
    const examples = tr("help, why, ps, kill 2, job E 3…", "ayuda, why, ps, kill 2, job E 3…");
    draw(this.#root,
      h("div.replies", { role: "log", tabindex: this.#replies.length > 0 && 0 }, this.#replies.map(({ line, reply, isRefused }) =>
        h("pre", { class: isRefused && "refused" }, h("b", {}, `> ${line}\n`), reply))),
      h("div.controls", {},
        h("label", {}, h("b", {}, tr("Console", "Consola")),
          input(this.#typed, (typed) => this.#type(typed, 0), { placeholder: examples, enterkeyhint: "send", props: { onkeydown } })),
        button(tr("Clear", "Borrar"), () => this.clear(), { class: "small", hidden: this.#replies.length === 0 })));
  }

  /** @param {string} typed @param {number} back */
  #type(typed, back) {
    this.#typed = typed;
    this.#back = back;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const back = this.#back + ({ ArrowUp: 1, ArrowDown: -1 }[event.key] ?? 0);
    if (event.key === "Enter" && this.#typed.trim()) this.#run(this.#typed);
    else if (back !== this.#back && back >= 0 && back <= this.#replies.length) {
      event.preventDefault();
      this.#type(back === 0 ? "" : (this.#replies.at(-back)?.line ?? ""), back);
      this.render();
    }
  }
}
