/** PTX out of fatbins, cubins and programs; what ptxas says of the probes; and `kclock instrument` on all of those. */
// @module-tag full

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { KclockError } from "../../src/base/diagnostic.ts";
import { readPtx } from "../../src/languages/ptx/read.ts";
import { imagesOf, ptxOfImage, readCubin, symbolsOf } from "../../src/toolchains/cuda/containers/image.ts";
import { fitProbes } from "../../src/toolchains/cuda/fitting/fit.ts";
import { registerCapOf } from "../../src/toolchains/cuda/fitting/residency.ts";
import { parsePtxasOptions } from "../../src/toolchains/cuda/ptxas-options.ts";
import {
  assemble,
  missingToolkit,
  moduleOf,
  nvcc,
  once,
  optimised,
  ptxFile,
  settingsOf,
  toolkitPath,
  withProbes,
} from "../support/cuda/ptx.ts";
import { cudaTool, missingCuda } from "../support/header/compilers.ts";
import { kclock, need, refusal, scratch, scratchFile, succeed } from "../support/tools.ts";

beforeEach((context) => {
  need(context, missingToolkit);
  vi.stubEnv("PATH", toolkitPath);
});
afterEach(() => vi.unstubAllEnvs());

const fatbin = (...flags) => readFileSync(nvcc("timed.cu", "-fatbin", ...flags));
const code = (...targets) =>
  targets.map((target) => `-gencode=arch=compute_${target.split("_")[1]},code=${target}`);
const kernelSymbolsOf = (image, device?) =>
  symbolsOf(image, device).flatMap(({ name, isKernel }) => (isKernel ? name : []));
const targetFor = (image, device?) => readPtx(ptxOfImage(image, device).ptx).target;

describe("a fatbin", () => {
  const flagsOf = (image) => image.readUInt32LE(16 + 40);

  test.for([
    ["none", 0],
    ["size", 0x8000],
    ["speed", 0x2000],
  ])("gives its PTX with compression for %s", ([mode, flag]) => {
    const image = fatbin(...code("compute_90"), `--compress-mode=${mode}`);
    expect(flagsOf(image) & 0xa000).toBe(flag);
    const instructionsOf = (ptx) =>
      readPtx(ptx).functions.map(({ body }) =>
        body.map(({ name }) => name).filter((name) => name !== ".loc"),
      );
    expect(instructionsOf(ptxOfImage(image, 90).ptx)).toEqual(instructionsOf(optimised.compile("timed.cu")));
  });

  test("gives the best PTX that the device can run", () => {
    const image = fatbin(...code("compute_80", "compute_90", "compute_90a", "compute_100f"));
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
    const image = fatbin(...code("compute_90"), "-Xptxas=-O2,-v,-dlcm=cg", "-maxrregcount=40", "-fmad=false");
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
    const image = fatbin(...code("sm_80"));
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
    expect(() => ptxOfImage(fatbin(...code("sm_80")).subarray(0, 100))).toThrow(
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
    for (const image of [cubin("-lineinfo", "-rdc=true"), fatbin(...code("sm_90"), "-lineinfo", "-rdc=true")])
      expect(() => ptxOfImage(image, 90)).toThrow(/without -rdc/);
  });

  test("without it says how to embed PTX", () => {
    expect(() => ptxOfImage(cubin())).toThrow(
      /holds no PTX; compile it with -lineinfo.*CUPY_COMPILE_WITH_PTX=1/,
    );
  });

  test("serves a fatbin that has no PTX", () => {
    expect(targetFor(fatbin(...code("sm_80"), "-lineinfo"), 86)).toBe("sm_80");
  });

  test("or a fatbin that is damaged anywhere gives PTX or a diagnostic", () => {
    const images = [
      cubin("-lineinfo"),
      ...["size", "speed"].map((mode) => fatbin(...code("compute_90"), `--compress-mode=${mode}`)),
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

describe("the footprint", () => {
  const fit = (ptx, options?, build?) =>
    fitProbes(readPtx(Buffer.from(ptx)), settingsOf(options), { ptxasOptions: [], ...build });
  const hungry = async (live, bounds, options?) => {
    const ptx = readFileSync(
      nvcc("hungry.cu", "-ptx", "-arch=sm_90", "-lineinfo", `-DLIVE=${live}`, `-DBOUNDS=${bounds}`),
    );
    const { code, kernels } = await fit(ptx, options);
    const { notes, footprint, sites } = kernels.get("hungry");
    return { ptx, code, sites, notes, codes: notes.map((note) => note.code), ...footprint };
  };
  const bounded = "__launch_bounds__(1024)";

  test("counts the instructions that nvdisasm lists", async (context) => {
    need(context, missingCuda("nvdisasm"));
    const { ptx, code, before, after, codes } = await hungry(8, "");
    const listed = (text) =>
      succeed([cudaTool("nvdisasm"), "-c", assemble(text)]).stdout.match(/^\s+\/\*\w{4}\*\/\s+(?!\s|NOP)/gm)
        .length;
    expect([before.instructions, after.instructions]).toEqual([listed(ptx), listed(code)]);
    expect(after.registers).toBeGreaterThan(before.registers);
    expect(codes).toEqual([]);
  });

  test("has lighter probes in place of those that would spill", async () => {
    const { before, after, notes, sites } = await hungry(48, bounded);
    expect([before.spillBytes, after.spillBytes, sites.length]).toEqual([0, 0, 7]);
    expect(notes).toMatchObject([
      {
        code: "lighter-probes",
        message: expect.stringMatching(/add \d+ bytes of spills, so lighter ones count in memory/),
      },
    ]);
  });

  test("has fewer sites where that is not enough, and names them", async () => {
    const { after, notes, sites } = await hungry(56, bounded);
    expect(after.spillBytes).toBe(0);
    expect(sites.length).toBeLessThan(7);
    expect(notes[0].message).toMatch(/lighter ones leave out .*"barrier \d in hungry" \(hungry\.cu:\d+\)/);
  });

  test("keeps the sites that the user picked, and says that they spill", async () => {
    const { sites, codes } = await hungry(56, bounded, { sites: /hungry/ });
    expect(sites).toHaveLength(7);
    expect(codes).toContain("probes-spill");
  });

  test("says so if even the entry and exit spill", async () => {
    const { before, after, codes } = await hungry(70, bounded, { probes: [] });
    expect(after.spillBytes).toBeGreaterThan(before.spillBytes);
    expect(codes).toEqual(["probes-spill"]);
  });

  test("keeps a block of 1,024 threads possible", async () => {
    const { before, after, codes } = await hungry(55, "");
    expect(Math.max(before.registers, after.registers)).toBeLessThanOrEqual(64);
    expect(codes).toContain("registers-capped");
    const capOf = (registers) => registerCapOf(90, { registers, sharedBytes: 0 }, [4, 32]);
    expect([16, 64, 65, 81, 100, 129, 169, 255].map(capOf)).toEqual([32, 64, 72, 96, 128, 168, 255, 255]);
  });

  test.for(["", "__launch_bounds__(128)"])(
    "keeps as many blocks resident as before, if they wait for the whole grid: %s",
    async (bounds) => {
      const flags = ["-ptx", "-arch=sm_90", "-DLIVE=27", `-DBOUNDS=${bounds}`, "-DCOOPERATIVE"];
      const { footprint, notes } = (await fit(readFileSync(nvcc("hungry.cu", ...flags)))).kernels.get(
        "hungry",
      );
      const [before, after] = [footprint.before, footprint.after].map(({ registers }) =>
        Math.ceil(registers / 8),
      );
      expect(after).toBeLessThanOrEqual(before);
      expect(notes.map(({ message }) => message).join()).toMatch(/held to \d+ registers.*cooperative/);
    },
  );

  test("keeps as many warps resident as before in any kernel, since the program may have sized its grid by them", async () => {
    const { before, after, codes } = await hungry(24, "", { sites: /hungry/ });
    expect([after.residentWarps, codes]).toEqual([
      before.residentWarps,
      expect.arrayContaining(["registers-capped"]),
    ]);
  });

  test("leaves a module as it is if its constant memory is full", async () => {
    const ptx = moduleOf(`.visible .const .b8 all[65536];
      .entry k(.param .u64 out) { .reg .b64 %a, %b; .reg .b32 %v; ld.param.u64 %a, [out]; mov.u64 %b, all;
        add.u64 %b, %b, %a; ld.const.u32 %v, [%b]; st.global.u32 [%a], %v; ret; }`);
    const { code, kernels, places } = await fit(ptx);
    expect(kernels.get("k").refusal).toMatch(/^ptxas refuses it with probes: .*too much.*constant/i);
    expect([Buffer.from(code).toString(), places]).toEqual([ptx, 0]);
  });

  test("is made for PTX whose architecture ptxas has dropped, and for relocatable code", async () => {
    const ptx =
      ".version 6.0\n.target sm_52\n.address_size 64\n.extern .func elsewhere();\n.entry k() { call elsewhere; ret; }";
    const { footprint, sites } = (await fit(ptx)).kernels.get("k");
    expect(footprint.after.instructions).toBeGreaterThan(footprint.before.instructions);
    expect(sites).toMatchObject([{ name: "elsewhere() in k" }]);
  });

  test("is refused for PTX that is newer than ptxas", async () => {
    const ptx = moduleOf(".entry k() { ret; }").replace("8.0", "9.1");
    await expect(fit(ptx)).rejects.toThrow(/the installed ptxas is older than the PTX: .*9\.1/);
  });

  test("is missing without ptxas, and a note says so", async () => {
    for (const name of ["PATH", "CUDA_HOME"]) vi.stubEnv(name, scratch());
    const { footprint, notes } = (await fit(moduleOf(".entry k() { ret; }"))).kernels.get("k");
    expect([footprint, notes]).toMatchObject([undefined, [{ code: "no-ptxas" }]]);
  });
});

describe("kclock instrument", () => {
  const second = ["-DLIVE=4", "-DBOUNDS=", ptxFile("hungry.cu")];
  const library = () =>
    nvcc("timed.cu", "-arch=sm_90", "-shared", "-Xcompiler=-fPIC", "--cudart=none", ...second);
  const instrument = (file, ...flags) => {
    const output = scratchFile("out.ptx");
    const { status, stderr } = kclock(["instrument", file, "-o", output, ...flags]);
    expect(status, stderr).toBe(0);
    return { output, stderr };
  };

  test("gives each kernel's footprint and sites as JSON", () => {
    const flags = ["--probes", "loops", "--target", "sm_90", "--json", "-o", scratchFile("out.ptx")];
    const { kernels } = JSON.parse(kclock(["instrument", ptxFile("timed.cu"), ...flags]).stdout);
    expect(kernels.map(({ name }) => name)).toContain("add");
    for (const { footprint } of kernels)
      expect(footprint.after.instructions).toBeGreaterThan(footprint.before.instructions);
    expect(kernels.flatMap(({ sites }) => sites)).toContainEqual({
      name: expect.stringContaining("loop"),
      kind: "loop",
      file: ptxFile("timed.cu"),
      line: expect.any(Number),
    });
  });

  test.for([
    ["source", () => ptxFile("timed.cu")],
    ["PTX", () => nvcc("timed.cu", "-ptx", "-arch=sm_90", "-lineinfo")],
    ["a fatbin", () => nvcc("timed.cu", "-fatbin", ...code("compute_90"), "--compress-mode=size")],
    ["a cubin", () => nvcc("timed.cu", "-cubin", "-arch=sm_90", "-lineinfo")],
  ])("turns %s into PTX with probes", ([, file]) => {
    const { output, stderr } = instrument(
      file(),
      "--probes",
      "all",
      "--timeline",
      "--entry",
      "add",
      "--target",
      "sm_90",
    );
    expect(stderr).toMatch(/^add: registers \d+ → \d+, spills 0 → 0 bytes, instructions \d+ → \d+\n$/);
    const kernels = readPtx(readFileSync(output)).functions.filter(({ text }) =>
      text.includes("%globaltimer"),
    );
    expect(kernels.map(({ symbol }) => symbol)).toEqual(["add"]);
    assemble(readFileSync(output));
  });

  test("writes each module of a library", () => {
    const { output, stderr } = instrument(library());
    expect(readdirSync(dirname(output)).sort()).toEqual(["out.2.ptx", "out.ptx"]);
    expect(stderr).toContain(`2 modules: ${output} to ${join(dirname(output), "out.2.ptx")}`);
    expect(stderr.match(/^\w+: registers/gm)).toHaveLength(10);
  });

  test("finds the modules of an executable", () => {
    const program = nvcc("timed.cu", "-arch=sm_90", scratchFile("main.cpp", "int main() {}"));
    expect(imagesOf(readFileSync(program)).flatMap((image) => kernelSymbolsOf(image))).toHaveLength(9);
    expect(
      readFileSync(instrument(program).output, "latin1").match(/%globaltimer/g).length,
    ).toBeGreaterThanOrEqual(18);
  });

  test("passes macros with commas to nvcc", () => {
    const { stderr } = instrument(
      ptxFile("hungry.cu"),
      "-D",
      "LIVE=2",
      "-D",
      "BOUNDS=__launch_bounds__(128, 2)",
    );
    expect(stderr).toMatch(/^hungry: registers/);
  });

  test.for([
    [
      "a program without CUDA",
      () => [once(["c++", scratchFile("a.cpp", "int main() {}")], "a")],
      /holds no CUDA kernel/,
    ],
    [
      "a fatbin without PTX",
      () => [nvcc("timed.cu", "-fatbin", ...code("sm_80"))],
      /code=\[sm_80,compute_80\]/,
    ],
    [
      "a wrong name",
      () => [ptxFile("awkward.ptx"), "--entry", "exit"],
      /no kernel is named "exit".*exits, switches/s,
    ],
    ["a wrong target", () => [ptxFile("awkward.ptx"), "--target", "gfx90a"], /"gfx90a" is no architecture/],
    ["a macro for PTX", () => [ptxFile("awkward.ptx"), "-D", "A"], /do nothing to compiled CUDA code/],
    ["broken PTX", () => [scratchFile("a.ptx", moduleOf(".entry k() { ret }"))], /a\.ptx:4/],
    [
      "PTX that ptxas refuses",
      () => [scratchFile("a.ptx", moduleOf(".entry k() { nonsense; }"))],
      /ptxas refuses the PTX.*nonsense/,
    ],
    ["broken source", () => [scratchFile("a.cu", "\nint x = y;")], /nvcc could not compile.*a\.cu:2/s],
    [
      "a name that nvcc's shell would expand",
      () => [scratchFile("$(true).cu", "")],
      /would let a shell expand/,
    ],
  ])("refuses %s, and writes nothing", ([, args, message]) => {
    const output = scratchFile("out.ptx");
    expect(refusal(["instrument", ...args(), "-o", output])).toMatch(message);
    expect(existsSync(output)).toBe(false);
  });
});
