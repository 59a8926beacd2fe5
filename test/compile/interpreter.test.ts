/** The interpreter on what compilers make. */
// @module-tag full

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { Gpu } from "../simulators/ptx/gpu.ts";
import { ptxOf } from "../support/cuda/stand-in.ts";
import { clangFlags, compiled, missingCuda } from "../support/header/compilers.ts";
import { missingCommand, need, succeed } from "../support/tools.ts";

const kernels = (name) => join(root, "test/inputs/interpreted", name);
const range = (length, item) => Array.from({ length }, (_, index) => item(index));

describe("results equal the host's", () => {
  const file = kernels("compute.cu");
  const byClang = (level) =>
    readFileSync(
      compiled(["clang-22", ...clangFlags(22, "CUDA", "sm_90"), level, "-ffp-contract=off", "-S", file]),
      "utf8",
    );
  let expected: bigint[];

  test.for([
    ["nvcc -O3 -lineinfo", missingCuda("nvcc"), () => ptxOf(file, "-O3", "-lineinfo", "-fmad=false")],
    ["nvcc -G", missingCuda("nvcc"), () => ptxOf(file, "-G", "-fmad=false")],
    ["Clang -O3", missingCommand("clang-22"), () => byClang("-O3")],
    ["Clang -O0", missingCommand("clang-22"), () => byClang("-O0")],
  ])("%s", ([, missing, compile], context) => {
    need(context, missing);
    expected ??= succeed([compiled(["c++", "-xc++", "-ffp-contract=off", file])])
      .stdout.trim()
      .split("\n")
      .map(BigInt);
    const ptx = compile();
    for (const reconverge of ["early", "never"]) {
      const gpu = new Gpu({ reconverge });
      const results = gpu.allocate(500 * 8);
      gpu.launch(gpu.load(ptx), "compute", { grid: 2, block: 50, args: [results] });
      expect([...gpu.read(BigUint64Array, results, 500)]).toEqual(expected);
    }
  });
});

describe.for(["-O3", "-G"])("threads together, by nvcc %s", (flag) => {
  let ptx: string;
  beforeEach((context) => {
    need(context, missingCuda("nvcc"));
    ptx ??= ptxOf(kernels("together.cu"), flag);
  });

  /** Runs a kernel on an array, and gives what is in it afterwards. */
  function run(name, data, shape, settings = {}) {
    const gpu = new Gpu(settings);
    const address = gpu.allocate(data);
    gpu.launch(gpu.load(ptx), name, { ...shape, args: [address] });
    return [...gpu.read(data.constructor, address, data.length)].map(Number);
  }

  test("lanes vote, exchange and reconverge without those that have left", () => {
    const expected = range(20, (lane) => [
      0b1001001001001001001,
      (lane ^ 1) + 100 * (lane % 8 < 2 ? lane : lane - 2),
      [0xff, 0xff00, 0xf0000][lane >> 3],
      lane < 4 ? 6 : 184,
      lane % 2 ? 0xaaaaa : 0,
      0xfffff,
    ]);
    expect(run("collectives", new Uint32Array(120), { block: 32 })).toEqual(expected.flat());
  });

  test("CUB sorts and scans", () => {
    const values = Int32Array.from(range(128, (index) => ((index * 7919) % 1000) - 500));
    let sum = 0;
    const sums = [...values.toSorted()].map((value) => {
      sum += value;
      return sum;
    });
    expect(run("sortAndScan", values, { block: 64 })).toEqual(sums);
  });

  test.for(["early", "never"])("a 3-D grid with partial warps, reconverging %s", (reconverge) => {
    const shape = { grid: [2, 3, 2], block: [5, 3, 3], sharedBytes: 45 * 4 };
    const expected = range(12, (block) => range(45, (thread) => 2_200_000 + block * 1000 + 44 - thread));
    expect(run("place", new Uint32Array(12 * 45), shape, { reconverge })).toEqual(expected.flat());
  });

  test("lanes of one warp take turns with a lock", () => {
    const gpu = new Gpu();
    const [held, count] = [gpu.allocate(4), gpu.allocate(4)];
    const { startCycle, endCycle } = gpu.launch(gpu.load(ptx), "lock", {
      grid: 2,
      block: 5,
      args: [held, count],
    });
    expect([...gpu.read(Int32Array, count, 1), endCycle - startCycle]).toEqual([10, 100]);
  });

  test.for(["waitAtBarrier", "waitAtMbarrier", "waitForFlag"])(
    "%s lasts until the last warp comes",
    (name) => {
      expect(run(name, new BigInt64Array(3), { block: 96 }, { tryWaitCycles: 1000 })).toEqual([200, 100, 0]);
    },
  );

  test("an asynchronous copy lands when its time is up", () => {
    expect(run("copyLater", Int32Array.of(7, 0, 0, 0), {})).toEqual([7, -1, 7, 380]);
  });

  test("the mathematical library and printf", () => {
    const gpu = new Gpu();
    gpu.launch(gpu.load(ptx), "library", { args: [3.3] });
    expect(gpu.output).toBe("libdevice 27.1126 -0.1577 3.3008 32\n");
  });
});
