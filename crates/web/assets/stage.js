// The picture of one step: the processes around the coordinator, and a message between them.

import { byId, h, tr } from "./dom.js";

const TRAVEL_MS = 900;
const RADIUS = 36;
/** Half the width and height of the coordinator's box, and of the ring of processes. */
const [BOX, RING] = [{ x: 146, y: 74 }, { x: 395, y: 240 }];
/** For each state of a process, and each kind of message. */
const WORDS = {
  idle: tr("idle", "inactivo"),
  waiting: tr("waiting", "espera"),
  working: tr("critical section", "sección crítica"),
  hanging: tr("hanging on", "lo retiene"),
  revoked: tr("told to let go", "debe soltarlo"),
  done: tr("done", "terminó"),
  lost: tr("lost the token", "perdió el token"),
  request: tr("request", "pedido"),
  grant: tr("grant", "concesión"),
  release: tr("release", "liberación"),
  revoke: tr("revoke", "revocación"),
};

function position(id, processes) {
  const angle = (2 * Math.PI * (id - 1)) / processes - Math.PI / 2;
  return { x: RING.x * Math.cos(angle), y: RING.y * Math.sin(angle) };
}

/** Where a message starts and ends: on the edges of the box and of the process. */
function route([kind, id], processes) {
  const { x, y } = position(id, processes);
  const along = (part) => ({ x: x * part, y: y * part });
  const inner = along(Math.min((BOX.x + 4) / Math.abs(x), (BOX.y + 4) / Math.abs(y)));
  const outer = along(1 - (RADIUS + 6) / Math.hypot(x, y));
  const [from, to] = kind === "request" || kind === "release" ? [outer, inner] : [inner, outer];
  return { from, to, middle: { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 } };
}

/** `step` is how things stand. While `message` travels, that is the step before it. */
export function stage(step, message, travelling, hangs) {
  const processes = step.states.length;
  const inside = step.states.findIndex((state) => ["working", "hanging", "revoked"].includes(state)) + 1;
  const carried = travelling && ["grant", "release"].includes(message[0]);
  const process = (state, index) => {
    const [id, { x, y }] = [index + 1, position(index + 1, processes)];
    const side = y < -1 ? -1 : 1;
    return h("g.process", { class: state, "data-hang": id, transform: `translate(${x} ${y})` },
      h("circle", { r: RADIUS }),
      h("text.name", {}, `P${id}`),
      h("text.state", { y: side * (RADIUS + 17) }, WORDS[state]),
      hangs(id) && h("g.badge", { transform: "translate(-30 -26)" }, h("circle", { r: 13 }), h("text", {}, "!")),
      inside === id && !carried && token(32, -24),
    );
  };
  return [
    h("g", { key: "wires" }, step.states.map((_, index) => {
      const { x, y } = position(index + 1, processes);
      return h("path.wire", { d: `M0 0L${x} ${y}` });
    })),
    coordinator(step, inside === 0 && !carried),
    h("g", { key: "processes" }, step.states.map(process)),
    message && letter(message, processes, carried),
  ];
}

function coordinator({ holder, queue, deadline_s, states }, hasToken) {
  const [places, pitch] = [states.length - 1, 38];
  const slot = (place) => `translate(${(place - (places - 1) / 2) * pitch} 46)`;
  const box = h("rect", { x: -17, y: -15, width: 34, height: 30, rx: 6 });
  const left = deadline_s === null ? "" : tr(` · ${deadline_s} s left`, ` · vence en ${deadline_s} s`);
  return h("g.coordinator", { key: "coordinator" },
    h("rect.box", { x: -BOX.x, y: -BOX.y, width: 2 * BOX.x, height: 2 * BOX.y, rx: 16 }),
    h("text.name", { y: -49 }, tr("Coordinator", "Coordinador")),
    h("text.holder", { id: "holder", y: -17 }, holder ? tr(`holder: P${holder}${left}`, `dueño: P${holder}${left}`) : tr("the token is free", "el token está libre")),
    h("text.hint", { y: 16 }, tr("queue, first to last", "cola, del primero al último")),
    h("g", {}, states.slice(1).map((_, place) => h("g.slot", { transform: slot(place) }, box))),
    h("g", { id: "queue" }, queue.map((id, place) =>
      h("g.queued", { key: id, transform: slot(place) }, box, h("text", {}, `P${id}`)))),
    hasToken && token(BOX.x - 32, -46),
  );
}

const token = (x, y) =>
  h("g.token", { transform: `translate(${x} ${y})` }, h("circle", { r: 17 }), h("text", {}, "T"));

function letter(message, processes, carried) {
  const { from, to, middle } = route(message, processes);
  const degrees = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
  return h("g.message", { key: "message", class: message[0] },
    h("path.line", { d: `M${from.x} ${from.y}L${to.x} ${to.y}` }),
    h("path.head", { d: "M3 0l-18-9v18z", transform: `translate(${to.x} ${to.y}) rotate(${degrees})` }),
    h("g", { id: "letter", vars: { x: `${middle.x}px`, y: `${middle.y}px` } },
      h("rect", { x: -60, y: -15, width: 120, height: 30, rx: 15 }),
      h("text", {}, WORDS[message[0]]),
      carried && token(68, -10),
    ),
  );
}

/** Moves the message that was just drawn. Resolves to whether it arrived before another took its place. */
export async function travel(message, processes) {
  byId("letter").getAnimations().forEach((earlier) => earlier.cancel());
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return true;
  const { from, to } = route(message, processes);
  const frames = [from, to].map(({ x, y }) => ({ translate: `${x}px ${y}px` }));
  const flight = byId("letter").animate(frames, { duration: TRAVEL_MS, easing: "ease-in-out" });
  return flight.finished.then(() => true, () => false);
}
