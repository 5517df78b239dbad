// The playground gives what the real processes give: the same events, and the same files.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { after, test } from "node:test";
import { launch, TIMEOUT_MS, withFixture } from "./kit.js";
import { openFile, openPlayground, save } from "./playground-kit.js";

const ROOT = resolve(import.meta.dirname, "../..");
const SHARED = resolve(ROOT, "../shared");
const SCRIPTS = join(SHARED, "course-scripts");

const browser = await launch();
after(() => browser.close());

/** What `redistinto run` prints. It exits with 1 if an ESI aborts or is left blocked. */
function run(folder, ...flags) {
  const options = { cwd: folder, env: { PATH: process.env.PATH }, encoding: "utf8", timeout: TIMEOUT_MS, maxBuffer: 1 << 28 };
  const { status, stdout, stderr } = spawnSync(join(process.env.PROGRAMS, "redistinto"), ["run", ...flags], options);
  assert.ok(status === 0 || status === 1, stderr);
  return stdout;
}

/** The scenario with the course's scripts that it starts, since a page cannot read files beside it. */
function withScripts(text) {
  const started = new Set([...text.matchAll(/^start (\S+)/gm)].map(([, name]) => name));
  const entries = [...started].filter((name) => existsSync(join(SCRIPTS, name)))
    .map((name) => `${JSON.stringify(name)} = ${JSON.stringify(readFileSync(join(SCRIPTS, name), "utf8"))}\n`);
  return entries.length === 0 ? text : (/^\[scripts\]/m.test(text) ? text : `${text}\n[scripts]\n`).replace("[scripts]\n", (heading) => heading + entries.join(""));
}

/** The lines, without the seconds for which a token was held or awaited. Only ticks pass in virtual time. */
const withoutSeconds = (events) => String(events).replace(/"(held|waited)_s":[\d.e-]+/g, "SECONDS").split("\n");

for (const [name, folder] of [
  ["examples", join(ROOT, "configs/scenarios")],
  ["shared scenarios", join(SHARED, "scenarios")],
  ["shared exercises", join(SHARED, "exercises")],
]) {
  test(`the events of the ${name} are those of the real processes`, { skip: !existsSync(folder) && `there is no ${folder}` }, (t) =>
    withFixture(browser, async (fixture) => {
      const page = await openPlayground(fixture);
      const files = readdirSync(folder).filter((file) => file.endsWith(".toml"));
      assert.ok(files.length > 0);
      for (const file of files) {
        const real = run(fixture.folder, "--json", ...(existsSync(SCRIPTS) ? ["--scripts", SCRIPTS] : []), join(folder, file));
        await openFile(page, basename(file, ".toml"), withScripts(readFileSync(join(folder, file), "utf8")));
        assert.deepEqual(withoutSeconds(await save(page, "jsonl")), withoutSeconds(real), file);
      }
      t.diagnostic(`${files.length} ${name}`);
    }));
}

test("the saved chart and figures are those of `redistinto run`, and the saved scenario runs there", () =>
  withFixture(browser, async (fixture) => {
    for (const [hash, flags] of [["#example=two-cpus", []], ["#example=exam&view=compare", ["--compare"]]]) {
      const page = await openPlayground(fixture, hash);
      const title = new URLSearchParams(hash.slice(1)).get("example");
      writeFileSync(join(fixture.folder, `${title}.toml`), await save(page, "toml"));
      run(fixture.folder, `${title}.toml`, "--svg", `${title}.svg`, "--tikz", `${title}.tex`, "--csv", `${title}.csv`, ...flags);
      for (const extension of ["svg", "tex", "csv"]) {
        const real = readFileSync(join(fixture.folder, `${title}.${extension}`), "utf8");
        assert.equal(String(await save(page, extension)), real.replaceAll(`${title}.toml`, title), extension);
      }
      const [png, svg] = [await save(page, "png"), String(await save(page, "svg"))];
      assert.equal(String(png.subarray(1, 4)), "PNG");
      assert.equal(png.readUInt32BE(16), 2 * /width="(\d+)"/.exec(svg)[1]);
    }
  }));
