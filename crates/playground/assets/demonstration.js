// The token demonstration, as one of the page's tabs.

import { mountDemo } from "../../web/assets/demo.js";
import { ask } from "./engine.js";
import { element } from "./widgets.js";

/** @import { View } from "./types.js" */

/** @returns {View} */
export function demoView() {
  const root = element("div", "");
  /** @type {ReturnType<typeof mountDemo> | undefined} Made when it is first shown, since it measures its root. */
  let demo;
  let lang = document.documentElement.lang;

  function render() {
    demo ??= mountDemo(root, { run: (plan) => ask("demo", { plan }) });
    if (lang !== document.documentElement.lang) demo.refresh();
    lang = document.documentElement.lang;
  }

  return { parts: [root], load: async () => {}, render, leave: () => demo?.pause() };
}
