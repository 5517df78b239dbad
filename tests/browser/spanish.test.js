// Both pages under `--lang es`.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, press, shows, withFixture } from "./kit.js";
import { KITCHEN } from "./scenarios.js";

const browser = await launch();
after(() => browser.close());

test("the pages are in Spanish, and their buttons and keys still work", () =>
  withFixture(browser, async (fixture) => {
    const { url } = await fixture.up(KITCHEN, "--lang", "es");
    const page = await fixture.open(url);
    await page.getByRole("heading", { name: "Bloqueados" }).waitFor();
    assert.equal(await page.locator("html").getAttribute("lang"), "es");
    await press(page, "Paso");
    await page.locator("#reply", { hasText: "en pausa en el instante" }).waitFor();

    await page.getByRole("link", { name: "Demostración del token" }).click();
    await shows(page, ".play", ["Reproducir"]);
    await page.keyboard.press("s");
    await shows(page, ".letter > text", ["pedido"]);
    await page.locator(".caption", { hasText: "pide el token, que está libre" }).waitFor();
  }));
