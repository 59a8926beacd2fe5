/**
 * `npm run bench [NAME…]`: kclock's speed and memory against its targets. Each figure is a median, and is
 * measured in turns with what it is compared to, so that a noisy machine disturbs both alike.
 */

import { readFileSync, rmSync, statSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { root } from "../scripts/tools.js";
import { withScratch, writeOutput } from "../src/files.js";
import { table } from "../src/present/text.js";
import { formatCount } from "../src/quantities.js";
import { cudaCapture } from "./cuda.js";
import { exporting } from "./export.js";
import { falseAlarms, predictedGain } from "./findings.js";
import { cli, execute, type Figure, inTurns, milliseconds, node, reportOf, shader } from "./measure.js";
import { opencl } from "./opencl.js";
import { page } from "./page.js";
import { ptxProbes, ptxSpeed } from "./ptx.js";
import { instrumenting, probeCost } from "./sites.js";
import { zones } from "./zones.js";

const benchmarks: Record<string, (directory: string) => Figure[] | Promise<Figure[]>> = {
  zones,
  "ptx-probes": ptxProbes,
  "ptx-speed": ptxSpeed,
  cuda: cudaCapture,
  export: exporting,
  page,
  "predicted-gain": predictedGain,
  "false-alarms": falseAlarms,
  probes(directory) {
    const size = 256;
    const trace = join(directory, "matmul.kct");
    const args = [...Array(3).fill(`f32[${size * size}]=random`), `u32=${size}`].flatMap((arg) => [
      "--arg",
      arg,
    ]);
    const [slowdown] = inTurns(5, () => {
      node(
        cli,
        "run",
        shader("matmul.comp"),
        "--groups",
        `${size / 16},${size / 16}`,
        ...args,
        "--repeat",
        21,
        "-o",
        trace,
      );
      return reportOf(trace).kernels[0].slowdown ?? Number.NaN;
    });
    const what = `entry and exit probes, ${size}² tiled matmul on ${reportOf(trace).devices[0].driver}`;
    return [{ what, measured: `${slowdown.toFixed(3)} ×`, target: "≤ 1.08 ×", isMet: slowdown <= 1.08 }];
  },

  "probe-cost": probeCost,

  instrument: instrumenting,

  opencl,

  report(directory) {
    const [kernel, trace] = [join(directory, "empty.comp"), join(directory, "large.kct")];
    writeOutput(kernel, "#version 450\nlayout(local_size_x_id = 0) in;\nvoid main() {}\n");
    // A work-group with a single record is the analysis's worst case.
    return [64, 1].map((lanes) => {
      node(
        cli,
        "run",
        kernel,
        "--block",
        lanes,
        "--groups",
        `1000,${lanes === 1 ? 400 : 50}`,
        "--repeat",
        100,
        "-o",
        trace,
      );
      const { streams, groups } = reportOf(trace).kernels[0];
      const [ms, readMs] = inTurns(
        5,
        milliseconds(() => reportOf(trace)),
        milliseconds(() => execute("cksum", trace)),
      );
      rmSync(trace);
      const rate = streams / ms / 1000;
      return {
        what: `report, start to exit: ${formatCount(streams)} records, ${streams / groups} to a work-group`,
        measured: `${rate.toFixed(1)} M/s (${(ms / readMs).toFixed(1)} × cksum)`,
        target: "≥ 20 M/s",
        isMet: rate >= 20,
      };
    });
  },

  memory(directory) {
    const [host, module, trace, hook, peak] = ["host", "tally.spv", "trace.kct", "hook.cjs", "peak"].map(
      (name) => join(directory, name),
    );
    execute("c++", "-std=c++17", "-pthread", join(root, "test/programs/host.cpp"), "-lvulkan", "-o", host);
    execute("glslangValidator", "-V", shader("tally.comp"), "-o", module);
    writeOutput(
      hook,
      `process.on("exit", () => require("fs").writeFileSync(__dirname + "/peak", String(process.resourceUsage().maxRSS)));`,
    );
    const traceMiB: number[] = [];
    const peakMiB = (launches: number, index: number) => () => {
      node("-r", hook, cli, "record", "-o", trace, "--", host, "each", module, ...Array(launches).fill(5000));
      traceMiB[index] = Math.round(statSync(trace).size / 2 ** 20);
      rmSync(trace);
      return Math.round(Number(readFileSync(peak, "utf8")) / 1024);
    };
    const [small, large] = inTurns(3, ...[100, 1000].map(peakMiB));
    return [
      {
        what: `record's own peak memory: a trace of ${traceMiB[1]} MiB against one of ${traceMiB[0]} MiB`,
        measured: `${(large / small).toFixed(2)} × (${large} and ${small} MiB)`,
        target: "≤ 1.10 ×",
        isMet: large / small <= 1.1,
      },
    ];
  },

  help() {
    const [help, bare] = inTurns(
      31,
      milliseconds(() => node(cli, "--help")),
      milliseconds(() => node("-e", "")),
    );
    const measured = `${(help - bare).toFixed(0)} ms (${(help / bare).toFixed(1)} ×)`;
    return [{ what: "--help, beyond bare Node", measured, target: "≤ 50 ms", isMet: help - bare <= 50 }];
  },
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(benchmarks);
if (names.some((name) => !(name in benchmarks))) {
  process.stderr.write(`The benchmarks are: ${Object.keys(benchmarks).join(", ")}\n`);
  process.exit(2);
}
process.stdout.write(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}\n`);
const figures: Figure[] = [];
for (const name of names) {
  process.stderr.write(`Measuring ${name}…\n`);
  figures.push(...(await withScratch(benchmarks[name])));
}
const rows = figures.map(({ what, measured, target, isMet }) => [
  isMet ? "met" : "MISSED",
  what,
  measured,
  target,
]);
process.stdout.write(`${table("llll", rows).join("\n")}\n`);
process.exitCode = figures.every(({ isMet }) => isMet) ? 0 : 1;
