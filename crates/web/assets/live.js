// The live page: draws each snapshot that the server sends, and passes commands on.

import { byId, draw, figure, h, listenForShortcuts, post, tr } from "./dom.js";
import { gantt } from "./gantt.js";
import { cycles, graph } from "./graph.js";
import { nestedCycles } from "./nested.js";
import { instances } from "./memory.js";
import { queues, tokens } from "./queues.js";
import { withSecret } from "./secret.js";

const REPLY_MS = 8000;
const RETRY_MS = 1000;

let snapshot = { trouble: tr("connecting", "conectando") };
let source = null;
/** The server's number for its connection to the planner, when this page last drew. */
let connection = null;
let replyTimer = null;
/** The first entry that is shown of each instance. */
const firstEntries = new Map();

function render() {
  const focused = document.activeElement;
  const section = focused.closest("section");
  byId("trouble").hidden = !snapshot.trouble;
  byId("cluster").hidden = byId("pace").hidden = byId("clock").hidden = Boolean(snapshot.trouble);
  if (snapshot.trouble) return drawTrouble();
  drawCluster();
  // Keep the focus on an ESI's button when it moves to another queue, or else on the section.
  if (section && document.activeElement !== focused) {
    const buttons = [...section.querySelectorAll("[data-command]")];
    const same = buttons.find((button) => button.dataset.command === focused.dataset.command);
    (same ?? section).focus({ preventScroll: true });
  }
}

function drawTrouble() {
  draw(
    byId("trouble"),
    h("h2", {}, tr("No cluster to show", "No hay ningún clúster que mostrar")),
    h("p", {}, snapshot.trouble[0].toUpperCase() + snapshot.trouble.slice(1)),
    h("p", {}, tr("This page keeps trying. ", "Esta página sigue intentándolo. "), h("code", {}, "redistinto up"), tr(" starts a cluster; the ", " inicia un clúster; la "),
      h("a", { href: "/demo" }, tr("token demonstration", "demostración del token")), tr(" needs none.", " no necesita ninguno.")),
  );
}

function drawCluster() {
  draw(
    byId("clock"),
    snapshot.cycles.total + snapshot.nested.total > 0 && h("span.pill.alarm", { key: "deadlock" }, "⚠ deadlock"),
    h("span.pill", { key: "algorithm" }, snapshot.algorithm),
    h("span.pill", { key: "pace", class: snapshot.paused ? "" : "go" }, snapshot.paused ? tr("paused", "en pausa") : tr("running", "en marcha")),
    h("strong", { key: "tick" }, snapshot.ticks_per_unit > 1 ? tr("time ", "instante ") : tr("tick ", "instante "),
      figure(snapshot.tick / snapshot.ticks_per_unit)),
  );
  draw(byId("choice"), snapshot.choice);
  draw(byId("queues"), queues(snapshot.queues, snapshot.figure));
  draw(byId("gantt"), gantt(snapshot.chart, Number(byId("window").value), byId("gantt").clientWidth));
  draw(byId("tokens"), tokens(snapshot.tokens));
  draw(byId("cycles"), cycles(snapshot.cycles), nestedCycles(snapshot.nested));
  draw(byId("graph"), graph(snapshot.arrows));
  draw(byId("instances"), instances(snapshot.instances, firstEntries));
  draw(byId("log"), snapshot.log.join("\n"));
}

function say(text, refused = false) {
  draw(byId("reply"), h("span", { class: refused && "refused" }, refused ? tr(`Refused: ${text}`, `Rechazado: ${text}`) : text));
  clearTimeout(replyTimer);
  replyTimer = setTimeout(() => draw(byId("reply")), REPLY_MS);
}

function show(next) {
  snapshot = next;
  if (!next.trouble) {
    if (connection !== null && connection !== next.connection) {
      say(tr("Connected to the planner again. If it was restarted, ids and ticks have started over.", "Conectado de nuevo al planificador. Si se reinició, los números de ESI y el reloj volvieron a empezar."));
    }
    connection = next.connection;
  }
  render();
}

/** A hidden page asks for nothing: it would cost snapshots, and one of the browser's few connections. */
function listen() {
  source?.close();
  if (document.hidden) return;
  const own = (source = new EventSource(withSecret("/events")));
  own.onmessage = (event) => show(JSON.parse(event.data));
  own.onerror = async () => {
    // A browser tries again by itself, except after a refusal.
    const refused = own.readyState === EventSource.CLOSED;
    if (refused) setTimeout(listen, RETRY_MS);
    if (connection !== null) connection = 0;
    const reason = refused && (await whyRefused(own.url).catch(() => null));
    if (own === source) show({ trouble: reason || tr("the web server does not answer.", "el servidor web no responde.") });
  };
}

/** An EventSource hides the server's reason, so this asks again. */
async function whyRefused(url) {
  const response = await fetch(url);
  if (!response.ok) return response.text();
  await response.body.cancel();
  return tr("connecting", "conectando");
}

addEventListener("click", async (event) => {
  const command = event.target.closest("[data-command]")?.dataset.command;
  if (!command) return;
  const reply = await post(withSecret("/command"), command).catch(({ message }) => ({ ok: false, text: message }));
  say(reply.text, !reply.ok);
});
addEventListener("input", ({ target }) => {
  if (target.dataset.instance) firstEntries.set(target.dataset.instance, Number(target.value));
  render();
});
addEventListener("hashchange", listen);
addEventListener("resize", render);
document.addEventListener("visibilitychange", listen);
listenForShortcuts();
listen();
