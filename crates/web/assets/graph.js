// The wait-for graph. A name or a key that is too long to draw becomes a footnote.

import { h, more, tr } from "./dom.js";
import { layOut } from "./graph-layout.js";

/** @import { Node, Part, Wait } from "./graph-layout.js" */
/** @import { Arrow, Listed } from "./snapshot.js" */
/** @typedef {(text: string) => string} Shorten */

const RADIUS = 17;
/** The most characters of a key or a name that are drawn as they are. */
const MAX_CHARACTERS = 12;
/** A graph that would have to shrink further than this scrolls instead. */
const MIN_ZOOM = 0.85;

/** @param {Listed<Arrow>} arrows */
export function graph(arrows) {
  if (arrows.total === 0) return h("p.empty", {}, tr("No one waits for a token.", "Nadie espera una clave."));
  // A small graph is drawn larger, to be legible on a projector.
  const zoom = arrows.total <= 4 ? 1.3 : 1;
  const texts = new Set(arrows.items.flatMap(({ from, to, key }) => [from.name, to.name, key]));
  const long = [...texts].filter((text) => [...text].length > MAX_CHARACTERS);
  /** @type {Shorten} */
  const shorten = (text) => (long.includes(text) ? `[${long.indexOf(text) + 1}]` : text);
  return [
    h("div.parts", { tabindex: 0 }, layOut(arrows.items).map((one) => part(one, zoom, shorten))),
    h("dl.footnotes", {}, long.map((text) => [h("dt", {}, shorten(text)), h("dd", {}, text)])),
    more(arrows, "p"),
  ];
}

/** @param {Part} one @param {number} zoom @param {Shorten} shorten */
function part({ core, nodes }, zoom, shorten) {
  const text = (/** @type {Node} */ node) => (node.esi ? String(node.esi) : shorten(node.name));
  const halfWidth = (/** @type {Node} */ node) => Math.max(RADIUS, 3.8 * text(node).length + 8);
  const extent = (/** @type {"x" | "y"} */ axis, /** @type {(node: Node) => number} */ margin) => {
    const least = Math.min(...nodes.map((node) => node[axis] - margin(node)));
    return [least, Math.max(...nodes.map((node) => node[axis] + margin(node))) - least];
  };
  const [left, width] = extent("x", (node) => halfWidth(node) + (core.length > 2 && core.includes(node) ? 60 : 8));
  const [top, height] = extent("y", () => (core.length > 1 ? 48 : RADIUS + 6));
  const label = nodes.filter((node) => node.wait).map(sentence).join(". ");
  const size = { viewBox: `${left} ${top} ${width} ${height}`, width: width * zoom, vars: { least: `${width * MIN_ZOOM}px` } };
  return h("svg", { key: core[0].id, ...size, role: "img", "aria-label": label },
    nodes.map((node) => node.wait && arrow(node, node.wait, core.includes(node) ? 24 : 0, halfWidth(node.wait.to), shorten)),
    nodes.map((node) => dot(node, text(node), halfWidth(node))),
  );
}

/** @param {Node} node */
const sentence = ({ name, wait }) =>
  wait ? tr(`${name} waits for ${wait.key}, held by ${wait.to.name}`, `${name} espera ${wait.key}, tomada por ${wait.to.name}`) : name;

/** @param {Node} node @param {string} text @param {number} half */
const dot = (node, text, half) =>
  h("g.node", { key: `node ${node.id}`, class: node.wait?.kind ?? "holds", transform: `translate(${node.x} ${node.y})` },
    h("title", {}, sentence(node)),
    node.wait?.kind === "cycle" && h("rect.ring", { x: -half - 4, y: -RADIUS - 4, width: 2 * half + 8, height: 2 * RADIUS + 8, rx: node.esi ? RADIUS + 4 : 8 }),
    h("rect.body", { x: -half, y: -RADIUS, width: 2 * half, height: 2 * RADIUS, rx: node.esi ? RADIUS : 5 }),
    h("text", { class: !node.esi && "long" }, text),
  );

/**
 * From a waiter to its holder. On a cycle it bends outward by `bend`.
 * @param {Node} node @param {Wait} wait @param {number} bend @param {number} holderHalfWidth @param {Shorten} shorten
 */
function arrow(node, { to, key, kind }, bend, holderHalfWidth, shorten) {
  const length = Math.hypot(to.x - node.x, to.y - node.y) || 1;
  const [dx, dy] = [(to.x - node.x) / length, (to.y - node.y) / length];
  const middle = (/** @type {number} */ out) => ({ x: (node.x + to.x) / 2 + dy * out, y: (node.y + to.y) / 2 - dx * out });
  const control = middle(2 * bend);
  const angle = Math.atan2(to.y - control.y, to.x - control.x);
  const gap = RADIUS + (holderHalfWidth - RADIUS) * Math.abs(dx) + (to.wait?.kind === "cycle" ? 7 : 3);
  const back = (/** @type {number} */ by) => `${to.x - by * Math.cos(angle)} ${to.y - by * Math.sin(angle)}`;
  // When several wait for one key, only the middle arrow is labelled.
  const crowd = to.behind.filter((other) => other.wait?.key === key);
  const named = bend > 0 || crowd[crowd.length >> 1] === node;
  const label = bend > 0 ? middle(bend + 16) : { x: middle(0).x, y: middle(0).y - 11 };
  const anchor = bend > 0 && Math.abs(dy) > 0.2 && (dy > 0 ? "start" : "end");
  return h("g.arrow", { key: `arrow ${node.id}`, class: kind },
    h("path.line", { d: `M${node.x} ${node.y}Q${control.x} ${control.y} ${back(gap + 6)}` }),
    h("path.head", { d: "M0 0l-10-5v10z", transform: `translate(${back(gap)}) rotate(${(angle * 180) / Math.PI})` }),
    named && h("text", { ...label, class: anchor }, shorten(key)),
  );
}
