// How long the playground takes from a change in its table to the frame with the new chart.

import { launch, withFixture } from "./kit.js";
import { cell, openPlayground } from "./playground-kit.js";

const CHANGES = 41;

async function type(input, burst) {
  const heading = () => document.querySelector("#view .title h2")?.textContent;
  const [before, start] = [heading(), performance.now()];
  input.value = burst;
  input.dispatchEvent(new InputEvent("input", { bubbles: true }));
  do await new Promise(requestAnimationFrame);
  while (heading() === before);
  return performance.now() - start;
}

const browser = await launch();
await withFixture(browser, async (fixture) => {
  const [page, times] = [await openPlayground(fixture, ""), []];
  // Each burst is longer than the last, so the heading's count of ticks changes.
  for (let n = 0; n < CHANGES; n++) times.push(await cell(page, "CPU 1", 1).evaluate(type, String(20 + n)));
  times.sort((a, b) => a - b);
  console.log(`median ${times[CHANGES >> 1].toFixed(0)} ms, worst ${times.at(-1).toFixed(0)} ms`);
});
await browser.close();
