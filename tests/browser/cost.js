// What an open page costs a long script: its speed, the planner's CPU and the planner's memory.
//
// A machine's speed drifts by more than a page costs, so whole runs cannot be compared. Instead
// the page is hidden and shown in turn while the script runs. It reads /proc, so it needs Linux.

import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ANY_PORT, launch, withFixture } from "./kit.js";

const STATEMENTS = 200_000;
const TURN_MS = 1000;
const TURNS = Number(process.env.TURNS ?? 120);

const cpuSeconds = (pid) => parseInt(readFileSync(`/proc/${pid}/schedstat`, "utf8")) / 1e9;
const memoryMiB = (pid) => readFileSync(`/proc/${pid}/status`, "utf8").match(/VmRSS:\s*(\d+)/)[1] / 1024;
const change = (from, to) => `${to >= from ? "+" : ""}${((100 * to) / from - 100).toFixed(1)}%`;

function hide(hidden) {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}

const browser = await launch();
// The script keeps every token that it takes, and a snapshot's cost grows with those.
for (const keys of [100, STATEMENTS / 2]) {
  await withFixture(browser, async (fixture) => {
    const key = (n) => String(n % keys).padStart(6, "0");
    const pairs = Array.from({ length: STATEMENTS / 2 }, (_, n) => `GET ${key(n)}\nSET ${key(n)} v\n`);
    writeFileSync(join(fixture.folder, "long.esi"), pairs.join(""));
    const coordinator = ["--coordinator", await fixture.start("coordinator", "--listen", ANY_PORT, "--entries", "131072").listening()];
    await fixture.start("instance", ...coordinator, "--dump-interval-s", "86400").prints(/joined/);
    const planner = fixture.start("planner", ...coordinator, "--listen", ANY_PORT);
    const reach = [...coordinator, "--planner", await planner.listening()];
    const page = await fixture.open(`http://${await fixture.start("redistinto", "web", "--listen", ANY_PORT, ...reach).listening()}/`);
    // The operations log grows by a line for each statement, and looking at it disturbs no one.
    const log = join(fixture.folder, "data/coordinator/operations.log");
    const now = () => ({ work: statSync(log).size, seconds: performance.now() / 1000, cpu: cpuSeconds(planner.pid) });

    const [shown, hidden] = [{ work: 0, seconds: 0, cpu: 0 }, { work: 0, seconds: 0, cpu: 0 }];
    const memory = [];
    for (let turn = 0; turn < TURNS; ) {
      let finished = false;
      fixture.start("esi", "long.esi", ...reach).prints(/finished/).then(() => (finished = true), () => {});
      for (; !finished && turn < TURNS; turn++) {
        const sum = turn % 2 ? hidden : shown;
        await page.evaluate(hide, sum === hidden);
        const before = now();
        await sleep(TURN_MS);
        const after = now();
        if (!finished && after.work > before.work) for (const name in sum) sum[name] += after[name] - before[name];
      }
      memory.push(memoryMiB(planner.pid).toFixed(1));
    }
    console.log(`${keys} keys, with the page shown: speed ${change(hidden.work / hidden.seconds, shown.work / shown.seconds)},`,
      `planner's CPU for each statement ${change(hidden.cpu / hidden.work, shown.cpu / shown.work)};`,
      `its MiB after each run: ${memory.join(" ")}`);
  });
}
await browser.close();
