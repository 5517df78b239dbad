// Sharing the exercise as a link, and opening and saving files.

import { byId, draw, h, tr } from "../../web/assets/dom.js";
import { ask } from "./engine.js";
import { linkTo, MOST_BYTES } from "./link.js";
import { button, fieldOf } from "./widgets.js";

/** @import { Workspace } from "./workspace.js" */

/** A picture has this many pixels for each of the SVG's, as far as a canvas allows. */
const [SHARPNESS, MOST_PIXELS] = [2, 16e6];

/** @param {HTMLElement} root @param {Workspace} workspace */
export function mountMenus(root, workspace) {
  let [link, note] = ["", ""];

  async function share() {
    [link, note] = ["", tr("Mend the exercise's mistake first.", "Primero corrija el error del ejercicio.")];
    if (workspace.mistakes.length > 0) return;
    link = await linkTo(workspace.place);
    try {
      await navigator.clipboard.writeText(link);
      note = tr("Copied. The link holds the whole exercise, and opens on this tab.", "Copiado. El enlace contiene todo el ejercicio, y abre en esta pestaña.");
    } catch {
      note = tr("Copy this link. It holds the whole exercise.", "Copie este enlace. Contiene todo el ejercicio.");
    }
  }

  const mendFirst = () => new Error(tr("mend the exercise's mistake first", "primero corrija el error del ejercicio"));

  /** A form with mistakes is not saved, because its file may open as a different exercise. */
  function scenario() {
    if (workspace.text !== workspace.place.text) throw mendFirst();
    return workspace.text;
  }

  /** @param {string} kind */
  function exported(kind) {
    const { text, title, view, compared, mistakes } = workspace;
    if (mistakes.length > 0) throw mendFirst();
    return ask("export", { text, title, kind, algorithms: view === "compare" ? compared : [] });
  }

  /** @param {string} label @param {string} extension @param {() => BlobPart | Promise<BlobPart>} contents */
  function saver(label, extension, contents) {
    const save = async () => {
      byId("file-menu").hidePopover();
      const name = workspace.title.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "") || "exercise";
      download(`${name}.${extension}`, new Blob([await contents()], { type: "application/octet-stream" }));
    };
    return button([label, h("small", {}, `.${extension}`)], () => workspace.attempt(save));
  }

  /** @param {HTMLInputElement} chooser */
  async function open(chooser) {
    const file = chooser.files?.[0];
    chooser.value = "";
    byId("file-menu").hidePopover();
    if (!file) return;
    if (file.size > MOST_BYTES) throw new Error(tr("the file is over the limit of 2 MiB", "el archivo supera el límite de 2 MiB"));
    workspace.open(file.name.replace(/\.toml$/i, ""), await file.text());
    workspace.remember();
  }

  function render() {
    const isLocal = location.protocol === "file:";
    draw(root,
      button(tr("Share", "Compartir"), () => workspace.attempt(share), { popovertarget: "share-menu" }),
      h("div.menu", { id: "share-menu", popover: "auto" },
        h("p", { role: "status" }, note),
        link && h("input", { readonly: true, "aria-label": tr("Link", "Enlace"), props: { value: link, onfocus: (/** @type {Event} */ event) => fieldOf(event).select() } }),
        link && isLocal && h("p.hint", {}, tr("This page is a file on your disk, so the link works only here. For others, put the page on a web site, or save the scenario and send that.", "Esta página es un archivo de su disco, así que el enlace solo funciona aquí. Para otras personas, publique la página en un sitio web, o guarde el escenario y envíelo."))),
      button(tr("File", "Archivo"), () => {}, { popovertarget: "file-menu" }),
      h("div.menu", { id: "file-menu", popover: "auto" },
        button(tr("Open a scenario…", "Abrir un escenario…"), () => byId("chooser").click()),
        h("input", { id: "chooser", type: "file", accept: ".toml,.txt", hidden: true, props: { onchange: (/** @type {Event} */ event) => workspace.attempt(() => open(fieldOf(event))) } }),
        h("p.hint", {}, tr("Save", "Guardar")),
        saver(tr("The scenario", "El escenario"), "toml", scenario),
        saver(tr("The chart as a drawing", "El diagrama como dibujo"), "svg", () => exported("svg")),
        saver(tr("The chart as a picture", "El diagrama como imagen"), "png", async () => png(await exported("svg"))),
        saver(tr("The chart for LaTeX", "El diagrama para LaTeX"), "tex", () => exported("tikz")),
        saver(tr("The figures", "Las cifras"), "csv", () => exported("csv")),
        saver(tr("The events", "Los eventos"), "jsonl", () => exported("events"))));
  }

  return { render };
}

/** @param {string} name @param {Blob} contents */
function download(name, contents) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(contents), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** @param {string} svg @returns {Promise<Blob>} */
async function png(svg) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" })) });
  await image.decode();
  const scale = Math.min(SHARPNESS, Math.sqrt(MOST_PIXELS / (image.width * image.height)));
  const canvas = new OffscreenCanvas(Math.floor(image.width * scale), Math.floor(image.height * scale));
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return canvas.convertToBlob();
}
