// Describing elements, and changing the page to match. Strings only ever become text nodes.

const SVG = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

/** A text in the page's language. Give both as plain strings, so that a test can compare them. */
export const tr = (english, spanish) => (document.documentElement.lang === "es" ? spanish : english);

export const count = (n, one, many) => `${figure(n)} ${n === 1 ? one : many}`;

/** Decimals follow a point in both languages, as in the reports. So Spanish groups digits with a space. */
export const figure = (n) => n.toLocaleString("en").replaceAll(",", tr(",", "\u202f"));

/** At most `most` characters of `text`, for SVG, which cannot cut text by itself. */
export function clip(text, most) {
  const characters = [...text];
  return characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : text;
}

/**
 * Describes an element, as in `h("li.chip", {key: 3}, "text")`. Children may nest in arrays, and
 * null or false is no child. `key` names it among its siblings, and `vars` are CSS variables.
 */
export function h(selector, { key, vars, ...attributes }, ...children) {
  const [tag, ...classes] = selector.split(".");
  attributes.class = [...classes, attributes.class].filter(Boolean).join(" ") || null;
  return { tag, key, vars, attributes, children };
}

/** A note that a list from the server, `{items, total}`, was cut short. */
export function more({ items, total }, tag = "li") {
  return total > items.length && h(`${tag}.more`, {}, tr(`and ${figure(total - items.length)} more`, `y ${figure(total - items.length)} más`));
}

/** Makes `parent`'s children as described. Elements that stay are kept, with focus and scroll. */
export function draw(parent, ...children) {
  const wanted = children.flat(Infinity).filter((child) => child !== null && child !== false);
  const names = wanted.map((child, at) => `${child.tag} ${child.key ?? `#${at}`}`);
  const [staying, old] = [new Set(names), new Map()];
  for (const node of [...parent.childNodes]) {
    if (staying.has(node.drawnAs) && !old.has(node.drawnAs)) old.set(node.drawnAs, node);
    else node.remove();
  }
  let next = parent.firstChild;
  wanted.forEach((child, at) => {
    const node = old.get(names[at]) ?? create(parent, child);
    old.delete(names[at]);
    node.drawnAs = names[at];
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    update(node, child);
  });
}

function create(parent, { tag }) {
  if (!tag) return document.createTextNode("");
  return document.createElementNS(tag === "svg" ? SVG : parent.namespaceURI, tag);
}

function update(node, child) {
  if (!child.tag) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (name !== "style" && !(name in child.attributes)) node.removeAttribute(name);
  }
  for (const [name, value] of Object.entries(child.attributes)) {
    if (value === null || value === false) node.removeAttribute(name);
    else if (node.getAttribute(name) !== String(value)) node.setAttribute(name, value);
  }
  for (const [name, value] of Object.entries(child.vars ?? {})) {
    node.style.setProperty(`--${name}`, value);
  }
  draw(node, child.children);
}

/** Makes a key press a button, as its `aria-keyshortcuts` says. */
export function listenForShortcuts() {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const buttons = [...document.querySelectorAll("[aria-keyshortcuts]")];
    buttons.find((b) => b.getAttribute("aria-keyshortcuts") === event.key.toUpperCase())?.click();
  });
}

/** The JSON that the server answers to `body`. A refusal is thrown, with its reason. */
export async function post(path, body) {
  const response = await fetch(path, { method: "POST", body }).catch(() => {
    throw new Error(tr("the web server does not answer; start `redistinto web` again", "el servidor web no responde; inicie de nuevo `redistinto web`"));
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
