/** The probes of kernel-model SPIR-V on real runtimes, judged by the words that they write. */
// @module-tag full

import { beforeEach, describe, expect, test } from "vitest";
import { slotWords, streamWords, unknownUnit } from "../../../src/records/layout.ts";
import { missingLlvm, spirv, testModule } from "../../support/header/lowering.ts";
import { intelCpu, pocl7, runKernel } from "../../support/opencl/runtimes.ts";
import { fromLlc, probed, runTwin, translated } from "../../support/opencl/twins.ts";
import { expectTime, hasCpuFlag, need, scratchFile } from "../../support/tools.ts";

const source = testModule("twins.cl");
const all = { probes: ["all"] };
const launchOf = (kernel, number = 5, global = [64], local = [16]) => ({
  kernel,
  count: global.reduce((a, b) => a * b),
  global,
  local,
  numbers: [number],
});
const countsOf = ({ nodes }) => Object.fromEntries(nodes.map(({ path, count }) => [path, count]));

beforeEach((context) => need(context, missingLlvm || spirv.missing));

describe.for([pocl7, intelCpu])("on $name", (runtime) => {
  beforeEach((context) => need(context, runtime.missing));

  test.for([
    ["the translator", translated, "-O0"],
    ["LLVM's back end", fromLlc, "-O2"],
  ] as const)("kernels from %s compute what they did", ([, compile, level]) => {
    const module = compile(source, level, "-DEVERY_KERNEL");
    const program = probed(module, all);
    for (const launch of [
      launchOf("odd_ones"),
      launchOf("caller"),
      launchOf("reverse", 3000, [4096]),
      launchOf("guarded", 27),
    ]) {
      const { output, streams } = runTwin(runtime, program, launch);
      expect(output, launch.kernel).toEqual(runKernel(runtime, module, launch));
      expect(streams).toHaveLength(launch.count / 16);
    }
  });

  test("each work-group of a 3-D range writes one record", () => {
    const { streams, grid, dropped } = runTwin(
      runtime,
      probed(translated(source, "-O2")),
      launchOf("nested", 50, [6, 9, 4], [3, 3, 2]),
    );
    expect({ grid, dropped }).toEqual({ grid: [2, 3, 2], dropped: 0 });
    const groups = [0, 1].flatMap((x) => [0, 1, 2].flatMap((y) => [0, 1].map((z) => [x, y, z])));
    expect(streams.map(({ group }) => group).sort()).toEqual(groups);
    for (const { entry, exit, cycles, ...rest } of streams) {
      expect(cycles).toBeGreaterThan(0);
      expect(exit - entry).toBe(BigInt(cycles));
      expect(rest).toMatchObject({ subGroup: 0, subGroups: 1, unit: unknownUnit });
    }
  });

  test("only every third work-group is recorded, and with a null buffer none", () => {
    const module = translated(source, "-O2");
    const program = probed(module, { ...all, everyGroup: 3, timeline: true });
    const launch = launchOf("nested", 5, [8, 4], [2, 2]);
    const { streams, output } = runTwin(runtime, program, launch);
    expect(streams.map(({ group }) => group.join()).sort()).toEqual(["0,0,0", "2,1,0", "3,0,0"]);
    const kernel = program.kernels.get("nested").entry;
    expect(
      runKernel(runtime, program.file, { ...launch, kernel, bufferFile: scratchFile("none", "") }),
    ).toEqual(output);
  });

  test("a helper's sites count apart under each chain of calls, and the timeline agrees", () => {
    const twin = runTwin(
      runtime,
      probed(translated(source, "-O0"), { ...all, timeline: true }),
      launchOf("nested"),
    );
    const inLoop = "/loop in nested/twice() in nested";
    // The four groups go round 1, 2, 3 and 4 times.
    expect(countsOf(twin)).toMatchObject({
      "/churn() in nested": 4,
      "/churn() in nested/loop in churn": 4,
      "/loop in nested": 4,
      [inLoop]: 10,
      [`${inLoop}/churn() 1 in twice/loop in churn`]: 10,
      [`${inLoop}/churn() 2 in twice/loop in churn`]: 10,
    });
    for (const { id, totals, cycles } of twin.streams) {
      const zones = twin.zones.filter(({ stream }) => stream === id);
      const sums = totals.map((_, node) =>
        zones.reduce((sum, zone) => sum + (zone.node === node ? zone.end - zone.begin : 0), 0),
      );
      expect(sums).toEqual(totals);
      expect(Math.max(...zones.map(({ end }) => end))).toBeLessThanOrEqual(cycles);
    }
  });

  test("what does not fit is counted exactly", () => {
    const module = translated(source, "-O2");
    const [life, launch] = [probed(module), launchOf("nested", 5, [160])];
    const slots = streamWords(0) / slotWords;
    for (const [room, kept] of [
      [0, 0],
      [slots, 1],
      [10 * slots - 1, 9],
      [10 * slots, 10],
    ]) {
      const { streams, dropped, grid } = runTwin(runtime, life, launch, room);
      expect([streams.length, dropped, grid]).toEqual([kept, 10 - kept, [10, 1, 1]]);
    }
    const timeline = probed(module, { ...all, timeline: true });
    const [whole, cut] = [1000, 40].map((room) => runTwin(runtime, timeline, launch, room));
    expect([whole.dropped, cut.zones.length > 0]).toEqual([0, true]);
    expect(cut.streams.length + cut.zones.length + cut.dropped).toBe(10 + whole.zones.length);
  });

  test("calls of 1 : 2 : 4 measure so within 5%, and fill their work-groups", { tags: "timed" }, () => {
    const program = probed(translated(source, "-O2"), { probes: ["calls"] });
    const { streams } = runTwin(runtime, program, launchOf("ratio", 2000, [64 * 31], [64]));
    const median = (figure) => streams.map(figure).sort((a, b) => a - b)[15];
    for (const [node, factor] of [
      [1, 2],
      [2, 4],
    ])
      expectTime(Math.abs(median(({ totals }) => totals[node] / totals[0]) / factor - 1)).toBeLessThan(0.05);
    expectTime(median(({ totals: [a, b, c], cycles }) => (a + b + c) / cycles)).toBeGreaterThan(0.95);
  });
});

describe("on Intel's CPU runtime, with its own clock", () => {
  beforeEach((context) => need(context, intelCpu.missing));
  const own = { clockForm: "import", clocks: { cycle: "sub_group", steady: "device" } };

  test("two clocks agree, and the core is read where the processor can", { tags: "timed" }, () => {
    const readsCore = hasCpuFlag("rdpid");
    const { streams } = runTwin(
      intelCpu,
      probed(translated(source, "-O2"), { ...own, readsCore }),
      launchOf("nested", 20000, [16 * 9]),
    );
    const ratios = streams
      .map(({ entry, exit, cycles }) => Number(exit - entry) / cycles)
      .sort((a, b) => a - b);
    expectTime(ratios[4]).toBeCloseTo(1, 1);
    for (const { unit } of streams) expect(unit < 4096).toBe(readsCore);
  });

  test("by sub-groups, no barrier is added, and lane 0 times divergent code too", () => {
    const module = translated(source, "-O2", "-DEVERY_KERNEL");
    const program = probed(module, { ...own, ...all, stream: "sub_group" });
    const [before, after] = [module, program.file].map(
      (file) => spirv.disassemble(file).match(/OpControlBarrier/g).length,
    );
    // Each twin has a copy of its kernel's own.
    expect(after).toBe(2 * before);
    const launch = launchOf("odd_ones", 100, [256], [64]);
    const twin = runTwin(intelCpu, program, launch);
    expect(twin.output).toEqual(runKernel(intelCpu, module, launch));
    const [{ subGroups }] = twin.streams;
    expect(subGroups).toBeGreaterThan(1);
    expect(new Set(twin.streams.map(({ group, subGroup }) => group[0] * subGroups + subGroup))).toEqual(
      new Set(Array(4 * subGroups).keys()),
    );
    expect(twin.streams).toHaveLength(4 * subGroups);
    expect(countsOf(twin)).toEqual({
      "/churn() in odd_ones": 4 * subGroups,
      "/churn() in odd_ones/loop in churn": 4 * subGroups,
    });
  });
});
