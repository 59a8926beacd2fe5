/** `kclock run`, `devices` and `calibrate` on a CUDA device, and the times that are known beforehand. */
// @module-tag full

import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../../scripts/tools.js";
import {
  args,
  builtOnce,
  device,
  environment,
  expectWhole,
  needToolkit,
  nvcc,
  onGpu,
  results,
  run,
  showFigure,
} from "../../support/cuda/device.ts";
import { moduleOf } from "../../support/cuda/ptx.ts";
import { programFile } from "../../support/cuda/toolkit.ts";
import { expectTime, kclock, refusal, scratchFile } from "../../support/tools.ts";
import { median } from "../../support/vulkan/drivers.ts";

needToolkit();

const timed = () => builtOnce("timed.ptx", () => nvcc("-ptx", "-lineinfo", programFile("timed.cu")));
// The stand-in's clock counts instructions, so only a GPU's times are measured.
const timedOnGpu = { tags: onGpu ? "timed" : [] };
const expectClocked = onGpu ? expectTime : expect;
const saved = (Type, file) => [...new Type(new Uint8Array(readFileSync(file)).buffer)];

test("calibration gives the step of %globaltimer, and `devices` shows it from then on", {
  tags: "timed",
}, () => {
  const env = environment(
    {},
    { followsHostClock: true, settings: { costs: { default: 1 }, timerStepNs: 32 } },
  );
  const { stdout, stderr, status } = kclock(["calibrate", "--json", "--device", device().driver], {
    env,
  });
  expect(status, stderr).toBe(0);
  if (results) writeFileSync(join(results, "calibration.json"), stdout);
  const [{ clocks, units }] = JSON.parse(stdout).devices;
  const [cycle, , steady] = clocks;
  showFigure(`%globaltimer: ${steady.hertz} Hz, in steps of ${steady.stepNs} ns`);
  expect(units).toBeGreaterThan(0);
  expect([cycle.scope, cycle.refusal, steady.scope, steady.refusal]).toEqual([
    "sub_group",
    null,
    "device",
    null,
  ]);
  expectTime(steady.hertz / 1e9).toBeCloseTo(1, 2);
  expect(steady.stepNs).toBeGreaterThanOrEqual(0.99);
  expect(steady.stepNs).toBeLessThan(2000);
  if (!onGpu) expect(steady.stepTicks).toBe(32);
  const shown = JSON.parse(kclock(["devices", "--json"], { env }).stdout).devices;
  expect(shown.find(({ api }) => api === "cuda").clocks).toEqual(clocks);
});

test("the example runs from its source, with its results right and its long blocks found", timedOnGpu, () => {
  const [sums, blocks, longest] = [scratchFile("sums"), onGpu ? 256 : 12, onGpu ? 1 << 16 : 1 << 13];
  const outcome = run(
    join(root, "examples/segments.cu"),
    ...["--grid", blocks, "--block", 128, "--probes", "all", "--repeat", 2, "--save", `1=${sums}`],
    ...args(`f32[${longest}]=1`, `f32[${blocks}]=zeros`, `u32=${longest}`),
  );
  if (results) copyFileSync(outcome.trace, join(results, "segments.kct"));
  expect(saved(Float32Array, sums)).toEqual([
    ...Array(blocks - 4).fill(longest / 32),
    ...Array(4).fill(longest),
  ]);
  expect(outcome.kernel).toMatchObject({
    name: "sumSegments",
    api: "cuda",
    launches: 2,
    slowdown: expect.any(Number),
  });
  expectWhole(outcome, 4);
  expectClocked(outcome.kernel.slowestGroups[0].id[0]).toBeGreaterThanOrEqual(blocks - 4);
});

// A clock read can be issued before its barrier has released, and the wait would then seem to be nothing.
test("a barrier wait of known length is shown within 3%", timedOnGpu, () => {
  const [waited, ns] = [scratchFile("waited"), onGpu ? 200_000 : 20_000];
  const { kernel } = run(
    timed(),
    ...["--entry", "keepWaiting", "--grid", 2, "--block", 96, "--probes", "barriers", "--repeat", 1],
    ...["--save", `0=${waited}`, ...args("u32[4]=0", `u32=${ns}`)],
  );
  const [{ count, totalNs }] = kernel.zones;
  const [truth, shown] = [median(saved(Uint32Array, waited)), totalNs / 4];
  showFigure(`a barrier wait of ${truth} ns is shown as ${Math.round(shown)} ns`);
  expect([count, truth >= ns]).toEqual([6, true]);
  expectClocked(Math.abs(shown / truth - 1)).toBeLessThan(0.03);
});

test("a read of each clock takes from 1 to 2,000 cycles", timedOnGpu, () => {
  const cycles = scratchFile("cycles");
  run(
    timed(),
    "--entry",
    "readClocks",
    "--block",
    1,
    "--repeat",
    1,
    "--save",
    `0=${cycles}`,
    ...args("f32[5]=0"),
  );
  const costs = saved(Float32Array, cycles);
  for (const [index, name] of ["%clock", "%clock64", "%globaltimer_lo", "%globaltimer"].entries()) {
    showFigure(`a read of ${name} takes ${costs[index].toFixed(1)} cycles`);
    expect(costs[index]).toBeGreaterThanOrEqual(1);
    expectClocked(costs[index]).toBeLessThan(2000);
  }
});

const cost = onGpu ? "time" : "interpreted instructions";

test(`entry and exit probes add under 1% to a matrix product's ${cost}`, timedOnGpu, () => {
  const [size, tiles] = onGpu ? [4096, 256] : [2048, 1];
  const matrix = `f32[${16 * tiles * size + size * size * Number(!onGpu)}]=1`;
  const { kernel, report } = run(
    timed(),
    ...["--entry", "multiply", "--grid", `${tiles},${tiles}`, "--block", "16,16", "--repeat", onGpu ? 15 : 1],
    ...args(matrix, matrix, matrix, `u32=${size}`),
  );
  showFigure(`entry and exit probes: slowdown ${kernel.slowdown.toFixed(4)}, against a goal of 1.01`);
  expect(report.defects.dropped).toBe(0);
  expectClocked(kernel.slowdown).toBeLessThan(1.01);
});

test.for([
  [[], /several kernels.*--entry: keepWaiting, readClocks, multiply/s],
  [["--entry", "keepWaiting", "--block", 32, ...args("u32[1]=0")], /no --arg for parameter 1, of u32/],
  [
    ["--entry", "keepWaiting", "--block", 32, ...args("u32=0", "u32=1")],
    /argument 0\): the kernel wants u64/,
  ],
  [
    ["--entry", "keepWaiting", "--block", 32, ...args("u32[1]=0", "f32=1")],
    /argument 1\): the kernel wants u32/,
  ],
  [["--entry", "readClocks", "--block", 32, ...args("local[64]")], /give --shared 64/],
  [["--entry", "readClocks", ...args("f32[5]=0")], /leaves its block size open/],
  [["--entry", "readClocks", "--block", 2048, ...args("f32[5]=0")], /2048 threads, and the device allows/],
  [["--entry", "readClocks", "--block", 1, "--grid", "1,70000", ...args("f32[5]=0")], /CUDA allows up to/],
  [["-D", "X=1"], /-D and -I do nothing/],
])("refuses %j", ([words, message]) => {
  expect(refusal(["run", timed(), ...words], { env: environment() })).toMatch(message);
});

test("--shared is asked for when it passes 48 KiB only with the kernel's own", () => {
  const ptx = moduleOf(`.visible .entry k() {
    .shared .align 4 .b8 own[16384]; st.volatile.shared.u32 [own], 1; ret; }`).replace("sm_90", "sm_75");
  expect(run(scratchFile("own.ptx", ptx), "--block", 32, "--shared", 40960).kernel.name).toBe("k");
});

test.skipIf(onGpu)("with no driver, `run` says so", () => {
  expect(refusal(["run", timed()], { env: { LD_LIBRARY_PATH: "" } })).toMatch(/there is no NVIDIA driver/);
});
