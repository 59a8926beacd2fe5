/** What a zone costs in NVIDIA's machine code. Nothing runs, so the figures are exact. */

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { conda, root } from "../scripts/tools.js";
import { probedOf } from "../src/languages/ptx/instrument.js";
import { readPtx } from "../src/languages/ptx/read.js";
import { fitProbes, ptxasFor } from "../src/toolchains/cuda/fitting/fit.js";
import { execute, type Figure } from "./measure.js";

const tool = (name: string) => (existsSync(conda.cuda.stamp) ? join(conda.cuda.prefix, "bin", name) : name);

const source = ["-O3", "-arch=sm_90", `-I${join(root, "include")}`, join(root, "bench/probe-cost.cu")];

/** `bench/probe-cost.cu` for sm_90, with its instructions as nvdisasm prints them, NOPs left out. */
export function assembled(directory: string, ...flags: string[]) {
  const cubin = join(directory, "probe-cost.cubin");
  const args = ["-cubin", "-Xptxas", "-v", ...flags, ...source, "-o", cubin];
  const { status, stderr, error } = spawnSync(tool("nvcc"), args, { encoding: "utf8" });
  if (status !== 0) throw error ?? new Error(`nvcc failed:\n${stderr}`);
  const listing = execute(tool("nvdisasm"), "--print-code", cubin);
  const instructions = [...listing.matchAll(/^\s+\/\*[0-9a-f]{4,}\*\/\s+(?!\s|NOP)(.*);/gm)].map(
    ([, text]) => text,
  );
  const stated = (pattern: RegExp) => Number(pattern.exec(stderr)?.[1]);
  return {
    instructions,
    registers: stated(/Used (\d+) registers/),
    spillBytes: stated(/(\d+) bytes spill stores/),
  };
}

/** Flags that take the header, and the macros with it, out of the source. */
export const withoutMacros = ["-DKCLOCK_H", "-DKC_ZONE(name)="];

/** The instructions with eight markers, once `kclock record` has turned them into probes. */
export async function recordedInstructions(directory: string): Promise<number> {
  const ptx = join(directory, "probe-cost.ptx");
  execute(tool("nvcc"), "-ptx", "-DZONES=8", ...source, "-o", ptx);
  const [module, build] = [readPtx(readFileSync(ptx)), { device: 90, ptxasOptions: [] }];
  const settings = { timeline: false, everyGroup: 1 };
  const fitted = await fitProbes(module, settings, build, ptxasFor(module, build, [tool("ptxas")]));
  const { sites, footprint } = probedOf(fitted).get("steps") ?? {};
  if (sites?.length !== 8 || !footprint) throw new Error("probe-cost.cu did not get its eight zones");
  return footprint.after.instructions;
}

/** FlashInfer's profiler makes this many of the kernel, and checks no bounds. */
export const mostRecorded = 232;

export async function zones(directory: string): Promise<Figure[]> {
  const [bare, disabled, marked, one, eight] = [
    withoutMacros,
    ["-DKC_DISABLE", "-DRECORDER", "-DZONES=8"],
    ["-DZONES=8"],
    ["-DRECORDER", "-DZONES=1"],
    ["-DRECORDER", "-DZONES=8"],
  ].map((flags) => assembled(directory, ...flags));
  const perZone = (eight.instructions.length - one.instructions.length) / 7;
  const perKernel = one.instructions.length - perZone - bare.instructions.length;
  const registers = eight.registers - bare.registers;
  const recorded = await recordedInstructions(directory);
  const againstBare = (what: string, { instructions }: typeof bare): Figure => {
    const isMet = instructions.join() === bare.instructions.join();
    const measured = `${isMet ? "the same" : "other"} ${instructions.length} instructions`;
    return { what: `${what}, against no macros`, measured, target: "the same", isMet };
  };
  return [
    againstBare("eight markers", marked),
    {
      what: "eight markers under record, in machine instructions",
      measured: String(recorded),
      target: `≤ ${mostRecorded}`,
      isMet: recorded <= mostRecorded,
    },
    {
      what: "KC_ZONE under KC_KERNEL, in machine instructions",
      measured: `${perZone.toFixed(1)} (and ${perKernel.toFixed(0)} for KC_KERNEL)`,
      target: "none",
      isMet: true,
    },
    {
      what: "eight zones under KC_KERNEL, in more registers",
      measured: `${registers}, with ${eight.spillBytes} bytes spilled`,
      target: "≤ 6, with none",
      isMet: registers <= 6 && eight.spillBytes === 0,
    },
    againstBare("KC_DISABLE", disabled),
  ];
}
