// The real programs and a real browser, for one test. Every wait is for an event.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";

/** How long any one wait may take, even on a busy machine. */
export const TIMEOUT_MS = 60_000;
export const ANY_PORT = "127.0.0.1:0";

export const PHONE = { viewport: { width: 360, height: 700 }, hasTouch: true, isMobile: true };

export function launch() {
  return chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
  });
}

/** Runs `work` with a fixture, and then ends all that was started on it. */
export async function withFixture(browser, work) {
  const fixture = new Fixture(browser);
  try {
    await work(fixture);
    assert.deepEqual(fixture.errors, []);
  } finally {
    for (const undo of fixture.undo.reverse()) await undo();
  }
}

class Fixture {
  /** Scripts' errors, dialogs, breaches of the content policy, and requests to other servers. */
  errors = [];
  folder = mkdtempSync(join(tmpdir(), "redistinto-browser-"));
  undo = [() => rmSync(this.folder, { recursive: true })];

  constructor(browser) {
    this.browser = browser;
  }

  /** Starts one of the five programs, with no settings from outside. */
  start(name, ...flags) {
    const child = spawn(join(process.env.PROGRAMS, name), flags, { cwd: this.folder, env: { PATH: process.env.PATH } });
    const ended = once(child, "close");
    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text) => ((output += text), child.emit("output")));
    }
    const program = {
      pid: child.pid,
      types: (line) => child.stdin.write(`${line}\n`),
      /** Waits for `pattern` in its output, and returns the first group. */
      async prints(pattern) {
        const signal = AbortSignal.timeout(TIMEOUT_MS);
        while (!pattern.test(output)) {
          await once(child, "output", { signal }).catch(() => assert.fail(`no ${pattern} in:\n${output}`));
        }
        return pattern.exec(output)[1];
      },
      listening: () => program.prints(/^listening on (\S+)\n/m),
      stop: () => (child.kill("SIGTERM"), ended),
    };
    this.undo.push(program.stop);
    return program;
  }

  /** `redistinto up --web` with these arguments. */
  async upWith(...flags) {
    const up = this.start("redistinto", "up", ...flags, "--web", ANY_PORT, "--coordinator", ANY_PORT, "--planner", ANY_PORT);
    up.coordinator = await up.listening();
    up.url = await up.prints(/(http:\S+)\n/);
    return up;
  }

  /** The same on this scenario, which waits at tick 0. */
  upAtStart(scenario, ...flags) {
    writeFileSync(join(this.folder, "scenario.toml"), scenario);
    return this.upWith("scenario.toml", ...flags);
  }

  /** The same, once the steps that are written in it are done. */
  async up(scenario, ...flags) {
    const up = await this.upAtStart(scenario, ...flags);
    const steps = /steps = ('''|""")(.*?)\1/s.exec(scenario)[2].trim().split("\n").length;
    const { origin, hash } = new URL(up.url);
    const answer = await fetch(`${origin}/command?${hash.slice(1)}`, { method: "POST", headers: { origin }, body: `run-to ${steps}` });
    assert.equal((await answer.json()).ok, true);
    return up;
  }

  /** `redistinto web` with no cluster: where the planner should be, every connection is closed. */
  async webAlone() {
    const absent = await this.serve(createServer().on("connection", (socket) => socket.destroy()));
    const web = this.start("redistinto", "web", "--listen", ANY_PORT, "--planner", absent);
    return `http://${await web.listening()}/`;
  }

  /** Starts a server of the test's own, and returns its address. */
  async serve(server) {
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.undo.push(() => (server.close(), server.closeAllConnections()));
    return `127.0.0.1:${server.address().port}`;
  }

  async blankPage(options = {}) {
    const context = await this.browser.newContext({ viewport: { width: 1366, height: 900 }, ...options });
    this.undo.push(() => context.close());
    context.setDefaultTimeout(TIMEOUT_MS);
    return context.newPage();
  }

  /** One of the product's pages, watched for errors. */
  async open(url, options) {
    const page = await this.blankPage(options);
    const report = (words) => this.errors.push(words);
    page.on("pageerror", (error) => report(error.stack));
    page.on("dialog", (dialog) => (report(`a dialog: ${dialog.message()}`), dialog.dismiss()));
    page.on("console", (line) => line.type() === "error" && !line.text().includes("net::ERR_") && report(line.text()));
    page.on("request", (request) => new URL(request.url()).host === new URL(url).host || report(request.url()));
    await page.goto(url);
    return page;
  }
}

/** Waits until the elements that `selector` finds have exactly these texts. */
export async function shows(page, selector, texts) {
  const same = ([selector, texts]) =>
    JSON.stringify([...document.querySelectorAll(selector)].map((node) => node.textContent)) === JSON.stringify(texts);
  await page.waitForFunction(same, [selector, texts]).catch(async (error) => {
    assert.deepEqual(await page.locator(selector).allTextContents(), texts);
    throw error;
  });
}

export const press = (page, name) => page.getByRole("button", { name, exact: true }).last().click();

export const tick = (page, n) => shows(page, "#clock strong", [`tick ${n}`]);

/** The height on the screen, in pixels, of the smallest text in these SVG pictures. */
export const smallestText = (page, pictures) =>
  page.locator(`${pictures} text`).evaluateAll((texts) =>
    Math.min(...texts.map((text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().d)));

/** The texts of those of these elements that hide a part of themselves, or stick out of the window. */
export const cutOff = (page, selector) =>
  page.locator(selector).evaluateAll((all) =>
    all.filter((it) => it.scrollWidth > it.clientWidth + 1 || it.getBoundingClientRect().right > document.documentElement.clientWidth)
      .map((it) => it.textContent));
