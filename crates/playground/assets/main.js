// The playground: its tabs, its language, and the exercise that its address names.

import { byId, draw, h, listenForShortcuts, tr } from "../../web/assets/dom.js";
import { compareView } from "./compare.js";
import { demoView } from "./demonstration.js";
import { mountEditor } from "./editor.js";
import { ask } from "./engine.js";
import { currentPlace } from "./link.js";
import { mountMenus } from "./menus.js";
import { playerView } from "./player.js";
import { practiceView } from "./practice.js";
import { solutionView } from "./solution.js";
import { button, sentence } from "./widgets.js";
import { causeOf, Workspace } from "./workspace.js";

/** @import { View } from "./types.js" */

const page = document.documentElement;
page.lang = (sessionStorage.getItem("lang") ?? navigator.language).startsWith("es") ? "es" : "en";

const catalog = await ask("catalog").catch((error) => {
  const cause = causeOf(error);
  draw(byId("view"));
  draw(byId("trouble"), h("p", {}, tr(`This browser cannot run the playground: ${cause}`, `Este navegador no puede ejecutar el simulador: ${cause}`)));
  throw error;
});
const workspace = new Workspace(catalog, { load: (text) => current().load(text), render });
const [editor, menus] = [mountEditor(byId("editor"), workspace), mountMenus(byId("menus"), workspace)];

/** @type {Map<string, View>} */
const views = new Map([
  ["solution", solutionView()],
  ["steps", playerView(workspace)],
  ["compare", compareView(workspace)],
  ["practice", practiceView(workspace)],
  ["token", demoView()],
]);
const current = () => /** @type {View} */ (views.get(workspace.view));

function render() {
  const tabs = {
    solution: tr("Solution", "Solución"),
    steps: tr("Step by step", "Paso a paso"),
    compare: tr("Compare", "Comparar"),
    practice: tr("Practise", "Practicar"),
    token: tr("Token", "Token"),
  };
  document.title = tr("Re Distinto: playground", "Re Distinto: simulador");
  draw(byId("tabs"), Object.entries(tabs).map(([name, label]) =>
    button(label, () => goTo(name), { "aria-current": name === workspace.view && "page" })));
  draw(byId("language"), tr("ES", "EN"));
  byId("language").ariaLabel = byId("language").title = tr("Cambiar a español", "Switch to English");
  byId("theme").ariaLabel = byId("theme").title = tr("Switch between light and dark", "Alternar entre claro y oscuro");

  const mistake = workspace.view === "token" ? undefined : workspace.mistakes[0];
  byId("main").dataset.view = workspace.view;
  byId("main").ariaBusy = String(workspace.isBusy);
  byId("view").classList.toggle("stale", Boolean(mistake));
  byId("view").inert = Boolean(mistake);
  draw(byId("trouble"),
    workspace.failure && h("p", {}, sentence(workspace.failure), button(tr("Close", "Cerrar"), () => workspace.attempt(() => {}), { class: "small" })),
    mistake && h("p", {}, sentence(mistake.message), button(tr("Show me", "Ver dónde"), () => editor.reveal(mistake), { class: "small" })));
  menus.render();
  editor.render();
  current().render();
}

/** @param {string} name */
function show(name) {
  const next = views.has(name) ? name : "solution";
  if (next === workspace.view) return;
  views.get(workspace.view)?.leave?.();
  workspace.view = next;
  byId("view").replaceChildren(...current().parts);
}

/** @param {string} name */
function goTo(name) {
  if (name === workspace.view) return;
  show(name);
  workspace.remember();
  workspace.refresh();
}

/** Opens what the address names. If that cannot be done, the first example is shown with the reason. */
async function followAddress() {
  workspace.address.forget();
  const first = workspace.catalog.examples[0].name;
  try {
    const { view, title, example, text, compared } = await currentPlace();
    show(view);
    if (text === null && (example ?? first) !== workspace.example) await workspace.openExample(example ?? first);
    else if (text !== null && text !== workspace.text) workspace.open(title, text);
    if (view === "compare") workspace.chosen = compared;
    workspace.refresh();
  } catch (error) {
    show("");
    await workspace.openExample(first);
    await workspace.attempt(() => Promise.reject(error));
  }
}

byId("language").addEventListener("click", () => {
  page.lang = tr("es", "en");
  sessionStorage.setItem("lang", page.lang);
  workspace.attempt(() => workspace.changeLanguage());
});
addEventListener("popstate", followAddress);
listenForShortcuts();
await followAddress();
addEventListener("resize", render);
