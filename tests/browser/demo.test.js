// The token demonstration, with no cluster.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, PHONE, press, shows, smallestText, withFixture } from "./kit.js";

const browser = await launch();
after(() => browser.close());

const demonstration = (name, options, work) =>
  test(name, () =>
    withFixture(browser, async (fixture) => {
      const page = await fixture.open(`${await fixture.webAlone()}demo`, options);
      await shows(page, ".how-many", ["5"]);
      await work(page);
    }));

const order = async (page) => (await page.locator(".order").textContent()).split(", ");
const second = (page, n) => shows(page, ".caption span", [`${n} s`]);
const caption = (page, text) => page.locator(".caption", { hasText: text }).waitFor();

async function stepTo(page, from, to) {
  for (let at = from + 1; at <= to; at++) {
    await page.keyboard.press("s");
    await second(page, at);
  }
}

demonstration("Step sends one message at a time, and Reset draws a new order", {}, async (page) => {
  const [first, next, third] = await order(page);
  await shows(page, ".holder", ["the token is free"]);
  for (const message of ["request", "grant", "request", "request"]) {
    await press(page, "Step");
    await shows(page, ".letter > text", [message]);
  }
  await shows(page, ".queued text", [next, third]);
  assert.match(await page.locator(".holder").textContent(), new RegExp(`holder: ${first}`));
  await shows(page, ".process.working:has(.token) .name", [first]);

  const before = await order(page);
  await press(page, "Reset");
  await second(page, 0);
  await shows(page, ".queued text", []);
  assert.notDeepEqual(await order(page), before);
  assert.deepEqual((await order(page)).sort(), ["P1", "P2", "P3", "P4", "P5"]);
});

demonstration("a process that finds the token free is not drawn in the queue", { reducedMotion: "reduce" }, async (page) => {
  await stepTo(page, 0, 1);
  await caption(page, "which is free");
  await page.evaluate(() => new Promise(requestAnimationFrame));
  assert.equal(await page.locator(".stage").getAttribute("aria-label"), "the token is free. Queue: empty.");
});

demonstration("Play runs to the end, and the token visits each process in its turn", {}, async (page) => {
  await page.getByRole("slider").press("End");
  await shows(page, ".process .state", Array(8).fill("idle"));
  await page.getByRole("slider").press("Home");
  await shows(page, ".process .state", Array(3).fill("idle"));

  await page.evaluate(() => {
    const animate = Element.prototype.animate;
    window.flights = [];
    Element.prototype.animate = function (...how) {
      flights.push(this.querySelector("text").textContent);
      return animate.apply(this, how);
    };
  });
  await press(page, "Play");
  await caption(page, "All 3 have had the token");
  await shows(page, ".process .state", Array(3).fill("done"));
  await shows(page, ".play", ["Play"]);
  const history = (await page.locator(".history li").allTextContents()).reverse();
  assert.deepEqual(history.flatMap((line) => line.match(/P\d(?= enters)/) ?? []), await order(page));
  const flights = await page.evaluate(() => flights.sort());
  assert.deepEqual(flights, ["grant", "release", "request"].flatMap((kind) => [kind, kind, kind]));
});

demonstration("the longest hold ends a hang", { reducedMotion: "reduce" }, async (page) => {
  const [first, ...others] = await order(page);
  await stepTo(page, 0, 2);
  await press(page, first);
  await stepTo(page, 2, 6);
  await shows(page, ".process.hanging .name", [first]);
  await shows(page, ".queued text", others);
  await stepTo(page, 6, 7);
  await shows(page, ".letter > text", ["revoke"]);
  assert.equal(await page.evaluate(() => document.getAnimations().length), 0);
  await stepTo(page, 7, 11);
  await shows(page, ".process.lost .name", [first]);
  await shows(page, ".process.working .name", [others[0]]);
});

demonstration("with no longest hold a hang lasts until the process lets go", { reducedMotion: "reduce" }, async (page) => {
  const [first, next] = await order(page);
  await page.getByRole("checkbox").press("Space");
  await page.keyboard.press(first[1]);
  await stepTo(page, 0, 7);
  await caption(page, "4 processes wait, forever");
  assert.equal(await page.locator(".step").getAttribute("aria-disabled"), "true");
  await page.keyboard.press(first[1]);
  await stepTo(page, 7, 9);
  await shows(page, ".process.working .name", [next]);
});

demonstration("after Back, the controls agree with the picture", {}, async (page) => {
  await page.getByRole("slider").press("End");
  await page.getByRole("checkbox").press("Space");
  await shows(page, ".how-many", ["8"]);
  await page.getByRole("link", { name: "Live" }).click();
  await page.getByRole("alert").waitFor();
  await page.goBack();
  await second(page, 0);
  await stepTo(page, 0, 2);
  await page.locator(".process.working").waitFor();
  assert.equal(Number(await page.getByRole("slider").inputValue()), await page.locator(".process").count());
  assert.equal(await page.getByRole("checkbox").isChecked(), (await page.locator(".holder").textContent()).includes("s left"));
});

demonstration("during a release and after it, the words agree with the picture", {}, async (page) => {
  const [first, ...others] = await order(page);
  // Each message stays on its way until the test lets it arrive.
  await page.evaluate(() => {
    const animate = Element.prototype.animate;
    Element.prototype.animate = function (frames) {
      return animate.call(this, frames, 1e9);
    };
  });
  const arrive = () => page.evaluate(() => document.getAnimations().forEach((flight) => flight.finish()));
  for (let at = 0; !(await page.locator(".caption").textContent()).includes("leaves"); at++) await stepTo(page, at, at + 1);
  await shows(page, ".process.done .name", [first]);
  await shows(page, ".holder", [`${first} returns the token`]);
  await arrive();
  await shows(page, ".holder", ["the token is free"]);
  await caption(page, `${others[0]} is first in the queue`);
  assert.equal(await page.locator(".queued text").first().textContent(), others[0]);
});

demonstration("switching the longest hold keeps the run", { reducedMotion: "reduce" }, async (page) => {
  const before = await order(page);
  await page.getByRole("checkbox").press("Space");
  await page.keyboard.press(before[0][1]);
  await stepTo(page, 0, 7);
  await caption(page, "forever");
  await page.getByRole("checkbox").press("Space");
  await shows(page, ".process.revoked .name", [before[0]]);
  await second(page, 7);
  assert.deepEqual(await order(page), before);
});

for (const [name, options] of [["a phone", PHONE], ["a short window", { viewport: { width: 1200, height: 380 } }]]) {
  demonstration(`on ${name}, Step stays in place and in sight, and the text can be read`, { ...options, reducedMotion: "reduce" }, async (page) => {
    const step = page.getByRole("button", { name: "Step" });
    const place = await step.boundingBox();
    assert.ok(place.y + place.height <= options.viewport.height);
    for (let at = 0; at < 16; at++) {
      await stepTo(page, at, at + 1);
      assert.deepEqual(await step.boundingBox(), place);
    }
    assert.ok((await smallestText(page, ".stage")) >= 11);
    await page.getByRole("checkbox").click();
    assert.ok((await step.boundingBox()).y >= 0);
  });
}
