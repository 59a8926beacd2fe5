/** The benchmarks of OpenCL: what kernel-life probes cost a kernel, and what the layer adds to a launch. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { conda, root } from "../scripts/tools.js";
import { cli, execute, type Figure, inTurns, reportOf } from "./measure.js";

const runtimes = { "PoCL 7.1": conda.pocl, "Intel's CPU runtime": conda.intel };
const launches = 2000;

export function opencl(directory: string): Figure[] {
  const [trace, scenes] = [join(directory, "opencl.kct"), join(directory, "scenes")];
  execute(
    "c++",
    "-std=c++17",
    "-pthread",
    join(root, "test/inputs/programs/opencl-scenes.cpp"),
    "-lOpenCL",
    "-o",
    scenes,
  );
  return Object.entries(runtimes).flatMap(([name, { prefix, stamp }]) => {
    if (!existsSync(stamp)) throw new Error(`${name} is not installed; \`npm test\` does that`);
    const variables = [
      `OCL_ICD_VENDORS=${prefix}/etc/OpenCL/vendors`,
      `LD_PRELOAD=${prefix}/lib/libstdc++.so.6`,
    ];
    const onRuntime = (...words: (string | number)[]) => execute("env", ...variables, ...words);
    const kclock = (...words: (string | number)[]) => onRuntime(process.execPath, cli, ...words);

    const sizes = ["--groups", 256, "--group-size", 64, "--arg", "f32[16384]=random", "--arg", "u32=500"];
    const [slowdown] = inTurns(5, () => {
      kclock("run", join(root, "bench/polynomial.cl"), ...sizes, "--repeat", 21, "-o", trace);
      return reportOf(trace).kernels[0].slowdown ?? Number.NaN;
    });
    const [recordedUs, aloneUs] = inTurns(
      5,
      () => Number.parseFloat(kclock("record", "-o", trace, "--", scenes, "rapid", launches)),
      () => Number.parseFloat(onRuntime(scenes, "rapid", launches)),
    );
    return [
      {
        what: `kernel-life probes on a compute-bound kernel, ${name}`,
        measured: `${slowdown.toFixed(3)} ×`,
        target: "≤ 1.15 ×",
        isMet: slowdown <= 1.15,
      },
      {
        what: `added to each launch and its clFinish, ${name}`,
        measured: `${(recordedUs - aloneUs).toFixed(0)} µs (${(recordedUs / aloneUs).toFixed(1)} ×)`,
        target: "all recorded",
        isMet: reportOf(trace).kernels[0].launches === launches + 1,
      },
    ];
  });
}
