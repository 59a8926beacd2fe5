/** What ptxas says of the probes, and how they are made lighter to fit. */
// @module-tag full

import { readFileSync } from "node:fs";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { readPtx } from "../../src/languages/ptx/read.ts";
import { fitProbes } from "../../src/toolchains/cuda/fitting/fit.ts";
import { registerCapOf } from "../../src/toolchains/cuda/fitting/residency.ts";
import { assemble, missingToolkit, moduleOf, nvcc, settingsOf, toolkitPath } from "../support/cuda/ptx.ts";
import { cudaTool, missingCuda } from "../support/header/compilers.ts";
import { need, scratch, succeed } from "../support/tools.ts";

beforeEach((context) => {
  need(context, missingToolkit);
  vi.stubEnv("PATH", toolkitPath);
});
afterEach(() => vi.unstubAllEnvs());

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

  test("keeps the waits where that is not enough, and says that they spill", async () => {
    const { notes, sites } = await hungry(56, bounded);
    expect(sites.filter(({ kind }) => kind === "barrier")).toHaveLength(6);
    expect(notes.at(-1).message).toMatch(/for its zones and waits add \d+ bytes of spills/);
  });

  test("loses a loop that adds to their spills, and names it", async () => {
    const { notes, sites } = await hungry(56, bounded);
    expect(sites.map(({ kind }) => kind)).toEqual(Array(6).fill("barrier"));
    expect(notes[0].message).toMatch(/lighter ones leave out "loop in hungry" \(hungry\.cu:\d+\)$/);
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
