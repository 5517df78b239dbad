// The picture of one step: the processes around the coordinator, and a message between them.

import { h, tr } from "./dom.js";

/** @import { Message, Step } from "./demo-player.js" */
/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {object} Layout
 * @property {Point} half Half the picture's width and height.
 * @property {Point} box Half those of the coordinator's box.
 * @property {number} radius Of a process.
 * @property {(index: number, processes: number) => Point} position
 */

const TRAVEL_MS = 900;

/** @type {Layout} */
const RING = {
  half: { x: 480, y: 310 },
  box: { x: 146, y: 74 },
  radius: 36,
  position(index, processes) {
    const angle = (2 * Math.PI * index) / processes - Math.PI / 2;
    return { x: 395 * Math.cos(angle), y: 240 * Math.sin(angle) };
  },
};

/** @type {Layout} A row above the coordinator and one below, for a small screen. */
const ROWS = {
  half: { x: 215, y: 208 },
  box: { x: 146, y: 68 },
  radius: 27,
  position(index, processes) {
    const above = Math.ceil(processes / 2);
    const [place, places, y] = index < above ? [index, above, -152] : [index - above, processes - above, 152];
    return { x: (place - (places - 1) / 2) * 106, y };
  },
};

/** The ring, unless its text would be too small at this size. @param {number} width @param {number} height */
export const layoutFor = (width, height) => (Math.min(width / RING.half.x, height / RING.half.y) / 2 >= 0.75 ? RING : ROWS);

/** For each state of a process, and each kind of message. */
const words = () => ({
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
});

/** @param {Message} message */
const goesToCoordinator = ([kind]) => kind === "request" || kind === "release";

/**
 * Where a message starts and ends: on the edges of the box and of the process.
 * @param {Layout} layout @param {Message} message @param {number} processes
 */
function route({ position, box, radius }, message, processes) {
  const { x, y } = position(message[1] - 1, processes);
  const along = (/** @type {number} */ part) => ({ x: x * part, y: y * part });
  const inner = along(Math.min((box.x + 4) / Math.abs(x), (box.y + 4) / Math.abs(y)));
  const outer = along(1 - (radius + 6) / Math.hypot(x, y));
  const [from, to] = goesToCoordinator(message) ? [outer, inner] : [inner, outer];
  return { from, to, middle: { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 } };
}

/**
 * While a step's message travels, `before` is the step before it. The sender is then drawn as in
 * `step`, and the receiver as in `before`.
 * @param {Layout} layout
 * @param {{step: Step, before: Step | null, hangs: (id: number) => boolean, toggleHang: (id: number) => void}} scene
 */
export function stage(layout, { step, before, hangs, toggleHang }) {
  const { half, radius, position } = layout;
  const inFlight = before && step.message;
  const [table, { states }] = !inFlight ? [step, step] : goesToCoordinator(inFlight) ? [before, step] : [step, before];
  const carried = inFlight?.[0] === "grant" || inFlight?.[0] === "release";
  const status = carried ? tokenInFlight(inFlight) : tokenAtRest(table);
  const places = states.map((_, index) => position(index, states.length));
  const processes = states.map((state, index) => {
    const [id, { x, y }] = [index + 1, places[index]];
    const side = y < -1 ? -1 : 1;
    return h("g.process", { class: state, transform: `translate(${x} ${y})`, props: { onclick: () => toggleHang(id) } },
      h("circle", { r: radius }),
      h("text.name", {}, `P${id}`),
      h("text.state", { y: side * (radius + 17) }, words()[state]),
      hangs(id) && h("g.badge", { transform: `translate(${4 - radius} ${10 - radius})` }, h("circle", { r: 13 }), h("text", {}, "!")),
      table.holder === id && !carried && token(radius + 8, -8),
    );
  });
  const queue = queued(table).map((id) => `P${id}`).join(", ") || tr("empty", "vacía");
  const label = tr(`${status}. Queue: ${queue}.`, `${status}. Cola: ${queue}.`);
  return h("svg.stage", { viewBox: `${-half.x} ${-half.y} ${2 * half.x} ${2 * half.y}`, role: "img", "aria-label": label, class: layout === ROWS && "rows" },
    h("g", {}, places.map(({ x, y }) => h("path.wire", { d: `M0 0L${x} ${y}` }))),
    coordinator(layout, table, status, table.holder === null && !carried),
    h("g", {}, processes),
    step.message && letter(route(layout, step.message, states.length), step.message, carried),
  );
}

/** Who is drawn in the queue. A process that finds the token free and nobody waiting is not. @param {Step} step */
const queued = ({ queue, holder, message }) => (holder === null && message?.[0] === "request" && queue.length === 1 ? [] : queue);

/** @param {Message} message */
const tokenInFlight = ([kind, id]) =>
  kind === "grant" ? tr(`the token goes to P${id}`, `el token va hacia P${id}`) : tr(`P${id} returns the token`, `P${id} devuelve el token`);

/** @param {Step} step */
function tokenAtRest({ holder, deadline_s: seconds }) {
  const left = seconds === null ? "" : tr(` · ${seconds} s left`, ` · vence en ${seconds} s`);
  return holder ? tr(`holder: P${holder}${left}`, `dueño: P${holder}${left}`) : tr("the token is free", "el token está libre");
}

/** @param {Layout} layout @param {Step} step @param {string} status @param {boolean} hasToken */
function coordinator({ box }, step, status, hasToken) {
  const [queue, { states }] = [queued(step), step];
  const [places, pitch] = [states.length - 1, 38];
  const slot = (/** @type {number} */ place) => `translate(${(place - (places - 1) / 2) * pitch} 44)`;
  const outline = h("rect", { x: -17, y: -15, width: 34, height: 30, rx: 6 });
  return h("g.coordinator", {},
    h("rect.box", { x: -box.x, y: -box.y, width: 2 * box.x, height: 2 * box.y, rx: 16 }),
    h("text.name", { y: -46 }, tr("Coordinator", "Coordinador")),
    h("text.holder", { y: -15 }, status),
    h("text.hint", { y: 14 }, tr("queue, first to last", "cola, del primero al último")),
    h("g", {}, states.slice(1).map((_, place) => h("g.slot", { transform: slot(place) }, outline))),
    h("g", {}, queue.map((id, place) => h("g.queued", { key: id, transform: slot(place) }, outline, h("text", {}, `P${id}`)))),
    hasToken && token(box.x - 32, -43),
  );
}

/** @param {number} x @param {number} y */
const token = (x, y) => h("g.token", { transform: `translate(${x} ${y})` }, h("circle", { r: 17 }), h("text", {}, "T"));

/** @param {ReturnType<typeof route>} path @param {Message} message @param {boolean} carried */
function letter({ from, to, middle }, [kind], carried) {
  const degrees = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
  return h("g.message", { key: "message", class: kind },
    h("path.line", { d: `M${from.x} ${from.y}L${to.x} ${to.y}` }),
    h("path.head", { d: "M3 0l-18-9v18z", transform: `translate(${to.x} ${to.y}) rotate(${degrees})` }),
    h("g.letter", { vars: { x: `${middle.x}px`, y: `${middle.y}px` } },
      h("rect", { x: -56, y: -13, width: 112, height: 26, rx: 13 }),
      h("text", {}, words()[kind]),
      carried && token(middle.x > 0 ? -64 : 64, -8),
    ),
  );
}

/**
 * Moves the message that was just drawn. Resolves to whether it arrived before another took its place.
 * @param {Element} root @param {Layout} layout @param {Message} message @param {number} processes
 */
export async function travel(root, layout, message, processes) {
  const drawn = root.querySelector(".letter");
  drawn?.getAnimations().forEach((earlier) => earlier.cancel());
  if (!drawn || matchMedia("(prefers-reduced-motion: reduce)").matches) return true;
  const { from, to } = route(layout, message, processes);
  const frames = [from, to].map(({ x, y }) => ({ translate: `${x}px ${y}px` }));
  return drawn.animate(frames, { duration: TRAVEL_MS, easing: "ease-in-out" }).finished.then(() => true, () => false);
}
