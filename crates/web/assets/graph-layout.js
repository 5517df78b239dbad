// Where each node of the wait-for graph goes. The coordinator says which arrows form cycles.
//
// A waiter has one arrow, so each connected part is a core (a cycle, or one holder who waits for
// no one) with trees that lead into it. The core goes in the middle, and the trees fan out.

/** @import { Arrow, Vertex } from "./snapshot.js" */
/**
 * @typedef {{to: Node, key: string, kind: Arrow["kind"]}} Wait
 * @typedef {Vertex & {wait?: Wait, behind: Node[], x: number, y: number}} Node
 * @typedef {{core: Node[], nodes: Node[]}} Part
 */

/** The length of an arrow that carries a key, and the least distance between neighbours. */
const [ARROW_LENGTH, SPACING] = [124, 40];

/** @param {Arrow[]} arrows @returns {Part[]} */
export const layOut = (arrows) =>
  cores(arrows).map((core) => {
    /** @type {Node[]} */
    const nodes = [];
    const sector = (2 * Math.PI) / core.length;
    const ring = core.length === 1 ? 0 : (ARROW_LENGTH + 16) / (2 * Math.sin(sector / 2));
    core.forEach((node, at) => place(node, Math.PI + at * sector, sector, ring, nodes));
    return { core, nodes };
  });

/** @param {Arrow[]} arrows */
function cores(arrows) {
  /** @type {Map<string, Node>} */
  const nodes = new Map();
  const node = (/** @type {Vertex} */ who) => {
    const found = nodes.get(who.id) ?? { ...who, behind: [], x: 0, y: 0 };
    nodes.set(who.id, found);
    return found;
  };
  // A snapshot joins several queries, so on a running cluster it may list a waiter twice.
  for (const { from, to, key, kind } of arrows) node(from).wait ??= { to: node(to), key, kind };

  const [found, seen] = [/** @type {Node[][]} */ ([]), new Set()];
  for (const start of nodes.values()) {
    const path = [];
    /** @type {Node | undefined} */
    let at = start;
    for (; at && !seen.has(at); at = at.wait?.to) {
      path.push(at);
      seen.add(at);
    }
    // The path has ended at a holder, closed a cycle, or joined a part that is known.
    const coreStart = at ? path.indexOf(at) : path.length - 1;
    if (coreStart >= 0) found.push(path.splice(coreStart));
    path.forEach((waiter) => waiter.wait?.to.behind.push(waiter));
  }
  return found;
}

/** @param {Node} node @returns {number} */
const leaves = (node) => node.behind.reduce((sum, waiter) => sum + leaves(waiter), 0) || 1;

/**
 * Puts `node` at an angle and distance from the middle, and those behind it further out.
 * @param {Node} node @param {number} angle @param {number} spread @param {number} distance @param {Node[]} placed
 */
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
