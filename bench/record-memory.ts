/** That `kclock record` needs no more memory for a longer run. */

import { rmSync, statSync } from "node:fs";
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
  const traceMiB: number[] = [];
  const recording = (launches: number, index: number) => () => {
    const program = [host, "each", module, ...Array(launches).fill(5000)];
    const peak = peakMiB(directory, "record", "-o", trace, "--", ...program);
    traceMiB[index] = Math.round(statSync(trace).size / 2 ** 20);
    rmSync(trace);
    return peak;
  };
  const [small, large] = inTurns(3, ...[100, 1000].map(recording));
  return [
    {
      what: `record's own peak memory: a trace of ${traceMiB[1]} MiB against one of ${traceMiB[0]} MiB`,
      measured: `${(large / small).toFixed(2)} × (${large} and ${small} MiB)`,
      target: "≤ 1.10 ×",
      isMet: large / small <= 1.1,
    },
  ];
}
