/**
 * Remakes `docs/reference/page.png` from a fresh recording of the example. Install the fonts Inter and JetBrains Mono
 * first, or the picture has the system's own.
 */

import { execFileSync } from "node:child_process";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { withScratch } from "../src/base/files.js";
import { nextFrame, openReport, startBrowser } from "./browser.js";
import { root } from "./tools.js";

const args = ["u32[147456]=zeros", "u32=384", "u32=2000"].flatMap((arg) => ["--arg", arg]);
// Without its last rows the picture is lopsided, so a CPU driver's threads get unequal shares and there is a finding.
const options = [
  "--groups",
  "48,36",
  ...args,
  "--probes",
  "loops",
  "--timeline",
  "--repeat",
  "9",
  "--html",
  "page.html",
];

await withScratch(async (cwd) => {
  const command = [join(root, "dist/cli/main.js"), "run", "mandelbrot.comp", ...options];
  // A copy, so that the page shows no path of this checkout.
  copyFileSync(join(root, "examples/mandelbrot.comp"), join(cwd, "mandelbrot.comp"));
  execFileSync(process.execPath, command, { cwd, stdio: "inherit" });
  const browser = await startBrowser();
  try {
    const page = await browser.newPage({ viewport: { width: 1400, height: 800 }, colorScheme: "dark" });
    await openReport(page, join(cwd, "page.html"));
    await page.locator("#heat-map canvas").click();
    await page.mouse.move(0, 0);
    // From the middle of the grid to the edge of the set, where the first thread runs out of work.
    for (const key of ["ArrowUp", ...Array(15).fill("ArrowRight"), ..."fssss"])
      await page.keyboard.press(key);
    await page.locator("#heat-map canvas").blur();
    await nextFrame(page);
    const height = await page
      .locator("#kernel")
      .evaluate((end) => end.getBoundingClientRect().bottom + scrollY);
    const clip = { x: 0, y: 0, width: 1400, height: height + 16 };
    await page.screenshot({ path: join(root, "docs/reference/page.png"), fullPage: true, clip });
  } finally {
    await browser.close();
  }
});
