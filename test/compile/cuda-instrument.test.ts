/** `kclock instrument` on each kind of CUDA file. */
// @module-tag full

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { readPtx } from "../../src/languages/ptx/read.ts";
import { imagesOf } from "../../src/toolchains/cuda/containers/image.ts";
import {
  assemble,
  gencode,
  kernelSymbolsOf,
  missingToolkit,
  moduleOf,
  nvcc,
  once,
  ptxFile,
  toolkitPath,
} from "../support/cuda/ptx.ts";
import { kclock, need, refusal, scratchFile } from "../support/tools.ts";

beforeEach((context) => {
  need(context, missingToolkit);
  vi.stubEnv("PATH", toolkitPath);
});
afterEach(() => vi.unstubAllEnvs());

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
    ["a fatbin", () => nvcc("timed.cu", "-fatbin", ...gencode("compute_90"), "--compress-mode=size")],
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
      () => [nvcc("timed.cu", "-fatbin", ...gencode("sm_80"))],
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
