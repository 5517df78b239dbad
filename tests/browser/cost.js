// What an open page costs a long script: time, the planner's CPU and the planner's memory.
// Runs with and without a page take turns on one cluster. It reads /proc, so it needs Linux.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ANY_PORT, launch, withBench } from "./kit.js";

const STATEMENTS = 200_000;
const ROUNDS = Number(process.env.ROUNDS ?? 7);

const median = (runs, name) => runs.map((run) => run[name]).sort((a, b) => a - b)[runs.length >> 1];
const cpuSeconds = (pid) => parseInt(readFileSync(`/proc/${pid}/schedstat`, "utf8")) / 1e9;
const memoryMiB = (pid) => readFileSync(`/proc/${pid}/status`, "utf8").match(/VmRSS:\s*(\d+)/)[1] / 1024;

const browser = await launch();
// The script keeps every token that it takes, and a snapshot's cost grows with those.
for (const keys of [100, STATEMENTS / 2]) {
  await withBench(browser, async (bench) => {
    const pairs = Array.from({ length: STATEMENTS / 2 }, (_, n) => `GET k${n % keys}\nSET k${n % keys} ${n}\n`);
    writeFileSync(join(bench.folder, "long.esi"), pairs.join(""));
    const coordinator = ["--coordinator", await bench.start("coordinator", "--listen", ANY_PORT, "--entries", "131072").listening()];
    await bench.start("instance", ...coordinator, "--dump-interval-s", "86400").prints(/joined/);
    const planner = bench.start("planner", ...coordinator, "--listen", ANY_PORT);
    const reach = [...coordinator, "--planner", await planner.listening()];

    async function run() {
      const [began, cpu] = [performance.now(), cpuSeconds(planner.pid)];
      await bench.start("esi", "long.esi", ...reach).prints(/finished/);
      return { seconds: (performance.now() - began) / 1000, cpu: cpuSeconds(planner.pid) - cpu, memory: memoryMiB(planner.pid) };
    }

    await run();
    const [alone, watched] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      alone.push(await run());
      const web = bench.start("redistinto", "web", "--listen", ANY_PORT, ...reach);
      const page = await bench.open(`http://${await web.listening()}/`);
      await page.locator(".entries").waitFor();
      watched.push(await run());
      await page.close();
      await web.stop();
    }
    console.log(`${STATEMENTS} statements on ${keys} keys, medians of ${ROUNDS} runs`);
    for (const [name, runs] of [["no page", alone], ["a page", watched]]) {
      const all = (figure) => runs.map((one) => one[figure].toFixed(1)).join(" ");
      console.log(`  ${name}: ${median(runs, "seconds").toFixed(2)} s (${all("seconds")}),`,
        `planner's CPU ${median(runs, "cpu").toFixed(2)} s, its MiB after each run: ${all("memory")}`);
    }
  });
}
await browser.close();
