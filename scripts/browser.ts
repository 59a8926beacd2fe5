/** Opens a page in the system's Chromium, for the tests, the benchmark and the README's picture. */

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium, type Page } from "playwright-core";

export function startBrowser(): Promise<Browser> {
  const candidates = (process.env.PATH ?? "")
    .split(delimiter)
    .map((directory) => join(directory, "chromium"));
  const executablePath = candidates.find(existsSync);
  if (!executablePath) throw new Error("Chromium is not installed (in Debian: chromium)");
  return chromium.launch({ executablePath });
}

/** Until what has been asked for is painted. */
export function nextFrame(page: Page): Promise<void> {
  return page.evaluate(() => new Promise<void>((done) => requestAnimationFrame(() => setTimeout(done))));
}

export async function openReport(page: Page, file: string): Promise<void> {
  await page.goto(pathToFileURL(file).href);
  await page.locator("main, [role=alert]").waitFor({ state: "attached" });
  await nextFrame(page);
}
