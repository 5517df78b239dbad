// Moving through a scenario on the live page.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, press, shows, tick, withFixture } from "./kit.js";
import { scenario } from "./scenarios.js";

const browser = await launch();
after(() => browser.close());

const live = (name, work) => test(name, () => withFixture(browser, work));
const paused = (page) => page.locator("#clock", { hasText: "paused" }).waitFor();
const now = async (page) => Number((await page.locator("#clock strong").textContent()).match(/\d+/));
const comesNext = (page, step) => shows(page, "#scenario [aria-current]", [step]);

/** Steps that take a minute or more. */
const SLOW = scenario({ steps: "job A 300\nstep 200\njob B 300\nsettle", scripts: "" }, "[coordinator]\ndelay_ms = 100");

live("the manual's example opens at tick 0, and is stepped through and restarted", async (fixture) => {
  const page = await fixture.open((await fixture.upWith("deadlock.toml")).url);
  for (const _ of ["first", "again"]) {
    await tick(page, 0);
    await shows(page, ".queue.ready .name", ["left"]);
    await press(page, "Step");
    await comesNext(page, "start right 3");
    await press(page, "Step");
    await shows(page, ".queue.ready .name", ["right", "guest"]);
    for (const n of [2, 3, 4, 5]) {
      await press(page, "Step");
      await tick(page, n);
    }
    await shows(page, ".graph .node.cycle text", ["1", "2"]);
    await press(page, "Step");
    await page.locator("#scenario pre", { hasText: "stuck behind a cycle" }).waitFor();
    await comesNext(page, "kill 2");
    await press(page, "Finish");
    await shows(page, ".queue.ended .detail", ["finished", "killed", "finished"]);
    await press(page, "Restart");
  }
  await tick(page, 0);
  await shows(page, ".queue.ended .detail", []);
});

live("Play moves by itself to the end", async (fixture) => {
  const page = await fixture.open((await fixture.upAtStart(scenario({ steps: "job A 3", scripts: "" }))).url);
  await tick(page, 0);
  await page.keyboard.press("p");
  await shows(page, "#clock .go", ["running"]);
  await shows(page, ".queue.ended .detail", ["finished"]);
  await paused(page);
  await tick(page, 3);
});

for (const button of ["Play", "Finish"]) {
  live(`Pause stops a scenario's steps, after ${button}`, async (fixture) => {
    const page = await fixture.open((await fixture.upAtStart(SLOW)).url);
    await press(page, button);
    await page.locator(".gantt .cpu path.running").waitFor();
    await press(page, "Pause");
    await page.locator("#reply", { hasText: "paused at" }).waitFor({ state: "attached" });
    const stopped = Number((await page.locator("#reply").textContent()).match(/\d+/));
    await tick(page, stopped);
    await press(page, "Step");
    await tick(page, stopped + 1);
    await paused(page);
    await comesNext(page, "step 200");
    assert.equal(await now(page), stopped + 1);
  });
}

live("each quick press of Step counts, with a scenario and without", async (fixture) => {
  const plain = await fixture.upWith("--set", "coordinator.delay_ms=100");
  plain.types("pause\njob A 50");
  for (const { url } of [plain, await fixture.upAtStart(SLOW)]) {
    const page = await fixture.open(url);
    await shows(page, ".queue.ready b", ["ESI 1"]);
    await page.getByRole("button", { name: "Step", exact: true }).evaluate((step) => Array.from({ length: 12 }, () => step.click()));
    await tick(page, 12);
  }
});

live("exam.toml: a job that is queued for I/O is not said to be doing it", async (fixture) => {
  const up = await fixture.upWith("exam.toml");
  const page = await fixture.open(up.url);
  up.types("step 7");
  await shows(page, ".queue.blocked .detail", ["queued for I/O", "does I/O until 8"]);
  await press(page, "Finish");
  await shows(page, ".queue.ended b", ["ESI 4", "ESI 3", "ESI 2", "ESI 1"]);
  const [queued, io] = await Promise.all(["queued", "io"].map((state) =>
    page.locator(`.gantt [data-esi="1"] path.${state}`).evaluate((path) => path.getBBox().x)));
  const ticks = await page.locator(".gantt .mark").evaluateAll((marks) => marks.map((mark) => Math.round(mark.getAttribute("x"))));
  assert.deepEqual([queued, io].map((x) => ticks.findIndex((at) => Math.abs(at - x) <= 1)), [7, 8]);
  await shows(page, ".legend li", ["running (how long)", "ready", "I/O", "queued for I/O"]);
});

live("a choice has its rivals, its tie and its preemption, and the statement is shown", async (fixture) => {
  const exam = await fixture.upWith("exam.toml");
  const page = await fixture.open(exam.url);
  exam.types("step 2");
  await page.locator(".choices", { hasText: "2 B preempts 1 A: 2 < 4 remaining" }).waitFor();
  await shows(page, ".statements .what", ["ESI 2 one tick of its CPU burst"]);
  exam.types("step 2");
  await page.locator(".choices", { hasText: /1 A .*← tied.*3 C/s }).waitFor();

  const scripts = await fixture.open((await fixture.upWith("deadlock.toml")).url);
  await press(scripts, "Step");
  await shows(scripts, ".statements .what", ["ESI 1 line 1: GET fork"]);
});

live("replacement.toml: the victims, the holes and the compaction are seen", async (fixture) => {
  const page = await fixture.open((await fixture.upWith("replacement.toml")).url);
  await press(page, "Finish");
  const stage = (n, keys) => shows(page, `.stages li:nth-child(${n}) .value`, keys);
  await stage(1, ["✕jam", "✕pie", "tea", "soup", "rice"]);
  await stage(2, ["tea", "soup", "rice"]);
  await stage(3, ["tea", "soup", "rice", "stew"]);
  const columns = await page.locator(".stages .value", { hasText: "rice" }).evaluateAll((all) => all.map((it) => getComputedStyle(it).gridColumnStart));
  assert.deepEqual(columns, ["5", "5", "4"]);
  await shows(page, ".instance dl div:nth-last-child(-n + 2)", ["evictions2", "compactions1"]);
});
