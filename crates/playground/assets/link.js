// The page's address holds the whole exercise, after the `#`, which a browser sends to no server.

import { tr } from "../../web/assets/dom.js";

/**
 * @typedef {object} Place What a link holds.
 * @property {string} view
 * @property {string} title
 * @property {string | null} example Set while the scenario is this example, unchanged.
 * @property {string | null} text
 * @property {string[] | null} compared
 */

/** The largest scenario that the engine reads. */
export const MOST_BYTES = 2 << 20;
/** Browsers limit how often an address may change. */
const DELAY_MS = 400;

const damaged = () => tr("this link is damaged or cut short; ask for it again", "este enlace está dañado o incompleto; pídalo de nuevo");

/** @param {Place} place */
export async function linkTo({ view, title, example, text, compared }) {
  // The title is first and the exercise last, so that a link is seen to be cut wherever that happens.
  const fields = new URLSearchParams(example ? { example, view } : { title, view });
  if (compared) fields.set("algorithms", compared.join(" "));
  if (!example) fields.set("exercise", await pack(text ?? ""));
  return `${location.href.split("#")[0]}#${fields}`;
}

/** Where the address leads. Rejects if its exercise is damaged. @returns {Promise<Place>} */
export async function currentPlace() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const exercise = fields.get("exercise");
  const onlyNamesTab = [...fields.keys()].every((name) => name === "view" || name === "algorithms");
  if (exercise === null && !fields.has("example") && !onlyNamesTab) throw new Error(damaged());
  return {
    view: fields.get("view") ?? "",
    title: fields.get("title")?.slice(0, 80) ?? "",
    example: fields.get("example"),
    text: exercise === null ? null : await unpack(exercise),
    compared: fields.get("algorithms")?.split(" ") ?? null,
  };
}

/** @param {string} text */
async function pack(text) {
  const stream = new Blob([text]).stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** @param {string} packed */
async function unpack(packed) {
  let size = 0;
  const limit = new TransformStream({
    transform(chunk, next) {
      size += chunk.length;
      if (size > MOST_BYTES) throw new RangeError();
      next.enqueue(chunk);
    },
  });
  try {
    const bytes = Uint8Array.from(atob(packed.replaceAll("-", "+").replaceAll("_", "/")), (it) => it.charCodeAt(0));
    const reader = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit).pipeThrough(new TextDecoderStream()).getReader();
    let text = "";
    for (let part = await reader.read(); !part.done; part = await reader.read()) text += part.value;
    return text;
  } catch {
    throw new Error(size > MOST_BYTES
      ? tr("the exercise in this link is over the limit of 2 MiB", "el ejercicio de este enlace supera el límite de 2 MiB")
      : damaged());
  }
}

/** Keeps the address up to date, so that a reload loses nothing and Back undoes a move. */
export class Address {
  /** @type {Place | null} */
  #unwritten = null;
  #timer = 0;
  #writes = Promise.resolve();

  /** @param {Place} place */
  replace(place) {
    this.forget();
    this.#unwritten = place;
    this.#timer = setTimeout(() => this.#flush(), DELAY_MS);
  }

  /** @param {Place} place */
  push(place) {
    this.#flush();
    this.#writes = this.#writes.then(async () => history.pushState(null, "", await linkTo(place)));
  }

  /** Drops a change that is not written yet. */
  forget() {
    clearTimeout(this.#timer);
    this.#unwritten = null;
  }

  #flush() {
    const place = this.#unwritten;
    this.forget();
    if (place) this.#writes = this.#writes.then(async () => history.replaceState(null, "", await linkTo(place)));
  }
}
