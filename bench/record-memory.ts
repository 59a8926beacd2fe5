/** That `kclock record` needs no more memory for a longer run. */

import { rmSync } from "node:fs";
import { join } from "node:path";
import { root } from "../scripts/tools.js";
import { execute, type Figure, inTurns, peakMiB, shader } from "./measure.js";

export function recordMemory(directory: string): Figure[] {
  const [host, module, trace] = ["host", "tally.spv", "trace.kct"].map((name) => join(directory, name));
  execute(
    "c++",
    "-std=c++17",
    "-pthread",
    join(root, "test/inputs/programs/host.cpp"),
    "-lvulkan",
    "-o",
    host,
  );
  execute("glslangValidator", "-V", shader("tally.comp"), "-o", module);
  const recording = (launches: number) => () => {
    const program = [host, "each", module, ...Array(launches).fill(5000)];
    const peak = peakMiB(directory, "record", "-o", trace, "--", ...program);
    rmSync(trace);
    return peak;
  };
  const [small, large] = inTurns(3, ...[100, 1000].map(recording));
  return [
    {
      what: "record's own peak memory: 1,000 launches of 5,000 work-groups against 100",
      measured: `${(large / small).toFixed(2)} × (${large} and ${small} MiB)`,
      target: "≤ 1.10 ×",
      isMet: large / small <= 1.1,
    },
  ];
}
