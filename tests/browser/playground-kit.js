// The playground, opened from the disk as a student would, and the things that one does in it.

import { readFile } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import { press } from "./kit.js";

export const PLAYGROUND = pathToFileURL(process.env.PLAYGROUND).href;

/** Waits until the page has caught up with all that was done in it. */
export const settled = (page) => page.locator("main[aria-busy=false]").waitFor();

export async function openPlayground(fixture, hash = "", options = {}) {
  const page = await fixture.open(PLAYGROUND + hash, { locale: "en-GB", offline: true, ...options });
  await settled(page);
  return page;
}

/** A cell of the table of jobs. */
export const cell = (page, column, row) => page.getByLabel(`${column}, row ${row}`, { exact: true });

export async function openFile(page, name, text) {
  await page.locator("#chooser").setInputFiles({ name: `${name}.toml`, mimeType: "text/plain", buffer: Buffer.from(text) });
  await page.waitForURL((url) => new URLSearchParams(url.hash.slice(1)).get("title") === name);
  await settled(page);
}

/** The bytes of the file that the menu saves with this extension. */
export async function save(page, extension) {
  await press(page, "File");
  const [download] = await Promise.all([page.waitForEvent("download"), page.locator("#file-menu button", { hasText: `.${extension}` }).click()]);
  return readFile(await download.path());
}

export async function command(page, line) {
  await settled(page);
  await page.getByLabel("Console").fill(line);
  await page.keyboard.press("Enter");
  await page.locator(".replies pre:last-child", { hasText: `> ${line}` }).waitFor();
  await settled(page);
}
