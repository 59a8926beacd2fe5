/** The benchmarks of automatic sites: what a probe costs on the device, and what placing probes costs on the host. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../scripts/tools.js";
import { writeOutput } from "../src/files.js";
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

/** Every function has nested loops, a call, a barrier and a return from inside a loop, which is the dearest case. */
function largeShader(functions: number): string {
  const body = (index: number) => `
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
    }`;
  const each = (text: (index: number) => string) =>
    Array.from({ length: functions }, (_, index) => text(index)).join("\n");
  return `#version 450
    layout(binding = 0) buffer Values { uint values[]; };
    uint scramble(uint value) { return value * value + 1; }
    ${each(body)}
    void main() {
      uint value = 1;
      for (uint round = 0; round < values[4]; round++) {
        ${each((index) => `value = work${index}(value);`)}
        if (value == 0) return;
      }
      values[5] = value;
    }`;
}

export function instrumenting(directory: string): Figure[] {
  const [small, large] = [200, 2000].map((functions) => {
    const [source, module] = ["comp", "spv"].map((extension) => join(directory, `${functions}.${extension}`));
    writeOutput(source, largeShader(functions));
    execute("glslangValidator", "-V", "-g", source, "-o", module);
    return { module, bytes: readFileSync(module) };
  });
  const timeOf = ({ bytes }: typeof small, times: number) =>
    milliseconds(() => {
      for (let time = 0; time < times; time++) instrument(bytes, { probes: ["all"] });
    });
  const optimiser = milliseconds(() => execute("spirv-opt", large.module, "-o", join(directory, "same.spv")));
  // The small module is done ten times, so that both measurements have their share of garbage collection.
  const [tenSmallMs, largeMs, optimiserMs] = inTurns(11, timeOf(small, 10), timeOf(large, 1), optimiser);
  const growth = (10 * largeMs) / tenSmallMs;
  const size = `${(large.bytes.length / 2 ** 20).toFixed(1)} MiB`;
  return [
    {
      what: `--probes all on a module of ${size}, against spirv-opt with no passes`,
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
}
