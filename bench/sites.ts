/** The benchmarks of automatic sites: what a probe costs on the device, and what placing probes costs on the host. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../scripts/tools.js";
import { writeOutput } from "../src/base/files.js";
import { instrument } from "../src/index.js";
import { cli, execute, type Figure, inTurns, milliseconds, node, reportOf } from "./measure.js";

export function probeCost(directory: string): Figure[] {
  const trace = join(directory, "cost.kct");
  const args = ["--groups", 4, "--repeat", 40, "--arg", "u32[256]=0", "--arg", "u32=200", "-o", trace];
  // The three loops of one sub-group follow each other within microseconds.
  const [ratio] = inTurns(9, () => {
    node(cli, "run", join(root, "bench/probe-cost.comp"), ...args);
    const { zones } = reportOf(trace).kernels[0];
    const ns = (name: string) => zones.find((zone) => zone.name === name)?.totalNs ?? Number.NaN;
    return (ns("probes") - ns("nothing")) / (ns("reads") - ns("nothing"));
  });
  const what = `a probe in summary mode against a bare clock read, on ${reportOf(trace).devices[0].driver}`;
  return [{ what, measured: `${ratio.toFixed(2)} ×`, target: "≤ 1.5 ×", isMet: ratio <= 1.5 }];
}

const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index)).join("\n");

/** Both have a return inside a timed loop, for which the module is read and planned twice. */
const shapes: Record<string, (scale: number) => string> = {
  // The most work for the planner.
  "many functions": (scale) => `
    uint scramble(uint value) { return value * value + 1; }
    ${lines(
      100 * scale,
      (index) => `
      uint work${index}(uint value) {
        for (uint row = 0; row < values[0]; row++) {
          for (uint column = 0; column < values[1]; column++) {
            value = value * ${index}u + values[row + column];
            if (value == values[2]) break;
          }
          if (values[3] == row) return value;
          barrier();
        }
        return scramble(value);
      }`,
    )}
    ${mainAround(lines(100 * scale, (index) => `value = work${index}(value);`))}`,
  // The least work for spirv-opt.
  "straight code": (scale) =>
    mainAround(lines(2000 * scale, (index) => `value = value * ${index}u + values[${index % 50}];`)),
};

function mainAround(body: string): string {
  return `
    void main() {
      uint value = 1;
      for (uint round = 0; round < values[4]; round++) {
        ${body}
        if (value == 0) return;
      }
      values[5] = value;
    }`;
}

export function instrumenting(directory: string): Figure[] {
  const [source, module] = [join(directory, "large.comp"), join(directory, "large.spv")];
  return Object.entries(shapes).flatMap(([shape, write]) => {
    const [small, large] = [1, 10].map((scale) => {
      writeOutput(
        source,
        `#version 450\nlayout(binding = 0) buffer Values { uint values[]; };\n${write(scale)}`,
      );
      execute("glslangValidator", "-V", "-g", source, "-o", module);
      return readFileSync(module);
    });
    const timeOf = (bytes: Uint8Array, times: number) =>
      milliseconds(() => {
        for (let time = 0; time < times; time++) instrument(bytes, { probes: ["all"] });
      });
    const optimiser = milliseconds(() => execute("spirv-opt", module, "-o", join(directory, "same.spv")));
    // The small module is done ten times, so that both measurements have their share of garbage collection.
    const [tenSmallMs, largeMs, optimiserMs] = inTurns(11, timeOf(small, 10), timeOf(large, 1), optimiser);
    const growth = (10 * largeMs) / tenSmallMs;
    return [
      {
        what: `--probes all on ${(large.length / 2 ** 20).toFixed(1)} MiB of ${shape}, against spirv-opt with no passes`,
        measured: `${(largeMs / optimiserMs).toFixed(2)} × (${largeMs.toFixed(0)} ms)`,
        target: "< 1 ×",
        isMet: largeMs < optimiserMs,
      },
      {
        what: "the same, against a tenth of the module",
        measured: `${growth.toFixed(1)} ×`,
        target: "≤ 12 ×",
        isMet: growth <= 12,
      },
    ];
  });
}
