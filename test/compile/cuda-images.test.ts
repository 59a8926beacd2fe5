/** PTX out of fatbins and cubins. */
// @module-tag full

import { readFileSync } from "node:fs";
import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { KclockError } from "../../src/base/diagnostic.ts";
import { readPtx } from "../../src/languages/ptx/read.ts";
import { ptxOfImage, readCubin } from "../../src/toolchains/cuda/containers/image.ts";
import { parsePtxasOptions } from "../../src/toolchains/cuda/ptxas-options.ts";
import {
  assemble,
  gencode,
  kernelSymbolsOf,
  missingToolkit,
  moduleOf,
  nvcc,
  once,
  optimised,
  ptxFile,
  toolkitPath,
  withProbes,
} from "../support/cuda/ptx.ts";
import { cudaTool, missingCuda } from "../support/header/compilers.ts";
import { need, scratchFile, succeed } from "../support/tools.ts";

beforeEach((context) => {
  need(context, missingToolkit);
  vi.stubEnv("PATH", toolkitPath);
});
afterEach(() => vi.unstubAllEnvs());

const fatbin = (...flags) => readFileSync(nvcc("timed.cu", "-fatbin", ...flags));
const targetFor = (image, device?) => readPtx(ptxOfImage(image, device).ptx).target;

describe("a fatbin", () => {
  const flagsOf = (image) => image.readUInt32LE(16 + 40);

  test.for([
    ["none", 0],
    ["size", 0x8000],
    ["speed", 0x2000],
  ])("gives its PTX with compression for %s", ([mode, flag]) => {
    const image = fatbin(...gencode("compute_90"), `--compress-mode=${mode}`);
    expect(flagsOf(image) & 0xa000).toBe(flag);
    const instructionsOf = (ptx) =>
      readPtx(ptx).functions.map(({ body }) =>
        body.map(({ name }) => name).filter((name) => name !== ".loc"),
      );
    expect(instructionsOf(ptxOfImage(image, 90).ptx)).toEqual(instructionsOf(optimised.compile("timed.cu")));
  });

  test("gives the best PTX that the device can run", () => {
    const image = fatbin(...gencode("compute_80", "compute_90", "compute_90a", "compute_100f"));
    const devices = [86, 90, 103, 120, undefined];
    expect(devices.map((device) => targetFor(image, device))).toEqual([
      "sm_80",
      "sm_90a",
      "sm_100f",
      "sm_90",
      "sm_100f",
    ]);
    expect(() => ptxOfImage(image, 75)).toThrow(
      "no PTX that runs on sm_75; compile it with -gencode arch=compute_75,code=[sm_75,compute_75]",
    );
  });

  test("gives its producer's options for ptxas", () => {
    const image = fatbin(
      ...gencode("compute_90"),
      "-Xptxas=-O2,-v,-dlcm=cg",
      "-maxrregcount=40",
      "-fmad=false",
    );
    expect(ptxOfImage(image, 90).ptxasOptions.sort()).toEqual([
      "--def-load-cache=cg",
      "--fmad=false",
      "--maxrregcount=40",
      "--opt-level=2",
    ]);
    expect(parsePtxasOptions("-o /etc/passwd --options-file x -g -O 1")).toEqual([
      "--device-debug",
      "--opt-level=1",
    ]);
  });

  test("without PTX names the flag that would embed it, and its kernels", () => {
    const image = fatbin(...gencode("sm_80"));
    expect(() => ptxOfImage(image, 86)).toThrow(
      "compile it with -gencode arch=compute_80,code=[sm_80,compute_80]",
    );
    expect(kernelSymbolsOf(image, 86)).toHaveLength(9);
    expect(kernelSymbolsOf(image, 86)).toContain("add2");
  });

  describe("gives the PTX of the machine code that the driver would choose:", () => {
    /** Each is `PTX:CODE`, such as `80:sm_86` or `80:compute_80`. */
    const packed = (targets, ...flags) => {
      const gencode = targets.split(" ").map((it) => `-gencode=arch=compute_${it.replace(":", ",code=")}`);
      return readFileSync(
        once([cudaTool("nvcc"), "-fatbin", ...gencode, ...flags, ptxFile("architecture.cu")], "built"),
      );
    };

    test.for([
      ["80:sm_80 80:compute_80 89:compute_89", { 80: "sm_80", 89: "sm_80", 90: "sm_89" }],
      [
        "80:sm_80 89:compute_89",
        { 86: /no PTX that runs on sm_86/, 89: /sm_80 was not made from its PTX for sm_89/ },
      ],
      ["80:sm_86 80:compute_80 86:compute_86", { 80: "sm_80", 86: "sm_80", 89: "sm_80", 90: "sm_86" }],
      ["80:sm_80 75:compute_75", { 75: "sm_75", 80: /sm_80 was not made from its PTX for sm_75/ }],
      ["90:sm_90 90:compute_90 90a:compute_90a", { 90: "sm_90" }],
      ["90a:sm_90a 90:compute_90", { 90: /sm_90a was not made from its PTX for sm_90;/, 100: "sm_90" }],
      ["100f:sm_100f 100:compute_100 100f:compute_100f 103:compute_103", { 103: "sm_100f", 120: "sm_103" }],
    ])("%s", ([targets, outcomes]) => {
      for (const [device, outcome] of Object.entries(outcomes)) {
        const chosen = () => targetFor(packed(targets), Number(device));
        if (outcome instanceof RegExp) expect(chosen).toThrow(outcome);
        else expect(chosen()).toBe(outcome);
      }
    });

    test("from the cubin itself, if that has lines", () => {
      const { ptx } = ptxOfImage(packed("80:sm_80 89:compute_89", "-lineinfo"), 89);
      expect(Buffer.from(ptx).toString()).toMatch(/, 800;/);
    });

    test("or the best PTX, where the driver is told to compile", () => {
      const { ptx, shipped } = ptxOfImage(packed("80:sm_80 89:compute_89"), 89, true);
      expect([readPtx(ptx).target, shipped]).toEqual(["sm_89", undefined]);
    });

    test("or the newest PTX with a warning, where there is no device", () => {
      expect(ptxOfImage(packed("80:sm_80 75:compute_75")).notes).toMatchObject([{ code: "older-ptx" }]);
    });
  });

  test("that is cut off says where", () => {
    expect(() => ptxOfImage(fatbin(...gencode("sm_80")).subarray(0, 100))).toThrow(
      /fatbin is damaged: .* \(byte 16\)/,
    );
  });
});

describe("a cubin", () => {
  const cubin = (...flags) => readFileSync(nvcc("timed.cu", "-cubin", "-arch=sm_90", ...flags));
  const sitesOf = (ptx) =>
    [...withProbes(ptx, { probes: ["barriers", "calls"] }).kernels.values()].map(({ sites }) => sites);

  test("with line information gives PTX that becomes the same machine code", () => {
    const { ptx, ptxasOptions } = ptxOfImage(cubin("-lineinfo"));
    const machineCode = (bytes) =>
      readCubin(bytes)
        .sections.filter(({ name }) => name.startsWith(".text."))
        .map(({ content }) => content.all);
    expect(machineCode(cubin("-lineinfo"))).toHaveLength(9);
    expect(machineCode(readFileSync(assemble(ptx, ...ptxasOptions)))).toEqual(
      machineCode(cubin("-lineinfo")),
    );
  });

  test("gives the lines that the PTX had", () => {
    expect(sitesOf(ptxOfImage(cubin("-lineinfo")).ptx)).toEqual(sitesOf(optimised.compile("timed.cu")));
    const library = optimised.compile("library.cu");
    const barriersOf = (ptx) => withProbes(ptx, { probes: ["barriers"] }).kernels.get("_Z6copiesPi").sites;
    expect(barriersOf(ptxOfImage(readFileSync(assemble(library, "-lineinfo"))).ptx)).toEqual(
      barriersOf(library),
    );
  });

  test("keeps a path that is not ASCII", () => {
    const ptx = moduleOf('.file 1 "/a/\\303\\251.py"\n.entry k() {\n.loc 1 7 0\nbar.sync 0;\nret;\n}');
    const embedded = ptxOfImage(readFileSync(assemble(ptx, "-lineinfo"))).ptx;
    expect(sitesOf(embedded)).toMatchObject([[{ file: "/a/é.py", line: 7 }]]);
    assemble(embedded);
  });

  test("from -G gives PTX that assembles", () => {
    const { code, places } = withProbes(ptxOfImage(cubin("-G")).ptx);
    expect(places).toBe(9);
    assemble(code);
  });

  test("from -G stays unoptimised, so that no product is fused into a sum", (context) => {
    need(context, missingCuda("nvdisasm"));
    const source = scratchFile("sum.cu", "__global__ void k(float* x) { x[0] = x[1] * x[2] + x[3]; }");
    const original = once([cudaTool("nvcc"), "-cubin", "-arch=sm_90", "-G", source], "sum.cubin");
    const { ptx, ptxasOptions } = ptxOfImage(readFileSync(original));
    const arithmeticOf = (file) =>
      succeed([cudaTool("nvdisasm"), "-c", file]).stdout.match(/F(MUL|ADD|FMA)/g);
    expect(arithmeticOf(original)).toEqual(["FMUL", "FADD"]);
    expect(arithmeticOf(assemble(ptx, ...ptxasOptions))).toEqual(["FMUL", "FADD"]);
  });

  test("for separate compilation is not told to add the flag that it has", () => {
    for (const image of [
      cubin("-lineinfo", "-rdc=true"),
      fatbin(...gencode("sm_90"), "-lineinfo", "-rdc=true"),
    ])
      expect(() => ptxOfImage(image, 90)).toThrow(/without -rdc/);
  });

  describe("that was linked", () => {
    const object = (code, ...flags) =>
      once(
        [cudaTool("nvcc"), "-cubin", "-arch=sm_90", "-rdc=true", ...flags, scratchFile("a.cu", code)],
        "a.cubin",
      );
    const linked = (...objects) =>
      readFileSync(once([cudaTool("nvlink"), "-arch=sm_90", ...objects], "linked.cubin"));
    const kernel = "__global__ void k(float* x) { *x = f() / *x; }";

    test("from one object gives its PTX and options, for a whole program", () => {
      const code = `__device__ float v; __device__ __noinline__ float f() { return v; } ${kernel}`;
      const { ptx, ptxasOptions } = ptxOfImage(linked(object(code, "-lineinfo", "-Xptxas=-O2")));
      expect(readPtx(ptx).functions.map(({ symbol }) => symbol)).toEqual(["_Z1fv", "_Z1kPf"]);
      expect(ptxasOptions.sort()).toEqual(["--generate-line-info", "--opt-level=2"]);
    });

    const weak = "inline __device__ __noinline__";
    test.for([
      ["a function", "__device__ float f();", "__device__ float f() { return 2; }"],
      ["a variable", "extern __device__ float v; __device__ float f() { return v; }", "__device__ float v;"],
      ["a kernel", "__device__ float f() { return 1; }", "__global__ void other() {}"],
      ["a stronger function", `${weak} float f() { return clock(); }`, "__device__ float f() { return 2; }"],
    ])("with %s from an object without PTX gives none", ([, own, other]) => {
      const image = linked(object(`${own} ${kernel}`, "-lineinfo"), object(other));
      expect(() => ptxOfImage(image)).toThrow(/holds no PTX/);
    });
  });

  test("without it says how to embed PTX", () => {
    expect(() => ptxOfImage(cubin())).toThrow(
      /holds no PTX; compile it with -lineinfo.*CUPY_COMPILE_WITH_PTX=1/,
    );
  });

  test("serves a fatbin that has no PTX", () => {
    expect(targetFor(fatbin(...gencode("sm_80"), "-lineinfo"), 86)).toBe("sm_80");
  });

  test("or a fatbin that is damaged anywhere gives PTX or a diagnostic", () => {
    const images = [
      cubin("-lineinfo"),
      ...["size", "speed"].map((mode) => fatbin(...gencode("compute_90"), `--compress-mode=${mode}`)),
    ];
    const place = fc.oneof(fc.nat(160), fc.nat());
    const damage = fc.property(fc.constantFrom(...images.keys()), place, fc.nat(255), (which, at, byte) => {
      const image = Buffer.from(images[which]);
      image[at % image.length] = byte;
      kernelSymbolsOf(image, 90);
      try {
        readPtx(ptxOfImage(image, 90).ptx);
      } catch (error) {
        expect(error).toBeInstanceOf(KclockError);
      }
    });
    fc.assert(damage, { numRuns: 300 });
  });
});
