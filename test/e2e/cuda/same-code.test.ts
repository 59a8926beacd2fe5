/** What the driver is given in a module's place must compute and launch as the module does. */
// @module-tag full

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { conda } from "../../../scripts/tools.js";
import { isPtx } from "../../../src/languages/ptx/read.ts";
import {
  args,
  builtOnce,
  environment,
  expectWhole,
  fatbin,
  needToolkit,
  nvcc,
  onGpu,
  recorded,
  run,
  scene,
} from "../../support/cuda/device.ts";
import {
  assemble,
  listed,
  missingOlderPtxas,
  moduleOf,
  ptxFile,
  unnotedCubin,
} from "../../support/cuda/ptx.ts";
import { cudaStandIn, standInRuntimeFlags } from "../../support/cuda/stand-in.ts";
import { programFile } from "../../support/cuda/toolkit.ts";
import { cudaTool } from "../../support/header/compilers.ts";
import { kclock, missingEnvironment, need, reportOf, scratchFile } from "../../support/tools.ts";

needToolkit();
beforeEach((context) => {
  context.skip(onGpu, "these read the stand-in's log of images");
  need(context, missingOlderPtxas);
});

const noPtxas = { PATH: "", CUDA_HOME: "/nowhere" };

/** Gives the last image that the driver got, and the machine code that it would make of that. */
function lastLoaded(standIn) {
  const { image, jit } = standIn.images().at(-1);
  const bytes = readFileSync(image);
  const level = "OPTIMIZATION_LEVEL" in jit ? [`-O${jit.OPTIMIZATION_LEVEL}`] : [];
  return { bytes, jit, cubin: isPtx(bytes) ? assemble(bytes, ...level) : image };
}

function load(image, { env = {}, options = [], name = "each", ...settings } = {}) {
  const standIn = cudaStandIn(settings);
  const outcome = recorded(scene(name, image, 2), options, { env: { ...standIn.env, ...env } });
  return { ...outcome, ...lastLoaded(standIn), skipped: outcome.report.skipped.map(({ reason }) => reason) };
}

describe.for([
  ["ptxas", {}],
  ["the driver alone", noPtxas],
])("with %s", ([, env]) => {
  test.for([
    [["--fmad=false"], ["FMUL", "FADD"]],
    [[], ["FFMA"]],
  ])("a cubin that was assembled with %j and does not say so keeps its arithmetic", ([flags, arithmetic]) => {
    const { grids, cubin, kernel } = load(unnotedCubin(...flags), { env, options: ["--probes", "all"] });
    expect([grids, listed(cubin, "tally"), listed(cubin, "parted")]).toEqual([[2], arithmetic, arithmetic]);
    expect(kernel.footprint.after.instructions).toBeGreaterThan(kernel.footprint.before.instructions);
  });
});

describe("stores that write through the cache", () => {
  test("stay so with ptxas", () => {
    const { grids, cubin } = load(unnotedCubin("-dscm=wt"));
    expect([grids, listed(cubin, "tally", /STG\.E\.STRONG\.SYS/g).length]).toEqual([[2], 1]);
  });

  test("are beyond the driver's compiler, so the original runs", () => {
    const { bytes, skipped } = load(unnotedCubin("-dscm=wt"), { env: noPtxas });
    expect(bytes.equals(readFileSync(unnotedCubin("-dscm=wt")))).toBe(true);
    expect(skipped).toEqual([expect.stringMatching(/the driver's compiler gives \w+ other stores/)]);
  });
});

test("with no assembler at all, machine code that may have fused a product is left alone", () => {
  const image = builtOnce("open-rounding.fatbin", () => nvcc("-fatbin", ptxFile("open-rounding.ptx")));
  const { bytes, skipped } = load(image, { env: noPtxas, newestPtx: 7 });
  expect(bytes.equals(readFileSync(image))).toBe(true);
  expect(skipped).toEqual([expect.stringMatching(/nothing here can show that its PTX computes as/)]);
});

test("an option of the program's that did nothing to its machine code does nothing to the replacement", () => {
  const { grids, cubin } = load(unnotedCubin(), { env: noPtxas, name: "unoptimised" });
  expect([grids, listed(cubin, "tally")]).toEqual([[2], ["FFMA"]]);
});

test("one that it gives for PTX holds for the replacement", () => {
  const { grids, cubin } = load(ptxFile("open-rounding.ptx"), { name: "unoptimised" });
  expect([grids, listed(cubin, "tally")]).toEqual([[2], ["FMUL", "FADD"]]);
});

describe("a fatbin with machine code from one PTX, and other PTX too,", () => {
  const image = () =>
    builtOnce("architectures.fatbin", () => [
      ...[cudaTool("nvcc"), "-fatbin", ptxFile("architecture.cu")],
      ...["-gencode=arch=compute_80,code=[sm_90,compute_80]", "-gencode=arch=compute_90,code=compute_90"],
    ]);

  test.for([
    [{}, "800\n"],
    [{ CUDA_FORCE_PTX_JIT: "1" }, "900\n"],
  ])("is recorded as the driver would run it under %j", ([env, stdout]) => {
    expect(load(image(), { env })).toMatchObject({ stdout, grids: [2] });
  });
});

test("`run` keeps a cubin's arithmetic, in its plain launches too", () => {
  const standIn = cudaStandIn();
  const words = ["--entry", "tally", "--block", 1, "--repeat", 1, ...args("f32[1]=1")];
  const { status, stderr } = kclock(["run", unnotedCubin("-O0"), "-o", scratchFile("trace.kct"), ...words], {
    env: environment(standIn.env),
  });
  expect(status, stderr).toBe(0);
  expect(standIn.images().map(({ image }) => listed(image, "tally"))).toEqual(
    Array(2).fill(["FMUL", "FADD"]),
  );
});

test("`run` gives each launch the module's variables as they began", () => {
  const ptx = moduleOf(`.global .u32 next = 7;
    .visible .entry k(.param .u64 out) { .reg .b32 %taken; .reg .b64 %out; ld.param.u64 %out, [out];
      atom.global.add.u32 %taken, [next], 1; st.global.u32 [%out], %taken; ret; }`);
  const taken = scratchFile("taken");
  run(
    scratchFile("queue.ptx", ptx),
    "--block",
    1,
    "--repeat",
    3,
    "--save",
    `0=${taken}`,
    ...args("u32[1]=0"),
  );
  expect(readFileSync(taken).readUInt32LE()).toBe(7);
});

test("without ptxas, as many warps stay resident as the driver says there were", () => {
  const { grids, kernel } = load(fatbin(), { env: noPtxas, heavyName: "__kclock_switchboard" });
  expect(grids).toEqual([2]);
  expect(kernel.findings.map(({ message }) => message).join()).toMatch(/held to 32 registers/);
});

test("PTX that is newer than every assembler at hand is for the driver to judge", () => {
  const ptx = builtOnce("kernels.ptx", () => nvcc("-ptx", programFile("kernels.cu")));
  const future = readFileSync(ptx, "utf8").replace(/\.version \S+/, ".version 19.0");
  expectWhole(recorded(scene("each", scratchFile("future.ptx", future), 2)));
});

describe("a program of CUDA 13.2 is recorded", () => {
  const { prefix } = conda.newerCuda;

  test.for([
    ["with its own ptxas", { CUDA_HOME: prefix }, { newestPtx: 9 }],
    ["by a driver that is as new, beside an older ptxas", {}, { ptxas: join(prefix, "bin/ptxas") }],
  ])("%s", ([, env, standIn], context) => {
    need(context, missingEnvironment(conda.newerCuda));
    const program = builtOnce("newer-runtime", () => [
      ...[join(prefix, "bin/nvcc"), "-arch=sm_90", "-lineinfo", programFile("runtime.cu")],
      ...standInRuntimeFlags(),
    ]);
    const outcome = recorded([program], [], { env, standIn });
    expect([outcome.stdout, outcome.grids.length]).toEqual(["243007, error 0\n", 15]);
    expect(outcome.kernel.footprint).toBeDefined();
    expectWhole(outcome);
  });

  test("from its source by `run`, on an older driver", (context) => {
    need(context, missingEnvironment(conda.newerCuda));
    const [trace, PATH] = [scratchFile("trace.kct"), `${prefix}/bin:${process.env.PATH}`];
    const words = [ptxFile("architecture.cu"), "--block", 1, "--repeat", 1, ...args("u32[1]=0")];
    const { status, stderr } = kclock(["run", "-o", trace, ...words], {
      env: environment({ PATH }, { newestPtx: 9 }),
    });
    expect(status, stderr).toBe(0);
    expect(reportOf(trace).kernels).toMatchObject([{ name: "tally", launches: 1 }]);
  });
});
