// Redraws the manual's pictures into the folder that is named, from real clusters.

import { join } from "node:path";
import { launch, press, shows, withFixture } from "./kit.js";
import { openPlayground } from "./playground-kit.js";
import { crowd, KITCHEN } from "./scenarios.js";

const browser = await launch();
const save = (page, name, options) => page.screenshot({ path: join(process.argv[2], name), ...options });

for (const [name, scenario, colorScheme] of [["live.png", KITCHEN, "light"], ["live-50.png", crowd(), "dark"]]) {
  await withFixture(browser, async (fixture) => {
    const page = await fixture.open((await fixture.up(scenario)).url, { colorScheme });
    await page.locator(".entries").first().waitFor();
    const { y, height } = await page.locator("main").boundingBox();
    await save(page, name, { fullPage: true, clip: { x: 0, y: 0, width: 1366, height: y + height - 40 } });
  });
}

await withFixture(browser, async (fixture) => {
  const page = await fixture.open((await fixture.upWith("replacement.toml")).url);
  await press(page, "Finish");
  await page.locator(".stages").waitFor();
  await page.locator('[data-panel="instances"]').screenshot({ path: join(process.argv[2], "replacement.png") });
});

await withFixture(browser, async (fixture) => {
  const options = { reducedMotion: "reduce", viewport: { width: 1366, height: 768 } };
  const page = await fixture.open(`${await fixture.webAlone()}demo`, options);
  await shows(page, ".how-many", ["5"]);
  await press(page, (await page.locator(".order").textContent()).slice(0, 2));
  for (let step = 0; step < 7; step++) await press(page, "Step");
  await page.locator(".process.revoked").waitFor();
  await save(page, "demo.png");
});

await withFixture(browser, async (fixture) => save(await openPlayground(fixture), "playground.png"));
await browser.close();
