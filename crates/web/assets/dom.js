// Describing elements, and changing the page to match. Strings only ever become text nodes.

/**
 * @typedef {object} Described An element, as `h` describes it.
 * @property {string} tag
 * @property {string | number} [key] Names it among its siblings.
 * @property {Record<string, string | number>} vars CSS variables.
 * @property {Record<string, unknown>} props Properties, such as an input's `value` or `onclick`.
 * @property {Record<string, unknown>} attributes
 * @property {Child[]} children
 *
 * @typedef {Described | string | number | false | null | undefined | Children} Child
 * @typedef {{[index: number]: Child, length: number}} Children
 * @typedef {Partial<Pick<Described, "key" | "vars" | "props">> & Record<string, unknown>} Options
 */

const SVG = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, string>} The tag and key of each node that `draw` made. */
const drawnAs = new WeakMap();

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * A text in the page's language. Give both as plain strings, so that a test can compare them.
 * @param {string} english
 * @param {string} spanish
 */
export const tr = (english, spanish) => (document.documentElement.lang === "es" ? spanish : english);

/** @param {number} n @param {string} one @param {string} many */
export const count = (n, one, many) => `${figure(n)} ${n === 1 ? one : many}`;

/**
 * Decimals follow a point in both languages, as in the reports. So Spanish groups digits with a space.
 * @param {number} n
 */
export const figure = (n) => n.toLocaleString("en").replaceAll(",", tr(",", "\u202f"));

/**
 * At most `most` characters of `text`, for SVG, which cannot cut text by itself.
 * @param {string} text
 * @param {number} most
 */
export function clip(text, most) {
  const characters = [...text];
  return characters.length > most ? `${characters.slice(0, Math.max(0, most - 1)).join("")}…` : text;
}

/**
 * Describes an element, as in `h("li.chip", {key: 3}, "text")`. Children may nest in arrays, and
 * null or false is no child.
 * @param {string} selector
 * @param {Options} options
 * @param {...Child} children
 * @returns {Described}
 */
export function h(selector, { key, vars = {}, props = {}, ...attributes }, ...children) {
  const [tag, ...classes] = selector.split(".");
  attributes.class = [...classes, attributes.class].filter(Boolean).join(" ") || null;
  return { tag, key, vars, props, attributes, children };
}

/**
 * A note that a list was cut short.
 * @param {{items: unknown[], total: number}} list
 */
export function more({ items, total }, tag = "li") {
  const rest = figure(total - items.length);
  return total > items.length && h(`${tag}.more`, {}, tr(`and ${rest} more`, `y ${rest} más`));
}

/**
 * A button's text, with the letter of its shortcut underlined.
 * @param {string} text
 * @param {string} letter
 * @returns {Child}
 */
export function underlined(text, letter) {
  const at = text.toUpperCase().indexOf(letter);
  return at < 0 ? text : [text.slice(0, at), h("u", {}, text[at]), text.slice(at + 1)];
}

/** The text, with what it has between backquotes as code. @param {string} text */
export function withCode(text) {
  const parts = text.split(/`([^`\n]*)`/);
  // A text from a link may be of any size, and too many elements would freeze the page.
  return parts.length > 200 ? text : parts.map((part, at) => (at % 2 ? h("code", {}, part) : part));
}

/**
 * Makes `parent`'s children as described. Elements that stay are kept, with focus and scroll.
 * @param {Element} parent
 * @param {...Child} children
 */
export function draw(parent, ...children) {
  const wanted = flatten(children);
  const names = wanted.map((child, at) => (typeof child === "string" ? `#${at}` : `${child.tag} ${child.key ?? `#${at}`}`));
  const staying = new Set(names);
  /** @type {Map<string, ChildNode>} */
  const old = new Map();
  for (const node of [...parent.childNodes]) {
    const name = drawnAs.get(node) ?? "";
    if (staying.has(name) && !old.has(name)) old.set(name, node);
    else node.remove();
  }
  let next = parent.firstChild;
  wanted.forEach((child, at) => {
    const node = old.get(names[at]) ?? create(parent, child);
    old.delete(names[at]);
    drawnAs.set(node, names[at]);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    if (typeof child !== "string") update(/** @type {HTMLElement} */ (node), child);
    else if (node.nodeValue !== child) node.nodeValue = child;
  });
}

/** @param {Child} child @returns {(Described | string)[]} */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child === null || child === undefined || child === false) return [];
  return [typeof child === "object" ? /** @type {Described} */ (child) : String(child)];
}

/** @param {Element} parent @param {Described | string} child */
function create(parent, child) {
  if (typeof child === "string") return document.createTextNode("");
  return document.createElementNS(child.tag === "svg" ? SVG : parent.namespaceURI, child.tag);
}

/** @param {HTMLElement} node @param {Described} described */
function update(node, { attributes, vars, props, children }) {
  for (const name of node.getAttributeNames()) {
    // The user sets `open`, and `vars` set `style`.
    if (name !== "style" && name !== "open" && !(name in attributes) && !(name in props)) node.removeAttribute(name);
  }
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) node.removeAttribute(name);
    else if (node.getAttribute(name) !== String(value)) node.setAttribute(name, String(value));
  }
  for (const [name, value] of Object.entries(vars)) node.style.setProperty(`--${name}`, String(value));
  draw(node, children);
  // After the children, because a select's value must be one of its options.
  for (const [name, value] of Object.entries(props)) {
    if (Reflect.get(node, name) !== value) Reflect.set(node, name, value);
  }
}

/** Makes a key press the visible button that has it in `aria-keyshortcuts`, unless the user is typing. */
export function listenForShortcuts() {
  addEventListener("keydown", (event) => {
    const fields = "textarea, [contenteditable], input:not([type=range], [type=checkbox], [type=radio])";
    const typing = event.target instanceof Element && event.target.matches(fields);
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    const hasKey = (/** @type {HTMLElement} */ button) =>
      button.getAttribute("aria-keyshortcuts")?.split(" ").includes(event.key.toUpperCase()) && button.checkVisibility();
    const button = [...document.querySelectorAll("button")].find(hasKey);
    if (!button) return;
    // Otherwise a list that has the focus would also jump to an option that starts with this letter.
    event.preventDefault();
    button.click();
  });
}
