/** PTX with probes must compute as the shipped machine code does, and its footprint must be its own. */
// @module-tag full

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { conda } from "../../scripts/tools.js";
import { CallGraph } from "../../src/languages/ptx/kernels.ts";
import { readPtx } from "../../src/languages/ptx/read.ts";
import { fusableIn } from "../../src/languages/ptx/rounding.ts";
import { forBlocksOf } from "../../src/planner/footprint.ts";
import { formatFootprint } from "../../src/present/terminal/footprint.ts";
import { headerKernelsOf } from "../../src/toolchains/cuda/containers/header-kernels.ts";
import { ptxOfImage, readCubin } from "../../src/toolchains/cuda/containers/image.ts";
import { machineKernelsOf } from "../../src/toolchains/cuda/containers/machine-kernels.ts";
import { fitProbes } from "../../src/toolchains/cuda/fitting/fit.ts";
import { mostBlocks, residentWarps, sms } from "../../src/toolchains/cuda/fitting/residency.ts";
import {
  assemble,
  listed,
  missingOlderPtxas,
  moduleOf,
  nvcc,
  ptxFile,
  settingsOf,
  toolkitPath,
  unnotedCubin,
} from "../support/cuda/ptx.ts";
import { compiled, cudaTool, includeFlag, missingCuda } from "../support/header/compilers.ts";
import {
  execute,
  kclock,
  missingEnvironment,
  need,
  refusal,
  scratch,
  scratchFile,
  succeed,
} from "../support/tools.ts";

beforeEach((context) => {
  need(context, missingCuda("nvcc", "ptxas", "nvdisasm") || missingOlderPtxas);
  vi.stubEnv("PATH", toolkitPath);
});
afterEach(() => vi.unstubAllEnvs());

function hidePtxas() {
  for (const name of ["PATH", "CUDA_HOME"]) vi.stubEnv(name, scratch());
}

function fit(image, options = {}, more = {}) {
  const { ptx, ...build } = ptxOfImage(image, 90);
  return fitProbes(readPtx(ptx), settingsOf(options), { device: 90, ...build, ...more });
}

const openRounding = readFileSync(ptxFile("open-rounding.ptx"));
const arithmeticOf = (code, kernel) => listed(assemble(code), kernel);

/** Machine code beside PTX that need not be its own. */
function packed(cubin, ptx, commandLine = "") {
  const fatbin = scratchFile("packed.fatbin");
  const images = [`--image3=kind=elf,sm=90,file=${cubin}`, `--image3=kind=ptx,sm=90,file=${ptx}`];
  succeed([cudaTool("fatbinary"), `--create=${fatbin}`, "-64", `--cmdline=${commandLine}`, ...images]);
  return fatbin;
}

test.for([80, 90, 100, 120])("on sm_%d, kclock finds the operations that nvdisasm lists", (number) => {
  const cubin = compiled([
    cudaTool("ptxas"),
    `-arch=sm_${number}`,
    nvcc("operations.cu", "-ptx", `-arch=sm_${Math.min(number, 90)}`),
  ]);
  const kernels = machineKernelsOf(readCubin(readFileSync(cubin)));
  const kindOf = (line) => {
    const [, type, name] = /([FDH])(MUL|ADD|FMA)/.exec(line);
    const kind = /, 1, 1, /.test(line) ? "add" : /FMA.*, -RZ\S* ;/.test(line) ? "mul" : name.toLowerCase();
    return `${{ F: "f32", D: "f64", H: "f16" }[type]} ${kind}`;
  };
  expect(kernels.size).toBe(4);
  for (const [symbol, { operations }] of kernels) {
    // A product of zeros is a move.
    const lines = listed(cubin, symbol, /\bU?[FDH](MUL|ADD|FMA).*;/g).filter((line) => !/-RZ, RZ/.test(line));
    const found = [...operations].flatMap(([operation, count]) => Array(count).fill(operation));
    expect(found.sort()).toEqual(lines.map(kindOf).sort());
    expect(operations.size).toBe(3);
  }
});

test.for([
  "-arch=sm_75 -cubin",
  "-arch=sm_90 -cubin -G -rdc=true",
  "-arch=sm_120 -cubin",
  "-arch=compute_90 -fatbin",
])("the kernels with KC_KERNEL are told from the others in what nvcc %s makes", (flags) => {
  const found = headerKernelsOf(readFileSync(nvcc("mixed.cu", includeFlag, ...flags.split(" "))));
  expect(["marked", "plain", "timed"].filter((symbol) => found.has(symbol))).toEqual(["marked"]);
});

describe("a linker, which ignores setmaxnreg,", () => {
  const linker = {
    name: "the linker",
    isExact: false,
    async assemble(code) {
      const [ptx, object] = [scratchFile("module.ptx", code), scratchFile("module.o")];
      const { stderr } = execute([
        cudaTool("ptxas"),
        "-arch=sm_90a",
        "-c",
        "-v",
        "-lineinfo",
        ptx,
        "-o",
        object,
      ]);
      return { cubin: readFileSync(compiled([cudaTool("nvlink"), "-arch=sm_90a", object])), log: stderr };
    },
  };

  test.for(["-ptx", "-fatbin"])("neither refuses, caps nor measures a kernel with it in %s", async (form) => {
    const { ptx, ...build } = ptxOfImage(readFileSync(nvcc("callers.cu", "-arch=sm_90a", form)), 90);
    const module = readPtx(ptx);
    const symbol = [...module.bySymbol.keys()].find((name) => name.includes("specialised"));
    const settings = { ...settingsOf(), only: new Set([symbol]) };
    const { kernels, code } = await fitProbes(module, settings, { device: 90, ...build }, linker);
    expect(kernels.get(symbol)).toMatchObject({ notes: [], footprint: undefined });
    const made = machineKernelsOf(readCubin(readFileSync(assemble(code, "-arch=sm_90a"))));
    expect(made.get(symbol)).toMatchObject({ registers: 168, registerLimit: 24 });
  });
});

describe("a cubin that does not note its options", () => {
  test.for(["--fmad=false", "-O0", "-g"])("keeps the rounding of %s", (flag) => {
    const output = scratchFile("out.ptx");
    const { status, stderr } = kclock(["instrument", unnotedCubin(flag), "-o", output]);
    expect(status, stderr).toBe(0);
    expect(listed(unnotedCubin(flag), "tally")).toEqual(["FMUL", "FADD"]);
    expect(arithmeticOf(readFileSync(output), "tally")).toEqual(["FMUL", "FADD"]);
  });

  test("keeps it without ptxas too", async () => {
    const cubins = [unnotedCubin("--fmad=false"), unnotedCubin()].map((file) => readFileSync(file));
    hidePtxas();
    const [unfused, fused] = await Promise.all(cubins.map((cubin) => fit(cubin)));
    expect([unfused, fused].map(({ code }) => arithmeticOf(code, "tally"))).toEqual([
      ["FMUL", "FADD"],
      ["FFMA"],
    ]);
  });

  test.for([
    [[], []],
    [["-O0"], ["--opt-level=0"]],
    [["-dlcm=cg"], ["--def-load-cache=cg"]],
    [
      ["-flcm=cv", "-dscm=wt", "--fmad=false"],
      ["--fmad=false", "--def-load-cache=cv", "--def-store-cache=wt"],
    ],
  ])("has them found out: %j", async ([flags, options]) => {
    const fitted = await fit(readFileSync(unnotedCubin(...flags)), { probes: [] });
    expect([fitted.places, fitted.options]).toEqual([2, options]);
  });
});

describe("a fatbin", () => {
  const source = ptxFile("open-rounding.ptx");

  test.for([
    ["", ["--fmad=false"], ["FMUL", "FADD"]],
    ["--fmad=false", [], ["FFMA"]],
  ])("that notes %j for machine code of %j is not believed", async ([noted, flags, arithmetic]) => {
    const { code } = await fit(readFileSync(packed(assemble(openRounding, ...flags), source, noted)));
    expect(arithmeticOf(code, "tally")).toEqual(arithmetic);
  });

  test("whose machine code no option explains is refused", () => {
    const other = assemble(openRounding.toString().replace("mul.f32", "mul.rn.f32"));
    expect(refusal(["instrument", packed(other, source), "-o", scratchFile("out.ptx")])).toMatch(
      /ptxas gives \w+ other floating-point arithmetic than the module's machine code has/,
    );
  });

  test("whose machine code has a kernel that its PTX lacks is not replaced", async () => {
    const image = readFileSync(packed(assemble(`${openRounding}.visible .entry more() { ret; }`), source));
    await expect(fit(image, {}, { isReplacement: true })).rejects.toThrow(/the PTX has fewer kernels/);
  });
});

describe("a probe between a product and its sum", () => {
  test.for([{}, { sites: /parted/ }])("is left out, with %j", async (options) => {
    const { code, kernels } = await fit(openRounding, options);
    expect([arithmeticOf(openRounding, "parted"), arithmeticOf(code, "parted")]).toEqual([
      ["FFMA"],
      ["FFMA"],
    ]);
    expect(kernels.get("parted").sites).toEqual([]);
    expect(kernels.get("parted").notes.at(-1).message).toMatch(/products are fused.*leave out "barrier/);
  });

  test("is left out without ptxas too", async () => {
    hidePtxas();
    const { code, kernels } = await fit(openRounding);
    expect([arithmeticOf(code, "parted"), kernels.get("parted").sites]).toEqual([["FFMA"], []]);
  });

  test("stays where the shipped code has not fused them", async () => {
    const { kernels } = await fit(readFileSync(unnotedCubin("--fmad=false")));
    expect(kernels.get("parted").sites).toHaveLength(1);
  });

  test.for([
    ["none", "mul.rn.f32 %p, %a, %b; add.f32 %s, %p, %c;"],
    ["none", "mul.f32 %p, %a, %b; add.f32 %s, %a, %c; add.s32 %i, %p, 1;"],
    ["adjacent", "mul.ftz.f32 %p, %a, %b; neg.f32 %n, %p; sub.ftz.f32 %s, %c, %n;"],
    ["adjacent", "div.approx.f32 %p, %a, %b; add.f32 %s, %p, %c;"],
    ["apart", "mul.f16x2 %p, %a, %b; bar.sync 0; mov.b32 %q, %p; add.f16x2 %s, %q, %c;"],
    ["apart", "again: add.f64 %s, %p, %s; mul.f64 %p, %a, %b; @%more bra again;"],
    ["apart", "mul.f32 %p, %a, %b; st.local.f32 [x], %p; ld.local.f32 %q, [x]; add.f32 %s, %q, %c;"],
  ])("is foreseen in the PTX: %s in %s", ([fusable, body]) => {
    const module = readPtx(Buffer.from(moduleOf(`.entry k() { ${body} }`)));
    expect(fusableIn(new CallGraph(module), module.functions[0])).toBe(fusable);
  });
});

describe("the footprint", () => {
  const footprintsOf = async (...flags) => {
    const { kernels } = await fit(readFileSync(nvcc("callers.cu", "-ptx", ...flags)), { probes: [] });
    return Object.fromEntries([...kernels].map(([symbol, { footprint }]) => [symbol, footprint]));
  };

  test("under -G has the spills of the functions that each kernel can call", async () => {
    const ptx = nvcc("callers.cu", "-ptx", "-arch=sm_90", "-G");
    const { stderr } = succeed([cudaTool("ptxas"), "-v", "-arch=sm_90", ptx, "-o", scratchFile("a.cubin")]);
    const [fibonacci, squared] = ["fibonacci", "squared"].map((name) => {
      const [, stores, loads] = new RegExp(`${name}i\\n.*?(\\d+) bytes spill stores, (\\d+)`).exec(stderr);
      return Number(stores) + Number(loads);
    });
    const { direct, pointed, empty, stored } = await footprintsOf("-arch=sm_90", "-G");
    expect(Math.min(fibonacci, squared)).toBeGreaterThan(0);
    for (const side of ["before", "after"]) {
      const spills = [direct, pointed, empty, stored].map((footprint) => footprint[side].spillBytes);
      expect(spills).toEqual([fibonacci, fibonacci + squared, 0, 0]);
    }
  });

  test("has the stack, shared memory, resident blocks and the limit after setmaxnreg", async () => {
    const { stored, specialised, direct } = await footprintsOf("-arch=sm_90a");
    expect(formatFootprint(stored)).toMatch(
      /, stack 64 → 64 bytes, shared memory 49,152 → 49,152 bytes, resident blocks of 4 warps 4 → 4$/,
    );
    expect(formatFootprint(specialised)).toMatch(/^registers 168 → 168, after setmaxnreg 24 → 24, /);
    // Recursion has no deepest chain.
    expect(direct.after.stackBytes).toBeUndefined();
  });

  test("begins with the shipped code, where another ptxas made that", async () => {
    const image = readFileSync(unnotedCubin("-g"));
    const { before } = (await fit(image, { probes: [] })).kernels.get("tally").footprint;
    expect(before.instructions).toBe(
      listed(unnotedCubin("-g"), "tally", /^\s+\/\*\w{4}\*\/\s+(?!\s|NOP)/gm).length,
    );
  });

  test("has as many resident blocks as NVIDIA's calculator", (context) => {
    need(context, missingEnvironment(conda.newerCuda));
    const include = join(conda.newerCuda.prefix, "targets/x86_64-linux/include");
    const calculator = compiled(["c++", "-isystem", include, ptxFile("occupancy.cpp")]);
    const cases = Object.entries(sms).flatMap(([device, { warps, sharedKiB }]) =>
      [8, 33, 41, 64, 100, 255].flatMap((registers) =>
        [0, 3000, 49152].flatMap((bytes) =>
          [1, 3, 8, 32].map((size) => [Number(device), warps, sharedKiB, registers, bytes, size]),
        ),
      ),
    );
    const ours = cases.map(([device, , , registers, bytes, size]) => {
      const usage = { residentWarps: residentWarps(device, registers) };
      return forBlocksOf(size, { before: usage, after: usage, mostBlocks: mostBlocks(device, bytes) }).after;
    });
    const { stdout } = succeed([calculator], { input: cases.map((row) => row.join(" ")).join("\n") });
    expect(ours.map(({ residentBlocks }) => residentBlocks)).toEqual(stdout.trim().split("\n").map(Number));
  });
});
