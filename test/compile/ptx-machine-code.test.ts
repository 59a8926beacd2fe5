/** What ptxas makes of the probes: their cost, and where they read the clock. */
// @module-tag full

import { readFileSync } from "node:fs";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { mostRecorded, recordedInstructions } from "../../bench/zones.ts";
import { probedOf } from "../../src/languages/ptx/instrument.ts";
import { readPtx } from "../../src/languages/ptx/read.ts";
import { fitProbes } from "../../src/toolchains/cuda/fitting/fit.ts";
import { missingToolkit, nvcc, settingsOf, toolkitPath, withProbes } from "../support/cuda/ptx.ts";
import { includeFlag, machineCodeOf, missingCuda } from "../support/header/compilers.ts";
import { need, scratch } from "../support/tools.ts";

beforeEach((context) => {
  need(context, missingToolkit || missingCuda("nvdisasm"));
  vi.stubEnv("PATH", toolkitPath);
});
afterEach(() => vi.unstubAllEnvs());

test("eight zones take no more instructions than FlashInfer's profiler", async () => {
  expect(await recordedInstructions(scratch())).toBeLessThanOrEqual(mostRecorded);
});

test.for(["allLanes", "oneLane"])("a producer with 24 registers does not spill: %s", async (name) => {
  const module = readPtx(readFileSync(nvcc("producers.cu", "-ptx", "-arch=sm_90a")));
  const fitted = await fitProbes(module, settingsOf({ probes: [] }), { ptxasOptions: [] });
  const { footprint, notes } = probedOf(fitted).get(name);
  const fitting = { registerLimit: 24, spillBytes: 0, stackBytes: 0 };
  expect([footprint, notes]).toMatchObject([{ before: fitting, after: fitting }, []]);
});

/** For each barrier, whether some way leads from it to a read of a clock with no access to memory between. */
function leaksIn(listing: string): boolean[] {
  const lines = listing.split("\n").filter((line) => /^\s+\/\*\w{4}\*\/|^\S+:$/.test(line));
  const matching = (pattern) => [...lines.keys()].filter((at) => pattern.test(lines[at]));
  const nextOf = (at) => {
    const [, guard, name] = /\*\/\s+(@\S+ )?(\w+)/.exec(lines[at]) ?? [];
    const target = () => [lines.indexOf(`${/`\((.*)\)/.exec(lines[at])[1]}:`)];
    const returns = () => matching(/ CALL/).map((call) => call + 1);
    const jumps = { BRA: target, CALL: target, RET: returns, EXIT: () => [] }[name];
    if (/^(LDS|STG)$/.test(name)) return [];
    return [...(jumps?.() ?? []), ...(guard || !jumps ? [at + 1] : [])];
  };
  return matching(/ BAR\.(SYNC|RED)/).map((barrier) => {
    const reached = new Set([barrier]);
    for (const at of reached) for (const next of nextOf(at)) reached.add(next);
    return [...reached].some((at) => /SR_CLOCK|SR_GLOBALTIMER/.test(lines[at]));
  });
}

describe.for([
  ["no shared memory", "sm_80", []],
  ["shared memory", "sm_90", ["-DSHARED=__shared__ volatile int tile[1024]"]],
  ["dynamic shared memory", "sm_120", ["-DSHARED=extern __shared__ volatile int tile[]"]],
])("with %s, on %s", ([, target, flags]) => {
  test.for([
    { probes: [] },
    { probes: [], timeline: true },
    { probes: ["all"] },
    { probes: ["loops", "calls"] },
  ])("no probe reads the clock before a barrier has opened: %j", (options) => {
    const ptx = readFileSync(nvcc("barriers.cu", "-ptx", `-arch=${target}`, includeFlag, ...flags));
    const { code } = withProbes(ptx, options);
    const leaksByKernel = (text) =>
      machineCodeOf(text, target)
        .split(/^\.text\./m)
        .slice(1)
        .map((listing) => [listing.split(":")[0], leaksIn(listing)]);
    const probed = Buffer.from(code).toString();
    const kernels = leaksByKernel(probed);
    expect(kernels.filter(([, leaks]) => leaks.length > 0)).toHaveLength(12);
    expect(kernels.filter(([, leaks]) => leaks.includes(true))).toEqual([]);

    const unheld = probed.replace(
      /.*\b(ld\.volatile\.shared\.u8|st\.volatile\.global\.u32 \[%record).*/g,
      "",
    );
    expect(Object.fromEntries(leaksByKernel(unheld))).toMatchObject({ scoped: [true], before: [true] });
  });
});
