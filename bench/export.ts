/** How quickly `kclock export` writes slices, from start to exit. */

import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { root } from "../scripts/tools.js";
import { formatCount } from "../src/base/quantities.js";
import { cli, execute, type Figure, inTurns, milliseconds, node, reportOf } from "./measure.js";

/** In millions of slices a second. */
const targets = { perfetto: 5, chrome: 3 };

export function exporting(directory: string): Figure[] {
  const [trace, output] = ["zones.kct", "export"].map((name) => join(directory, name));
  const args = ["u32[147456]=zeros", "u32=384", "u32=20"].flatMap((arg) => ["--arg", arg]);
  const kernel = join(root, "examples/mandelbrot.comp");
  node(cli, "run", kernel, "--groups", "48,48", ...args, "--timeline", "--repeat", 60, "-o", trace);
  const [{ launches, groups, streams, zones }] = reportOf(trace).kernels;
  const slices = zones.reduce((sum, { count }) => sum + count, launches + groups + streams);
  const figures = Object.entries(targets).map(([format, target]) => {
    const write = milliseconds(() => node(cli, "export", trace, "--format", format, "-o", output));
    const copy = milliseconds(() => execute("dd", `if=${output}`, `of=${output}.copy`, "bs=256K"));
    const afresh = (file: string, measure: () => number) => () => {
      rmSync(file, { force: true });
      return measure();
    };
    const [ms, copyMs] = inTurns(5, afresh(output, write), afresh(`${output}.copy`, copy));
    const rate = slices / ms / 1000;
    return {
      what: `export to ${format}, start to exit: ${formatCount(slices)} slices of ${Math.round(statSync(output).size / slices)} bytes`,
      measured: `${rate.toFixed(1)} M/s (${(ms / copyMs).toFixed(1)} × a copy of the output)`,
      target: `≥ ${target} M/s`,
      isMet: rate >= target,
    };
  });
  for (const file of [trace, output, `${output}.copy`]) rmSync(file);
  return figures;
}
