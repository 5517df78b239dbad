// The live page: draws each snapshot that the server sends, and passes commands on.

import { clock, mountCluster } from "./cluster.js";
import { byId, draw, h, listenForShortcuts, tr } from "./dom.js";
import { post } from "./http.js";
import { withSecret } from "./secret.js";

const REPLY_MS = 8000;
const RETRY_MS = 1000;

let snapshot = { trouble: tr("connecting", "conectando") };
let source = null;
/** The server's number for its connection to the planner, when this page last drew. */
let connection = null;
let replyTimer = null;
const cluster = mountCluster(byId("cluster"), { send });

function render() {
  byId("trouble").hidden = !snapshot.trouble;
  byId("cluster").hidden = byId("pace").hidden = byId("clock").hidden = Boolean(snapshot.trouble);
  if (snapshot.trouble) return drawTrouble();
  draw(byId("clock"), clock(snapshot));
  cluster.show(snapshot);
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

async function send(command) {
  const reply = await post(withSecret("/command"), command).catch(({ message }) => ({ ok: false, text: message }));
  say(reply.text, !reply.ok);
}

byId("pace").addEventListener("click", (event) => {
  const command = event.target.closest("[data-command]")?.dataset.command;
  if (command) send(command);
});
addEventListener("hashchange", listen);
document.addEventListener("visibilitychange", listen);
listenForShortcuts();
listen();
