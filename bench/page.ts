/** How soon a page of a million zones is usable, and how long its frames take, in Chromium without a GPU. */

import { statSync } from "node:fs";
import { join } from "node:path";
import type { Browser, Page } from "playwright-core";
import { nextFrame, openReport, startBrowser } from "../scripts/browser.js";
import { formatCount } from "../src/base/quantities.js";
import { cli, type Figure, node } from "./measure.js";
import { type Shape, writeMadeUpTrace, zonesIn } from "./page-trace.js";

/** Many short rows, as on a GPU; and a few rows with all the zones in them, as on a CPU. */
const shapes: Record<string, Shape> = {
  "132 units": { units: 132, groupsOnUnit: 4, grid: [64, 62], subGroups: 8, turns: 8 },
  "8 units": { units: 8, groupsOnUnit: 1, grid: [250, 250], subGroups: 1, turns: 4 },
};

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** From the start of loading until the zones, which are not what it opens with, have been asked for and painted. */
async function load(browser: Browser, file: string): Promise<{ tab: Page; ms: number }> {
  const tab = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
  await openReport(tab, file);
  await tab.getByRole("button", { name: "Zones", exact: true }).dispatchEvent("click");
  await nextFrame(tab);
  return { tab, ms: await tab.evaluate(() => performance.now()) };
}

/**
 * From a key to the end of the frame that shows it: the handlers, painting, layout and the hand-over to the
 * compositor. The key is pressed as a frame's callbacks are about to run, so no wait for the display is counted.
 */
const frameScript = `(key) => new Promise((done) => {
  let start = 0;
  const channel = new MessageChannel();
  channel.port1.onmessage = () => done(handling + performance.now() - start);
  requestAnimationFrame(() => {
    start = performance.now();
    channel.port2.postMessage(0);
  });
  const pressed = performance.now();
  document.dispatchEvent(new KeyboardEvent("keydown", { key }));
  const handling = performance.now() - pressed;
})`;

/** The median frame at each zoom, from the whole launch down to a nanosecond. */
async function framesByZoom(tab: Page): Promise<number[]> {
  const press = (key: string) => tab.evaluate<number>(`(${frameScript})(${JSON.stringify(key)})`);
  const medians = [];
  await press("0");
  for (let shown = "", before = "?"; shown !== before; ) {
    const frames = [];
    for (const key of "wswswsw") frames.push(await press(key));
    medians.push(median(frames));
    [before, shown] = [shown, await tab.locator("#view-length").innerText()];
  }
  return medians;
}

export async function page(directory: string): Promise<Figure[]> {
  const [trace, file] = [join(directory, "page.kct"), join(directory, "page.html")];
  const browser = await startBrowser();
  const figures: Figure[] = [];
  try {
    for (const [name, shape] of Object.entries(shapes)) {
      writeMadeUpTrace(trace, shape);
      node(cli, "report", trace, "--html", file);
      const loads = [];
      let tab: Page | undefined;
      for (let round = 0; round < 5; round++) {
        await tab?.close();
        const loaded = await load(browser, file);
        tab = loaded.tab;
        loads.push(loaded.ms);
      }
      if (!tab || (await tab.getByText("Thinned.").count()) > 0) throw new Error("the page lacks some zones");
      const frames = [];
      for (const detail of ["Zones", "Work-groups", "Units"]) {
        await tab.getByRole("button", { name: detail, exact: true }).click();
        frames.push(...(await framesByZoom(tab)));
      }
      await tab.close();
      const [ms, worst] = [median(loads), Math.max(...frames)];
      const what = `page of ${formatCount(zonesIn(shape))} zones on ${name}`;
      figures.push(
        {
          what: `${what}, ${(statSync(file).size / 1e6).toFixed(1)} MB: usable after`,
          measured: `${(ms / 1000).toFixed(2)} s`,
          target: "≤ 2 s",
          isMet: ms <= 2000,
        },
        {
          what: `${what}: a frame at the slowest zoom and detail`,
          measured: `${worst.toFixed(1)} ms (${median(frames).toFixed(1)} at the median one)`,
          target: "< 16 ms",
          isMet: worst < 16,
        },
      );
    }
  } finally {
    await browser.close();
  }
  return figures;
}
