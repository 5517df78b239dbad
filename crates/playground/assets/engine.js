// Asks the engine, which is the product's Rust code in a worker. Questions are answered in order.

import { tr } from "../../web/assets/dom.js";

/** @import { Answers } from "./types.js" */

const TIMEOUT_S = 20;

/** A file that `scripts/playground` has packed into the page. @param {string} name */
const packed = async (name) => (await fetch(import.meta.resolve(name))).blob();

const parts = (async () => {
  const code = (await packed("./engine.wasm.gz")).stream().pipeThrough(new DecompressionStream("gzip"));
  const module = await WebAssembly.compile(await new Response(code).arrayBuffer());
  return { module, script: URL.createObjectURL(await packed("./worker.js")) };
})();

/** @type {Worker | null} */
let worker = null;
/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/**
 * Rejects with the engine's reason if it refuses.
 * @template {keyof Answers} Question
 * @param {Question} question
 * @param {object} fields
 * @returns {Promise<Answers[Question]>}
 */
export async function ask(question, fields = {}) {
  // JSON may hold half a surrogate pair, and Rust's strings may not.
  const wellFormed = (/** @type {string} */ _, /** @type {unknown} */ value) => (typeof value === "string" ? value.toWellFormed() : value);
  const request = JSON.stringify({ ...fields, ask: question, lang: document.documentElement.lang }, wellFormed);
  const answered = queue.then(() => exchange(request));
  queue = answered.catch(() => {});
  const answer = JSON.parse(await answered);
  if ("error" in answer) throw new Error(answer.error);
  return answer.ok;
}

/** A worker that fails or takes too long is ended, and the next question starts another. @param {string} request */
async function exchange(request) {
  if (!worker) {
    const { module, script } = await parts;
    worker = new Worker(script);
    worker.postMessage(module);
  }
  const own = worker;
  let timer = 0;
  try {
    return await /** @type {Promise<string>} */ (new Promise((resolve, reject) => {
      const tooLong = tr(`this run was stopped after ${TIMEOUT_S} s; make it smaller`, `esta ejecución se detuvo tras ${TIMEOUT_S} s; hágala más chica`);
      timer = setTimeout(() => reject(new Error(tooLong)), TIMEOUT_S * 1000);
      own.onmessage = ({ data }) => resolve(data);
      own.onerror = ({ message }) => reject(new Error(tr(`the engine failed, perhaps for lack of memory (${message})`, `el motor falló, quizá por falta de memoria (${message})`)));
      own.postMessage(request);
    }));
  } catch (error) {
    own.terminate();
    worker = null;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
