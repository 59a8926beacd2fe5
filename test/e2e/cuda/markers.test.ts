/** Markers in CUDA, from nvcc to the report: in the interpreter, and on a GPU under `check:gpu`. */
// @module-tag full

import { describe, expect, test } from "vitest";
import {
  args,
  device,
  environment,
  needToolkit,
  nvcc,
  onGpu,
  run,
  showFigure,
} from "../../support/cuda/device.ts";
import { cudaProgram, cudaStandIn, ptxOf } from "../../support/cuda/stand-in.ts";
import { expectWaits } from "../../support/expected/waits.ts";
import { compiled, compilers, includeFlag } from "../../support/header/compilers.ts";
import { countsOf, recorded, treeOf, zonesExample, zonesFile } from "../../support/header/zones.ts";
import { kclock, need, reportOf, scratchFile, succeed } from "../../support/tools.ts";

const build = (...words) =>
  onGpu ? compiled(nvcc("-O3", includeFlag, ...words)) : cudaProgram("-O3", ...words);
const envFor = (settings = {}) => (onGpu ? {} : cudaStandIn({ settings }).env);
const record = (command, { settings, flags = ["--buffer", "1M"] } = {}) =>
  recorded(command, { flags, env: envFor(settings) });

needToolkit();

function blurredChecksum(size) {
  let pixels = Array.from({ length: size }, (_, at) => (at * 37) % 256);
  for (let pass = 0; pass < 3; pass++) {
    const around = (at) =>
      Array.from({ length: 17 }, (_, offset) => pixels[Math.min(Math.max(at + offset - 8, 0), size - 1)]);
    pixels = pixels.map((_, at) => Math.floor(around(at).reduce((a, b) => a + b) / 17));
  }
  return pixels.reduce((sum, pixel, at) => sum + pixel * ((at % 7) + 1), 0);
}

test("the example gives the right output, and the times that the virtual clock implies", () => {
  // Of the last block's four warps, the third has six pixels and the fourth none.
  const [size, warps] = [2 * 128 + 70, 3 * 3 * 4];
  const command = [build("--Werror=all-warnings", zonesExample("blur.cu")), size];
  const { stdout, kernels, report } = record(command, {
    settings: { costs: { "ld.global": 400, "ld.shared": 10, default: 0 } },
  });
  expect(stdout).toBe(`checksum ${blurredChecksum(size)}\n`);
  expect(succeed(command, { env: envFor() }).stdout).toBe(stdout);
  expect(report).toMatchObject({
    kernels: [{ api: "cuda", launches: 3, groups: 9 }],
    skipped: [],
    warnings: [],
  });
  expect(countsOf(kernels.blur)).toEqual({ load: warps, wait: warps, sum: warps - 3 });
  if (onGpu) return;
  // A block's first warp loads twice, and the other three wait for it.
  expect(treeOf(kernels.blur)).toEqual([
    `load ${warps} ${9 * 5 * 400}`,
    `wait ${warps} ${9 * 3 * 400}`,
    `sum ${warps - 3} ${(warps - 3) * 17 * 10}`,
  ]);
});

const source = zonesFile("markers.cu");
const counts = { work: 2, wait: 4, after: 4 };
const launch = ["--grid", 1, "--block", 128, ...args("f32[128]=zeros")];
const short = "-DSTEPS=300";
const fails = (...words) => {
  const { status, stderr } = kclock(words, { env: environment() });
  expect(status, stderr).not.toBe(0);
  return stderr;
};

test.for([["-lineinfo"], ["-G", "-O0"]])("zones are timed with loops, calls and barriers: %s", (flags) => {
  const options = ["--buffer", "1M", "--probes", "all", "--sites", ".", "--timeline"];
  const { kernels, trace, warnings } = record([build(...flags, short, source)], { flags: options });
  const { zoneTree } = kernels.waits;
  expect([countsOf(kernels.waits), warnings]).toMatchObject([counts, []]);
  const inside = (name) => zoneTree[zoneTree.findIndex((node) => node.name === name) + 1];
  expect([zoneTree[0], inside("work"), inside("wait")]).toMatchObject([
    { kind: "call", depth: 0 },
    { kind: "loop", depth: 2, count: 1 },
    { kind: "barrier", depth: 1, count: 4 },
  ]);
  const { payloads } = reportOf(trace, "--by", "payload").kernels[0];
  expect(payloads.map(({ payload }) => payload).sort()).toEqual([0, 32, 64, 96]);
});

test("a barrier's wait is in the zone that holds it", { tags: "timed" }, () => {
  const settings = { costs: { fma: 100, default: 0 } };
  expectWaits(record([build(onGpu ? "-lineinfo" : short, source)], { settings }).kernels.waits);
});

describe("kclock run", () => {
  const countsOfRun = (...words) => countsOf(run(...words, ...launch, "--repeat", 1).kernel);

  test("times the zones of a source file", () => {
    expect(countsOfRun(source, "-D", "STEPS=300")).toEqual(counts);
  });

  test.skipIf(onGpu)("times those in NVRTC's PTX", (context) => {
    const nvrtc = compilers.find(({ name }) => name === "NVRTC");
    need(context, nvrtc.missing);
    const ptx = nvrtc.assembly(source, device().architecture, [short]);
    expect(countsOfRun(scratchFile("markers.ptx", ptx))).toEqual(counts);
  });

  test("times those of one file that was linked with -rdc", () => {
    const linked = compiled(
      nvcc("-rdc=true", "-lineinfo", "-dlink", "-fatbin", includeFlag, short, source),
      "markers.fatbin",
    );
    expect(countsOfRun(linked)).toEqual(counts);
  });

  test("refuses a marker with no partner, and names the KC_KERNEL that is in its way", () => {
    expect(fails("run", source, ...launch, "-D", "STRAY")).toMatch(/KC_END\("stray"\).*markers\.cu:31/s);
    expect(fails("run", source, ...launch, "-D", "RECORDS_ITSELF")).toMatch(
      /delete the KC_KERNEL at markers\.cu:19/,
    );
  });
});

describe("kclock instrument", () => {
  const output = () => ["-o", scratchFile("probed.ptx")];

  test("finds the zones of an object file for separate compilation", () => {
    const object = compiled(nvcc("-rdc=true", "-c", includeFlag, source), "markers.o");
    const { stdout } = kclock(["instrument", object, "--json", ...output()], { env: environment() });
    const [{ sites }] = JSON.parse(stdout).kernels;
    expect(sites.map(({ name, line }) => `${name} ${line}`).sort()).toEqual([
      "after 28",
      "wait 23",
      "work 11",
    ]);
  });

  test("names a zone that only another file's kernel can reach", () => {
    const text = `#include "${source}"\n__device__ void far() { KC_ZONE("far"); }\n`;
    const object = compiled(nvcc("-rdc=true", "-c", includeFlag, scratchFile("far.cu", text)), "far.o");
    const { stderr } = kclock(["instrument", object, ...output()], { env: environment() });
    expect(stderr).toMatch(/"far" cannot be timed.*without\s+-rdc/s);
  });

  test("says which flag has cost a linked module its PTX", () => {
    const linked = compiled(nvcc("-rdc=true", "-dlink", "-fatbin", includeFlag, source), "markers.fatbin");
    expect(fails("instrument", linked, ...output())).toMatch(/no PTX.*without\s+-rdc/s);
  });

  test("refuses a marker with no partner", () => {
    expect(fails("instrument", source, "-D", "STRAY", ...output())).toContain('KC_END("stray")');
  });
});

describe("the report says why zones are missing", () => {
  test.skipIf(onGpu)("in machine code alone, with the flag that would help", () => {
    const { env } = cudaStandIn({ machineCode: scratchFile("markers.ptx", ptxOf(source, short)) });
    const { report } = recorded([cudaProgram("-gencode=arch=compute_90,code=sm_90", short, source)], { env });
    const reason = expect.stringContaining("code=[sm_90,compute_90], or with -lineinfo");
    expect(report).toMatchObject({ kernels: [], skipped: [{ kernel: "waits", reason }] });
  });

  test("where the compiler has removed a KC_END from one turn of a loop, and KC_ZONE has none missing", () => {
    const { kernels } = record([build("-lineinfo", zonesFile("skipped-end.cu"))]);
    const { skips, stops, scoped } = kernels;
    expect([skips, stops, scoped].map(countsOf)).toEqual([{}, {}, { turn: 4 }]);
    const said = [...skips.findings, ...stops.findings].filter(({ code }) => code === "zone-never-ended");
    expect(said.map(({ message }) => message)).toEqual(Array(2).fill(expect.stringContaining("KC_ZONE")));
  });

  test("in a helper that KC_KERNEL does not reach, with the line to delete", () => {
    const { kernels, report } = record([build("-DRECORDS_ITSELF", short, source)]);
    expect(countsOf(kernels.waits)).toEqual({ wait: 4, after: 4 });
    expect(report.warnings).toMatchObject([
      {
        code: "site-not-timed",
        message: expect.stringMatching(/"work".*delete the KC_KERNEL at markers\.cu:19/),
      },
    ]);
  });
});

/** In the interpreter an instruction is a cycle and the matrices are tiny, which only tries the measurement. */
test("a marker costs cycles only under record", () => {
  const size = onGpu ? 2048 : 64;
  const settings = { costs: { default: 1 } };
  const figuresOf = ({ stdout }) => stdout.split(" ").map(Number);
  const command = [build("-include", zonesFile("only-markers.h"), zonesFile("cost.cu")), size];
  const [plainCycles, plainMs] = figuresOf(succeed(command, { env: envFor(settings) }));
  const probed = record(command, { settings, flags: onGpu ? [] : undefined });
  const [cycles, ms] = figuresOf(probed);
  expect([countsOf(probed.kernels.empty), probed.report.defects.dropped]).toEqual([{ nothing: 9 * 256 }, 0]);
  expect(cycles).toBeGreaterThan(plainCycles);
  if (!onGpu) return;
  showFigure(`a marked zone under record: ${(cycles - plainCycles).toFixed(1)} cycles a visit`);
  showFigure(
    `marked stages in a matmul: ${(100 * (ms / plainMs - 1)).toFixed(2)}% slower (goal on an H100: under 2%)`,
  );
});
