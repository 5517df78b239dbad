import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { after, test } from "node:test";
import { deflateSync } from "node:zlib";
import { launch, PHONE, press, shows, withFixture } from "./kit.js";
import { cell, command, openFile, openPlayground, PLAYGROUND, save, settled } from "./playground-kit.js";

const browser = await launch();
after(() => browser.close());

const scene = (name, hash, work, options) =>
  test(name, () => withFixture(browser, async (fixture) => work(await openPlayground(fixture, hash, options), fixture)));
const heading = (page, text) => shows(page, "#view .title h2", [text]);
const tick = (page, n) => shows(page, ".clock strong", [`tick ${n}`]);
const linkWith = (text, rest = "") => `#exercise=${deflateSync(text).toString("base64url")}${rest}`;

scene("it is one file under 2 MiB, and opens offline on an example that is drawn", "", async (page) => {
  assert.ok(statSync(process.env.PLAYGROUND).size < 2 << 20);
  await heading(page, "SJF-CD: 20 ticks, 3 preemptions");
  assert.equal(await page.locator(".gantt svg .row").count(), 4);
  await shows(page, ".means td", ["", "", "12.00", "4.75", "", "", "2.75", "2.53"]);
  assert.match(await page.locator(".story").textContent(), /2 B preempts 1 A: 2 < 4 remaining/);
});

scene("the chart follows the table, which works by keyboard", "", async (page) => {
  await cell(page, "CPU 1", 3).focus();
  for (const key of ["ArrowDown", "4", "Enter", "7"]) await page.keyboard.press(key);
  assert.equal(await cell(page, "Job", 5).inputValue(), "E");
  await page.getByLabel("Algorithm").selectOption("FIFO");
  await heading(page, "FIFO: 28 ticks");
  await page.getByLabel("Algorithm").selectOption("RR");
  assert.equal(await page.getByLabel("Quantum", { exact: true }).inputValue(), "2");
});

scene("a table pasted from a spreadsheet replaces the jobs", "", async (page) => {
  await cell(page, "Job", 2).evaluate((input) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", "Proceso\tCPU\tLlegada\r\nP1\t2,5\t0\r\nP2\t1\t4\r\n");
    input.dispatchEvent(new ClipboardEvent("paste", { clipboardData, cancelable: true }));
  });
  await shows(page, ".figures tbody th", ["1 P1", "2 P2", "mean"]);
  await shows(page, ".figures tbody td:nth-child(3)", ["2.5", "5", ""]);
});

scene("a mistake is shown at its cell or line, and the last chart stays", "", async (page) => {
  await cell(page, "Arrival", 2).fill("soon");
  await page.locator("[data-field='jobs.1.arrival'][aria-invalid]").waitFor();
  assert.match(await page.locator(".mistake").textContent(), /^B: soon is no time/);
  assert.equal(await page.locator(".stale .gantt svg").count(), 1);

  await page.getByLabel("Exercise").selectOption("deadlock");
  await page.getByLabel("Statements of left").fill("GET fork\nPUT knife");
  await page.locator(".mistake", { hasText: "Line 2" }).waitFor();
  await page.getByLabel("Steps", { exact: true }).fill("start left\nkil 1\nsettle");
  await press(page, "Show me");
  assert.equal(await page.evaluate(() => getSelection().toString()), "kil 1");
});

scene("a huge run is cut off, and the page answers meanwhile", "", async (page) => {
  await page.evaluate(() => {
    const input = document.querySelector("[data-field='jobs.0.bursts.0']");
    input.value = "1000000000";
    input.dispatchEvent(new Event("input"));
    // A timer fires during the run only if the run is on another thread.
    window.wasResponsive = new Promise((resolve) => setTimeout(() => resolve(document.querySelector("main").ariaBusy)));
  });
  assert.equal(await page.evaluate(() => window.wasResponsive), "true");
  await page.locator(".warning", { hasText: "cut off" }).waitFor();
  await cell(page, "CPU 1", 1).fill("5");
  await heading(page, "SJF-CD: 20 ticks, 3 preemptions");
});

scene("the player steps both ways, and each press counts", "#example=deadlock&view=steps", async (page) => {
  await tick(page, 0);
  for (const key of "sssssss b") await page.keyboard.press(key);
  await tick(page, 5);
  await page.locator(".clock .alarm").waitFor();
  await page.locator(".graph .cycle").first().waitFor();
  await page.keyboard.press("s");
  await page.locator(".clock .alarm").waitFor({ state: "detached" });
  await press(page, "Play");
  await tick(page, 11);
  await page.getByRole("button", { name: "Play" }).waitFor();
});

scene("a shortcut works while the list of examples has the focus, and events show commands as code", "#view=steps", async (page) => {
  await page.getByLabel("Exercise").focus();
  await page.getByLabel("Exercise").selectOption("deadlock");
  await page.locator("[data-panel=graph]").waitFor();
  await settled(page);
  await page.keyboard.press("s");
  await tick(page, 1);
  await page.keyboard.press("e");
  await tick(page, 11);
  assert.equal(await page.getByLabel("Exercise").inputValue(), "deadlock");
  await page.locator(".log code", { hasText: "kill" }).first().waitFor();
});

scene("a double click removes one job, and Back restores it", "", async (page) => {
  await page.getByLabel("Remove row 1").dblclick({ delay: 100 });
  await shows(page, ".figures tbody th", ["1 B", "2 C", "3 D", "mean"]);
  await page.waitForURL(/exercise=/);
  await page.goBack();
  await heading(page, "SJF-CD: 20 ticks, 3 preemptions");
});

scene("a form with a mistake goes neither into the address nor into a file", "", async (page) => {
  await cell(page, "Job", 1).fill("Proc 1");
  await page.locator(".mistake").waitFor();
  await press(page, "File");
  await page.locator("#file-menu button", { hasText: ".toml" }).click();
  await page.getByRole("alert").getByText("mistake first").waitFor();
  await press(page, "Compare");
  await page.waitForURL(/view=compare/);
  await page.reload();
  await settled(page);
  assert.equal(await cell(page, "Job", 1).inputValue(), "A");
});

scene("an empty first burst shows its 0, and a quantum with a comma gets a hint", "", async (page) => {
  await cell(page, "CPU 1", 1).fill("");
  await cell(page, "I/O 1", 1).fill("2");
  await page.locator("[data-field='jobs.0.bursts.0'][placeholder='0']").waitFor();
  await page.getByLabel("Algorithm").selectOption("RR");
  await page.getByLabel("Quantum", { exact: true }).fill("2,5");
  await page.locator(".hint", { hasText: "as in 2.5" }).waitFor();
});

scene("the comparison has the exercise's own algorithm, unless it is turned off", "#view=compare", async (page) => {
  const compared = (names) => shows(page, ".figures:first-child thead th:not(:first-child)", ["FIFO", "SJF-SD", "SJF-CD", "HRRN", ...names]);
  await openFile(page, "own", "steps = 'job A 3'\nplanner = { algorithm = 'rr', quantum = 2 }");
  await compared(["RR"]);
  await page.getByLabel("RR", { exact: true }).uncheck();
  await page.waitForURL(/algorithms=/);
  await page.reload();
  await compared([]);
  await page.locator("[data-field='planner.algorithm']").selectOption("VRR");
  await compared(["VRR"]);
});

scene("a written answer is kept until the chart is changed", "#view=practice", async (page) => {
  await press(page, "Write it instead");
  await page.getByLabel("Your answer").fill("A 0-2");
  await press(page, "Draw it instead");
  await press(page, "Write it instead");
  assert.equal(await page.getByLabel("Your answer").inputValue(), "A 0-2");
  await press(page, "Draw it instead");
  await page.getByLabel("B from 0 to 1", { exact: true }).click();
  await press(page, "Write it instead");
  assert.equal(await page.getByLabel("Your answer").inputValue(), "B 0-1");
});

scene("it says that it is loading until the engine starts", "", async (page) => {
  assert.equal(await page.getByText("Loading…").count(), 0);
  await page.addInitScript(() => Object.assign(WebAssembly, { compile: () => new Promise(() => {}) }));
  await page.reload({ waitUntil: "commit" });
  await page.getByText("Loading…").waitFor();
});

scene("a command is answered, or becomes a step that Back undoes", "#view=steps", async (page) => {
  await command(page, "step 4");
  await tick(page, 4);
  await command(page, "why");
  assert.match(await page.locator(".replies").textContent(), /SJF-CD/);
  await command(page, "kill 9");
  assert.equal(await page.locator(".replies .refused").count(), 1);
  await command(page, "kill 1");
  assert.equal(await page.getByLabel("Steps", { exact: true }).inputValue(), "step 4\nkill 1");
  await page.locator(".esi.failed").waitFor();
  await tick(page, 4);
  await page.waitForURL(/exercise=/);
  await page.goBack();
  await page.locator(".esi.failed").waitFor({ state: "detached" });
  await tick(page, 4);
});

scene("algorithms are compared on one scale", "#view=compare", async (page) => {
  await page.getByLabel("RR", { exact: true }).check();
  await shows(page, ".figures:first-child thead th:not(:first-child)", ["FIFO", "SJF-SD", "SJF-CD", "HRRN", "RR"]);
  const axes = await page.locator(".gantt > svg").evaluateAll((charts) => charts.map((chart) => chart.firstChild.innerHTML.replace(/V\d+/g, "")));
  assert.equal(new Set(axes).size, 1);
  assert.match(await page.locator(".verdict").textContent(), /Least mean waiting/);
});

scene("a generated exercise is filled in with the mouse and the keys, and marked", "#view=practice", async (page) => {
  await page.getByLabel("Number").fill("7");
  await press(page, "New exercise");
  await page.locator(".about", { hasText: "Draw the Gantt chart under RR" }).waitFor();
  await settled(page);
  const unit = (name, from) => page.getByLabel(`${name} from ${from} to ${from + 1}`, { exact: true });
  await unit("A", 0).dragTo(unit("A", 6));
  await press(page, "Check");
  await shows(page, ".marked b", ["✕ Wrong at time 4."]);
  await shows(page, ".answer-grid th.wrong", ["4"]);
  for (const [name, from, to] of [["B", 4, 7], ["A", 8, 10], ["C", 11, 13], ["D", 14, 16], ["B", 17, 18]]) await unit(name, from).dragTo(unit(name, to));
  await unit("B", 18).focus();
  for (const key of ["ArrowRight", "Space"]) await page.keyboard.press(key);
  await press(page, "Check");
  await page.locator(".marked.right").waitFor();
  await press(page, "Write it instead");
  assert.equal(await page.getByLabel("Your answer").inputValue(), "A 0-4 B 4-8 A 8-11 C 11-14 D 14-17 B 17-20");
});

scene("a link holds the whole exercise, and so does a reload", "#example=replacement", async (page, fixture) => {
  await press(page, "+ Job");
  await press(page, "Step by step");
  await settled(page);
  const scenario = String(await save(page, "toml"));
  await press(page, "Share");
  const link = await page.getByLabel("Link").inputValue();
  const other = await openPlayground(fixture, link.replace(PLAYGROUND, ""));
  await tick(other, 0);
  assert.equal(String(await save(other, "toml")), scenario);
  await page.waitForURL(link);
  await page.reload();
  await settled(page);
  assert.equal(String(await save(page, "toml")), scenario);
});

const MARKUP = "<img/src=x/onerror=alert(1)>";
scene("what comes from a link stays text", linkWith(`# ${MARKUP}\nsteps = 'job ${MARKUP} 2'`, `&title=${encodeURIComponent(MARKUP)}`), async (page) => {
  await shows(page, ".about", [MARKUP]);
  assert.doesNotMatch(String(await save(page, "svg")), /<img/);
  for (const tab of ["Step by step", "Compare", "Practise", "Solution"]) {
    await press(page, tab);
    await settled(page);
    assert.match(await page.locator("#view").textContent(), /<img/);
    assert.equal(await page.locator("img").count(), 0);
  }
});

test("a damaged or oversized link says so, and shows an example", () =>
  withFixture(browser, async (fixture) => {
    for (const [hash, cause] of [[linkWith("steps = 'job A 2'").slice(0, -6), /damaged/], [linkWith("#".repeat(3 << 20)), /2 MiB/], ["#example=none", /no example/], ["#title=Mine&view=solution&exer", /cut short/], ["#tit", /cut short/]]) {
      const page = await openPlayground(fixture, hash);
      assert.match(await page.getByRole("alert").textContent(), cause);
      await heading(page, "SJF-CD: 20 ticks, 3 preemptions");
    }
  }));

scene("a file that is not a scenario is shown with its bad line", "", async (page) => {
  await openFile(page, "broken", "steps = 'job A 2'\n[planer]\n");
  assert.match(await page.locator(".mistake").textContent(), /^Line 2: Unknown field planer/);
  await page.getByLabel("The scenario file").fill("steps = 'job A 2'");
  await heading(page, "SJF-SD: 2 ticks");
  assert.equal(await cell(page, "CPU 1", 1).inputValue(), "2");
});

scene("it speaks the browser's language, and switches without losing anything", "#example=fifo", async (page) => {
  assert.match(await page.locator(".story").textContent(), /cola de listos/);
  await page.getByLabel("Llegada, fila 2").fill("x");
  await page.locator(".mistake", { hasText: "no es un tiempo" }).waitFor();
  await press(page, "Switch to English");
  await page.locator(".mistake", { hasText: "is no time" }).waitFor();
  await press(page, "Token");
  await press(page, "Step");
  await page.locator(".demo .caption", { hasText: "asks for the token" }).waitFor();
}, { locale: "es-AR" });

scene("on a phone the chart is in sight, and no tab scrolls sideways", "#example=mlfq", async (page) => {
  const chart = await page.locator(".gantt svg").boundingBox();
  assert.ok(chart.y + chart.height < PHONE.viewport.height);
  for (const tab of await page.locator("nav button").all()) {
    await tab.tap();
    await settled(page);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width, await tab.textContent());
  }
}, { ...PHONE, locale: "es" });
