/** Tests of the page in real Chromium. Each also fails on a console message, an exception or a request. */

import { test as base, expect } from "vitest";
import { nextFrame, openReport, startBrowser } from "../../../scripts/browser.ts";
import { missingCommand, need } from "../tools.ts";
import { pageOf, retold, scheduledTrace } from "./page.ts";

export const test = base.extend({
  /** Started by the first test of a file that needs it. */
  browser: [
    // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern
    async ({}, use) => {
      const browser = missingCommand("chromium") ? undefined : await startBrowser();
      await use(browser);
      await browser?.close();
    },
    { scope: "file" },
  ],
  open: async ({ browser, skip }, use) => {
    need({ skip }, missingCommand("chromium"));
    const context = await browser.newContext({ viewport: { width: 1400, height: 1300 }, offline: true });
    const page = await context.newPage();
    const [problems, requests, opened] = [[], [], []];
    page.setDefaultTimeout(60_000);
    page.on("console", (message) => problems.push(message.text()));
    page.on("pageerror", (error) => problems.push(error.stack));
    page.on("dialog", (dialog) => problems.push(dialog.message()) && dialog.dismiss());
    page.on("request", (request) => requests.push(request.url()));
    await use(async (file, size) => {
      if (size) await page.setViewportSize(size);
      opened.push(`file://${file}`);
      await openReport(page, file);
      return page;
    });
    await context.close();
    expect({ problems, requests: new Set(requests) }).toEqual({ problems: [], requests: new Set(opened) });
  },
});

export const textOf = (page, selector) => page.locator(selector).innerText();
export const expectText = (page, selector) => expect.poll(() => textOf(page, selector), { timeout: 20_000 });
export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const zoneNames = (page) => page.locator("#zones tbody .name").allInnerTexts();

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
  await nextFrame(page);
}

/** A point of a view's canvas, by fractions of its size. */
export async function pointIn(page, view, across, down) {
  const { x, y, width, height } = await page.locator(`#${view} canvas`).boundingBox();
  return [x + across * width, y + down * height];
}

/** How many of a canvas's pixels have exactly this colour. */
export async function pixelsOf(page, view, colour) {
  await nextFrame(page);
  return page.locator(`#${view} canvas`).evaluate((canvas, wanted) => {
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const pixels = new Uint32Array(copy.getImageData(0, 0, canvas.width, canvas.height).data.buffer);
    const [word] = new Uint32Array(Uint8Array.of(...wanted, 255).buffer);
    return pixels.filter((pixel) => pixel === word).length;
  }, colour);
}

/** A grid of 4×4 on two slots. The last work-group takes 9 µs, from 7 µs on, and the others 1 µs. */
export const tailTrace = (more = {}) =>
  retold(scheduledTrace({ times: [...Array(15).fill(1000), 9000], grid: [4, 4, 1], ...more }));

/** At its first launch. */
export async function openTail(open) {
  const page = await open(pageOf(tailTrace()));
  await page.locator("#launches button").first().click();
  await expectText(page, "#view-length").toBe("16.0 µs shown");
  return page;
}
