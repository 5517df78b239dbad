// The live page: joins the view of a cluster to the web server.

import { keepingFocus } from "./buttons.js";
import { clock, mountCluster } from "./cluster.js";
import { byId, draw, h, listenForShortcuts, tr } from "./dom.js";
import { command, pacer, subscribe } from "./feed.js";
import { paceButtons, revealCurrentStep, scenarioSteps } from "./pace.js";

/** @import { Reply } from "./feed.js" */
/** @import { Snapshot } from "./snapshot.js" */

const REPLY_MS = 8000;

/** @type {Snapshot | undefined} The last that was drawn. */
let shown;
/** @type {number | undefined} */
let replyTimer;

const cluster = mountCluster(byId("cluster"), { send: (line, seen) => command(line, seen).then(say) });
// The clock shows what these did, so their replies are only for a screen reader.
const pace = pacer((reply) => say(reply, reply.ok));

/** @param {Reply} reply */
function say({ ok, text }, unseen = false) {
  draw(byId("reply"), h("span", { class: unseen ? "unseen" : !ok && "refused" }, ok ? text : tr(`Refused: ${text}`, `Rechazado: ${text}`)));
  clearTimeout(replyTimer);
  replyTimer = setTimeout(() => draw(byId("reply")), REPLY_MS);
}

/** @param {string} trouble */
const troubleNotice = (trouble) => [
  h("h2", {}, tr("No cluster to show", "No hay ningún clúster que mostrar")),
  h("p", {}, trouble[0].toUpperCase() + trouble.slice(1)),
  h("p", {}, tr("This page keeps trying. ", "Esta página sigue intentándolo. "), h("code", {}, "redistinto up"), tr(" starts a cluster; the ", " inicia un clúster; la "),
    h("a", { href: "/demo" }, tr("token demonstration", "demostración del token")), tr(" needs none.", " no necesita ninguno.")),
];

/** @param {Snapshot | {trouble: string}} news */
function show(news) {
  const wasAway = !byId("trouble").hidden;
  byId("trouble").hidden = !("trouble" in news);
  byId("live").hidden = byId("bar").hidden = "trouble" in news;
  if ("trouble" in news) return draw(byId("trouble"), troubleNotice(news.trouble));

  const { scenario, connection } = news;
  if (shown && (wasAway || shown.connection !== connection) && !scenario) {
    say({ ok: true, text: tr("Connected to the planner again. If it was restarted, ids and ticks have started over.", "Conectado de nuevo al planificador. Si se reinició, los números de ESI y el reloj volvieron a empezar.") });
  }
  draw(byId("clock"), clock(news));
  draw(byId("pace"), paceButtons(news, pace));
  byId("scenario").hidden = !scenario;
  keepingFocus(byId("scenario"), () => draw(byId("scenario"), scenario && scenarioSteps(scenario, pace)));
  if (scenario?.done !== shown?.scenario?.done) revealCurrentStep(byId("scenario"));
  cluster.show(news);
  shown = news;
}

show({ trouble: tr("connecting", "conectando") });
subscribe(show);
listenForShortcuts();
