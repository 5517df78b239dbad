// The live page, on real clusters.

import assert from "node:assert/strict";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { ANY_PORT, cutOff, launch, PHONE, press, shows, smallestText, tick, withFixture } from "./kit.js";
import { crowd, KITCHEN, philosophers, scenario } from "./scenarios.js";

const browser = await launch();
after(() => browser.close());

const live = (name, work) => test(name, () => withFixture(browser, work));
const TWO_JOBS = scenario({ steps: "job A 2\njob B 3", scripts: "" });

live("a real deadlock is shown, and cleared from the page", async (fixture) => {
  const up = await fixture.up(scenario(philosophers(3)));
  const page = await fixture.open(up.url);
  await shows(page, ".graph .node.cycle text", ["1", "2", "3"]);
  await shows(page, ".graph .arrow.cycle text", ["fork2", "fork3", "fork1"]);
  await shows(page, "#clock .alarm", ["⚠ deadlock"]);
  await shows(page, ".tokens .holder", ["ESI 1", "ESI 2", "ESI 3", "console"]);

  await page.locator(".cycles").getByRole("button", { name: "Kill ESI 2" }).click();
  await shows(page, "#clock .alarm", []);
  await shows(page, ".queue.ready b", ["ESI 1"]);
  await press(page, "Resume");
  await shows(page, ".queue.ended .detail", ["finished", "killed", "finished"]);
  await shows(page, ".graph", ["No one waits for a token."]);
  await press(page, "Pause");
  await shows(page, "#clock .pill", ["SJF-SD", "paused"]);
  await press(page, "Unblock stock");
  await shows(page, ".tokens", ["No token is held."]);

  up.types("deadlock\nstatus fork3");
  await up.prints(/no deadlock\nfork3\n +value +used/);
});

live("a deadlock of nested lock commands is shown, and cleared from the page", async (fixture) => {
  const up = await fixture.up(TWO_JOBS);
  const jobs = [["a", "b"], ["b", "a"]].map(([outer, inner]) => {
    const script = `echo held; read go; exec ${process.env.PROGRAMS}/redistinto lock --label in-${outer} ${inner} true`;
    return fixture.start("redistinto", "lock", "--coordinator", up.coordinator, "--label", outer, outer, "-c", script);
  });
  for (const job of jobs) await job.prints(/held/);
  jobs.forEach((job) => job.types("go"));
  const page = await fixture.open(up.url);
  await shows(page, ".cycles code", ["a", "b", "b", "a"]);
  await shows(page, ".graph .node text", ["client a", "client b"]);
  await shows(page, ".graph .arrow.cycle text", ["b", "a"]);
  await shows(page, "#clock .alarm", ["⚠ deadlock"]);
  await page.locator(".cycles").getByRole("button", { name: "Unblock b" }).click();
  await shows(page, "#clock .alarm", []);
});

live("the keyboard steps the clock, the chart grows, and focus follows an ESI", async (fixture) => {
  const page = await fixture.open((await fixture.up(TWO_JOBS)).url);
  const focused = () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.tagName);
  await shows(page, ".queue.ready b", ["ESI 1", "ESI 2"]);
  await page.getByRole("button", { name: "Kill ESI 2" }).focus();
  for (const n of [1, 2, 3, 4]) {
    await page.keyboard.press("s");
    await tick(page, n);
  }
  await shows(page, ".queue.running b", ["ESI 2"]);
  await shows(page, ".gantt .cpu .on-running", ["A", "B"]);
  await shows(page, ".gantt .row .on-running", ["2", "2"]);
  assert.equal(await focused(), "Kill ESI 2");
  await page.keyboard.press("Enter");
  await shows(page, ".gantt .ending", ["✓", "✕ killed"]);
  assert.equal(await focused(), "Queues");
});

live("an instance shows its entries, pointer, evictions and compaction", async (fixture) => {
  const up = await fixture.up(KITCHEN);
  const page = await fixture.open(up.url);
  await page.locator(".memory .entries").waitFor();
  up.types("entries Inst1");
  const pointer = await up.prints(/pointer at (\d+)/);
  await shows(page, ".memory .entry.pointer", [`▼${pointer}`]);
  await shows(page, ".memory .value", ["rice", "tea", "beans", "sugar", "flour"]);
  await shows(page, ".instance dd", ["7, 5 in memory", "none", pointer, "2", "1"]);
  up.types("crash-instance Inst1");
  await shows(page, ".instance .alarm", ["⚠ down"]);
});

live("a memory of the default size can be looked through", async (fixture) => {
  const writes = Array.from({ length: 1100 }, (_, n) => `GET k${n}\nSET k${n} v`).join("\n");
  const up = await fixture.up(scenario({ steps: "start fill\nsettle", scripts: `fill = '''${writes}'''` }));
  const page = await fixture.open(up.url);
  const keys = (from) => Array.from({ length: 24 }, (_, n) => `k${from + n}`);
  await shows(page, ".memory .value", keys(0));
  await page.getByRole("slider").press("End");
  await shows(page, ".memory .value", keys(1000));
  await page.getByText("The first 1,024 values are listed").waitFor();
});

live("fifty ESIs fit, in light and dark, also on a narrow screen", async (fixture) => {
  const page = await fixture.open((await fixture.up(crowd())).url, { colorScheme: "dark" });
  await page.locator(".gantt .row").nth(49).waitFor();
  await shows(page, ".graph .node.stuck text", ["6", "7", "8"]);
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await background(), "rgb(14, 18, 24)");
  await press(page, "Switch between light and dark");
  assert.equal(await background(), "rgb(242, 244, 247)");
  await page.setViewportSize({ width: 420, height: 800 });
  await page.waitForFunction(() => document.documentElement.scrollWidth <= innerWidth);
});

live("keys, script names and labels stay text", async (fixture) => {
  const key = (n) => `<script>alert(${n})</script>"&amp;`;
  const name = (n) => `<img/src=x/onerror=alert(${n})>`;
  const up = await fixture.up(scenario(philosophers(2, key, name)));
  const label = "<script>alert(3)</script>";
  fixture.start("redistinto", "lock", "--coordinator", up.coordinator, "--label", label, key(1), "--", "true");
  const page = await fixture.open(up.url);
  await shows(page, ".held-token code", [key(1), key(2), "stock"]);
  await shows(page, ".queue.blocked .name", [name(1), name(2)]);
  await shows(page, ".waiters span", ["ESI 2", `client ${label}`, "ESI 1"]);
  await press(page, `Unblock ${key(2)}`);
  await page.locator("#reply", { hasText: key(2) }).waitFor();
  await press(page, "Settle");
  await shows(page, ".memory .value", [key(1)]);
  assert.equal(await page.locator("body script, main img").count(), 0);
});

live("another site can neither command the cluster nor frame the page", async (fixture) => {
  const up = await fixture.up(TWO_JOBS);
  const html = `<iframe src="${up.url}"></iframe><form method="post" enctype="text/plain" action="${up.url}command"><input name="kill 1 #"></form>`;
  const site = createServer((_, response) => response.setHeader("content-type", "text/html").end(html));
  const other = await fixture.blankPage();
  await other.goto(`http://${await fixture.serve(site)}/`);
  assert.equal(await other.frames()[1].locator("#cluster").count(), 0);
  await other.evaluate((url) => fetch(url, { method: "POST", mode: "no-cors", body: "kill 2" }).catch(() => {}), `${up.url}command`);
  const answered = other.waitForResponse((response) => response.request().isNavigationRequest());
  await other.evaluate(() => document.forms[0].submit());
  assert.equal((await answered).status(), 403);
  await shows(await fixture.open(up.url), ".queue.ready b", ["ESI 1", "ESI 2"]);
});

live("the page says when the planner is away, and starts over with a new one", async (fixture) => {
  const coordinator = await fixture.start("coordinator", "--listen", ANY_PORT).listening();
  const startPlanner = (address) => fixture.start("planner", "--paused", "--coordinator", coordinator, "--listen", address);
  // On Linux, an address where no one else takes the port while the planner is down.
  const planner = startPlanner(process.platform === "linux" ? `127.${process.pid % 256}.0.251:0` : ANY_PORT);
  const address = await planner.listening();
  const web = fixture.start("redistinto", "web", "--listen", ANY_PORT, "--planner", address);
  const page = await fixture.open(`http://${await web.listening()}/`);
  await press(page, "Step");
  await tick(page, 1);
  await planner.stop();
  await page.getByRole("alert").getByText(`the planner at ${address}`).waitFor();
  startPlanner(address);
  await page.getByText("ids and ticks have started over").waitFor();
  await tick(page, 0);
  await web.stop();
  await page.getByRole("alert").getByText("The web server does not answer").waitFor();
});

live("with credentials the page needs the printed secret, and gives it to no other port", async (fixture) => {
  await fixture.start("redistinto", "keygen", "c.pem").prints(/wrote/);
  const up = await fixture.up(TWO_JOBS, "--credentials", "c.pem");
  const [plain, secret] = up.url.split("#secret=");
  const stranger = await fixture.blankPage();
  await stranger.goto(plain);
  await stranger.getByRole("alert").getByText("This cluster has credentials").waitFor();
  await stranger.goto(up.url);
  await tick(stranger, 0);

  const page = await fixture.open(up.url);
  await press(page, "Step");
  await tick(page, 1);
  assert.equal(page.url(), plain);
  await page.reload();
  await press(page, "Step");
  await tick(page, 2);

  const received = [];
  const site = createServer((request, response) => (received.push(request.url, request.rawHeaders), response.end("other")));
  const other = `http://${await fixture.serve(site)}/`;
  await Promise.all([stranger.waitForURL(other), stranger.evaluate((url) => void (location.href = url), other)]);
  received.push(await stranger.evaluate(() => [document.referrer, document.cookie, { ...sessionStorage }, { ...localStorage }]));
  assert.ok(received.length > 1 && !JSON.stringify(received).includes(secret));
});

live("several CPUs, a context switch and a wait for admission are shown in units", async (fixture) => {
  const steps = "steps = '''job A 5\njob B 1.5\njob C 2\njob D 1\nstep 2.2'''";
  const planner = 'algorithm = "RR"\nquantum = 2\ncpus = 2\nswitch_time = 0.5\nmultiprogramming = 2';
  const page = await fixture.open((await fixture.up(`${steps}\n[planner]\n${planner}`)).url);
  await shows(page, "#clock strong", ["time 2.2"]);
  await shows(page, ".gantt .cpu .who", ["CPU 1", "CPU 2"]);
  await shows(page, ".queue.running .detail", ["CPU 1, quantum 1.8", "CPU 2, quantum 1.8"]);
  await shows(page, ".queue.held b", ["ESI 4"]);
  assert.equal(await page.locator('.gantt [data-esi="3"] path.switching').count(), 1);
  assert.notEqual(await page.locator(".gantt .cpu path.switching").count(), 0);
});

/** Two clicks in one place, with time between them for the page to change. */
async function doubleClick(page, name, changed) {
  const button = page.getByRole("button", { name, exact: true });
  await button.hover();
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    await changed();
  }
}

live("a double click on Kill or Unblock hits no second victim", async (fixture) => {
  const up = await fixture.up(scenario({ steps: "start a\nstart a\nsettle\njob A 2\njob B 3", scripts: 'a = "GET stock\\nGET bell"' }));
  const page = await fixture.open(up.url);
  const commands = [];
  page.on("request", (request) => request.method() === "POST" && commands.push(request.postData().split("\n")[0]));
  await doubleClick(page, "Kill ESI 3", () => shows(page, ".queue.ready b", ["ESI 4"]));
  await doubleClick(page, "Unblock stock", () => page.locator(".tokens .holder", { hasText: "ESI" }).waitFor());
  await press(page, "Pause");
  await page.locator("#reply", { hasText: "paused" }).waitFor();
  assert.deepEqual(commands, ["kill 3", "unblock stock", "pause"]);
});

live("Unblock is refused if the token has another holder than the one shown", async (fixture) => {
  const up = await fixture.up(scenario({ steps: "start a\nstart a\nsettle", scripts: 'a = "GET stock\\nGET bell"' }));
  const page = await fixture.open(up.url);
  await page.route("**/command", async (route) => {
    up.types("unblock stock");
    await up.prints(/passed from console to ESI 1/);
    await route.continue();
  });
  await press(page, "Unblock stock");
  await page.locator("#reply .refused", { hasText: "changed hands" }).waitFor();
  await shows(page, ".tokens .holder", ["ESI 1", "console"]);
});

live("the CPU's row has the turns of ESIs that have no row", async (fixture) => {
  const jobs = Array.from({ length: 70 }, (_, n) => `job J${n} 1`).join("\n");
  const page = await fixture.open((await fixture.up(scenario({ steps: `${jobs}\nsettle`, scripts: "" }))).url);
  await shows(page, ".gantt .more", ["and 6 more"]);
  assert.equal((await page.locator(".gantt .cpu path.running").getAttribute("d")).match(/M/g).length, 70);
});

live("lock clients' longest keys and labels are whole, and their grants and releases are listed", async (fixture) => {
  const up = await fixture.upWith();
  const [key, labels] = [`${"a/long/path/".repeat(42)}the-end!`, ["first", "second"].map((end) => `nightly-backup@build-host-17.example:${end}`)];
  const lock = (label) => fixture.start("redistinto", "lock", "--coordinator", up.coordinator, "--label", label, key, "-c", "echo held; read go");
  const page = await fixture.open(up.url, PHONE);
  await tick(page, 0);
  const holder = lock(labels[0]);
  await holder.prints(/held/);
  lock(labels[1]);
  const [first, second] = labels.map((label) => `client ${label}`);
  await shows(page, ".party span", [first, second]);
  assert.deepEqual(await cutOff(page, ".tokens, .tokens *, .footnotes, .log"), []);
  await shows(page, ".footnotes dd", [second, first, key]);
  holder.types("go");
  await shows(page, ".log li:nth-child(-n + 3)", [`${second} was granted ${key}`, `${first} released ${key}`, `${first} was granted ${key}`]);
});

live("on a phone nothing is cut off or tiny, and the buttons stay in sight and in place", async (fixture) => {
  const page = await fixture.open((await fixture.upAtStart(KITCHEN, "--lang", "es")).url, PHONE);
  const step = page.getByRole("button", { name: "Paso", exact: true });
  const before = await step.boundingBox();
  await page.locator("#scenario button", { hasText: "step 12" }).evaluate((button) => button.click());
  await shows(page, "#clock .alarm", ["⚠ deadlock"]);
  assert.deepEqual(await step.boundingBox(), before);
  assert.deepEqual(await cutOff(page, "html, header, #clock, #pace button, section, .scroll, .esi, .detail"), []);
  assert.ok((await smallestText(page, ".cluster svg")) >= 10);
  await page.locator(".instance").scrollIntoViewIfNeeded();
  assert.ok((await step.boundingBox()).y >= 0);
  const header = await page.locator("header").boundingBox();
  assert.ok(header.y + header.height < 100);
});
