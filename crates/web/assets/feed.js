// The live page's connection to the web server: snapshots come in, and commands go out.

import { tr } from "./dom.js";
import { post } from "./http.js";
import { withSecret } from "./secret.js";

/** @import { Snapshot } from "./snapshot.js" */
/** @typedef {{ok: boolean, text: string}} Reply */

const RETRY_MS = 1000;

/**
 * Calls `show` with each snapshot, or with the reason why there is none.
 * @param {(news: Snapshot | {trouble: string}) => void} show
 */
export function subscribe(show) {
  /** @type {EventSource | undefined} */
  let source;
  function listen() {
    source?.close();
    // A hidden page would cost snapshots, and one of the browser's few connections.
    if (document.hidden) return;
    const own = new EventSource(withSecret("/events"));
    source = own;
    own.onmessage = (event) => show(JSON.parse(event.data));
    own.onerror = async () => {
      // A browser tries again by itself, except after a refusal.
      const refused = own.readyState === EventSource.CLOSED;
      if (refused) setTimeout(listen, RETRY_MS);
      const reason = refused && (await whyRefused(own.url).catch(() => null));
      if (own === source) show({ trouble: reason || tr("the web server does not answer.", "el servidor web no responde.") });
    };
  }
  addEventListener("hashchange", listen);
  document.addEventListener("visibilitychange", listen);
  listen();
}

/** An EventSource hides the server's reason, so this asks again. @param {string} url */
async function whyRefused(url) {
  const response = await fetch(url);
  if (!response.ok) return response.text();
  await response.body?.cancel();
  return tr("connecting", "conectando");
}

/**
 * @param {string} line
 * @param {object} [shown] What the page was showing, if the command depends on that.
 * @returns {Promise<Reply>}
 */
export const command = (line, shown) =>
  post(withSecret("/command"), shown ? `${line}\n${JSON.stringify(shown)}` : line).catch(({ message }) => ({ ok: false, text: message }));

/**
 * Returns a function that sends the commands that move time. Each waits for the one before, which
 * the planner would otherwise cut short. `pause` and `restart` go at once, and cancel those that wait.
 * @param {(reply: Reply) => void} answered
 */
export function pacer(answered) {
  /** @type {string[]} The first has been sent. */
  let queue = [];
  /** @param {string[]} own */
  async function drain(own) {
    while (own === queue && own.length > 0) {
      const reply = await command(own[0]);
      if (own === queue) answered(reply);
      own.shift();
    }
  }
  return (/** @type {string} */ line) => {
    if (line === "pause" || line === "restart") queue = [];
    if (queue.push(line) === 1) drain(queue);
  };
}
