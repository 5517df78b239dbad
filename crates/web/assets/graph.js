// The wait-for graph. The coordinator says which arrows form cycles; this only lays them out.
//
// A waiter has one arrow, so each connected part is a core (a cycle, or one holder who waits for
// no one) with trees that lead into it. The core goes in the middle, and the trees fan out.

import { clip, h, more, tr } from "./dom.js";
import { killButton } from "./queues.js";

const RADIUS = 17;
/** The length of an arrow that carries a key, and the least distance between neighbours. */
const [ARROW_LENGTH, SPACING] = [124, 40];
const KEY_CHARACTERS = 14;

export function cycles(list) {
  const cycle = (steps) =>
    h("div.cycle", { key: steps.items[0].esi },
      h("p", {}, h("b", {}, "⚠ Deadlock: "), steps.items.map(({ esi, key, holder }, at) => [
        at > 0 ? "; " : "", tr(`ESI ${esi} waits for `, `ESI ${esi} espera `), h("code", {}, key), tr(`, held by ESI ${holder}`, `, tomada por ESI ${holder}`),
      ]), " ", more(steps, "span")),
      h("div.controls", {}, steps.items.map(({ esi }) => killButton(esi, tr(`Kill ESI ${esi}`, `Matar ESI ${esi}`)))),
    );
  return [list.items.map(cycle), more(list, "p")];
}

export function graph(arrows) {
  if (arrows.total === 0) return h("p.empty", {}, tr("No one waits for a token.", "Nadie espera una clave."));
  // A small graph is drawn larger, to be legible on a projector.
  const zoom = arrows.total <= 4 ? 1.4 : 1;
  return [parts(arrows.items).map((core) => part(core, zoom)), more(arrows, "p")];
}

/** The cores, each a list of nodes. */
function parts(arrows) {
  const nodes = new Map();
  const node = (who) => nodes.get(who.id) ?? nodes.set(who.id, { ...who, behind: [] }).get(who.id);
  for (const { from, to, key, kind } of arrows) {
    // A snapshot joins several queries, so on a running cluster it may list a waiter twice.
    if (node(from).to) continue;
    Object.assign(node(from), { to: node(to), key, kind });
  }
  const [cores, seen] = [[], new Set()];
  for (const start of nodes.values()) {
    const path = [];
    let at = start;
    for (; at && !seen.has(at); at = at.to) path.push(at), seen.add(at);
    const core = at ? (path.includes(at) ? path.splice(path.indexOf(at)) : []) : [path.pop()];
    if (core.length > 0) cores.push(core);
    path.forEach((waiter) => waiter.to.behind.push(waiter));
  }
  return cores;
}

const leaves = (node) => node.behind.reduce((sum, waiter) => sum + leaves(waiter), 0) || 1;

/** Puts `node` at an angle and distance from the middle, and those behind it further out. */
function place(node, angle, spread, distance, placed) {
  [node.x, node.y] = [distance * Math.cos(angle), distance * Math.sin(angle)];
  placed.push(node);
  const all = leaves(node);
  const further = Math.max(distance + ARROW_LENGTH, (all * SPACING) / spread);
  const used = Math.min(spread, (all * SPACING * 1.25) / further);
  let edge = angle - used / 2;
  for (const waiter of node.behind) {
    const share = (used * leaves(waiter)) / all;
    place(waiter, edge + share / 2, Math.max(share, spread / all), further, placed);
    edge += share;
  }
}

function part(core, zoom) {
  const [nodes, sector] = [[], (2 * Math.PI) / core.length];
  const ring = core.length === 1 ? 0 : (ARROW_LENGTH + 16) / (2 * Math.sin(sector / 2));
  core.forEach((node, at) => place(node, Math.PI + at * sector, sector, ring, nodes));
  const extent = (axis, margin) => {
    const least = Math.min(...nodes.map((node) => node[axis] - margin(node)));
    return [least, Math.max(...nodes.map((node) => node[axis] + margin(node))) - least];
  };
  const [left, width] = extent("x", (node) => halfWidth(node) + (core.length > 2 && core.includes(node) ? 60 : 8));
  const [top, height] = extent("y", () => (core.length > 1 ? 48 : RADIUS + 6));
  const waiters = nodes.filter((node) => node.to);
  const label = waiters.map(sentence).join(". ");
  return h("svg", { key: core[0].id, viewBox: `${left} ${top} ${width} ${height}`, width: width * zoom, role: "img", "aria-label": label },
    waiters.map((node) => arrow(node, core.includes(node) ? 24 : 0)),
    nodes.map(dot),
  );
}

const sentence = (node) => tr(`${node.name} waits for ${node.key}, held by ${node.to.name}`, `${node.name} espera ${node.key}, tomada por ${node.to.name}`);
const text = (node) => (node.esi ? String(node.esi) : clip(node.name, 12));
const halfWidth = (node) => Math.max(RADIUS, 3.8 * text(node).length + 8);

function dot(node) {
  const half = halfWidth(node);
  return h("g.node", { key: `node ${node.id}`, class: node.kind ?? "holds", transform: `translate(${node.x} ${node.y})` },
    h("title", {}, node.to ? sentence(node) : node.name),
    node.kind === "cycle" && h("circle.ring", { r: half + 4 }),
    h("rect", { x: -half, y: -RADIUS, width: 2 * half, height: 2 * RADIUS, rx: node.esi ? RADIUS : 5 }),
    h("text", { class: !node.esi && "long" }, text(node)),
  );
}

/** From a waiter to its holder. On a cycle it bends outward by `bend`. */
function arrow(node, bend) {
  const { to } = node;
  const length = Math.hypot(to.x - node.x, to.y - node.y);
  const [dx, dy] = [(to.x - node.x) / length, (to.y - node.y) / length];
  const middle = (out) => ({ x: (node.x + to.x) / 2 + dy * out, y: (node.y + to.y) / 2 - dx * out });
  const control = middle(2 * bend);
  const angle = Math.atan2(to.y - control.y, to.x - control.x);
  const gap = RADIUS + (halfWidth(to) - RADIUS) * Math.abs(dx) + (to.kind === "cycle" ? 7 : 3);
  const back = (by) => `${to.x - by * Math.cos(angle)} ${to.y - by * Math.sin(angle)}`;
  // When several wait for one key, only the middle arrow is labelled.
  const crowd = to.behind.filter((other) => other.key === node.key);
  const named = bend > 0 || crowd[crowd.length >> 1] === node;
  const label = bend > 0 ? middle(bend + 16) : { x: middle(0).x, y: middle(0).y - 11 };
  const anchor = bend > 0 && Math.abs(dy) > 0.2 && (dy > 0 ? "start" : "end");
  return h("g.arrow", { key: `arrow ${node.id}`, class: node.kind },
    h("path.line", { d: `M${node.x} ${node.y}Q${control.x} ${control.y} ${back(gap + 6)}` }),
    h("path.head", { d: "M0 0l-10-5v10z", transform: `translate(${back(gap)}) rotate(${(angle * 180) / Math.PI})` }),
    named && h("text", { ...label, class: anchor }, clip(node.key, KEY_CHARACTERS)),
  );
}
