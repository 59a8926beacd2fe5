/** What a zone of the header costs in NVIDIA's machine code. Nothing runs, so the figures are exact. */

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { conda, root } from "../scripts/tools.js";
import { execute, type Figure } from "./measure.js";

const tool = (name: string) => (existsSync(conda.cuda.stamp) ? join(conda.cuda.prefix, "bin", name) : name);

/** `bench/probe-cost.cu` for sm_90, with its instructions as nvdisasm prints them, NOPs left out. */
export function assembled(directory: string, ...flags: string[]) {
  const cubin = join(directory, "probe-cost.cubin");
  const source = [`-I${join(root, "include")}`, ...flags, join(root, "bench/probe-cost.cu")];
  const args = ["-O3", "-arch=sm_90", "-cubin", "-Xptxas", "-v", ...source, "-o", cubin];
  const { status, stderr, error } = spawnSync(tool("nvcc"), args, { encoding: "utf8" });
  if (status !== 0) throw error ?? new Error(`nvcc failed:\n${stderr}`);
  const listing = execute(tool("nvdisasm"), "--print-code", cubin);
  const instructions = [...listing.matchAll(/^\s+\/\*[0-9a-f]{4}\*\/\s+(?!\s|NOP)(.*);/gm)].map(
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
export const withoutMacros = ["-DKCLOCK_H", "-DKC_KERNEL(name)=", "-DKC_ZONE(name)="];

export function zones(directory: string): Figure[] {
  const [bare, disabled, one, eight] = [
    withoutMacros,
    ["-DKC_DISABLE", "-DZONES=8"],
    ["-DZONES=1"],
    ["-DZONES=8"],
  ].map((flags) => assembled(directory, ...flags));
  const perZone = (eight.instructions.length - one.instructions.length) / 7;
  const perKernel = one.instructions.length - perZone - bare.instructions.length;
  const registers = eight.registers - bare.registers;
  const isSame = disabled.instructions.join() === bare.instructions.join();
  return [
    {
      what: "KC_ZONE, in machine instructions",
      measured: `${perZone.toFixed(1)} (and ${perKernel.toFixed(0)} for KC_KERNEL)`,
      target: "≤ 10",
      isMet: perZone <= 10,
    },
    {
      what: "eight zones, in more registers",
      measured: `${registers}, with ${eight.spillBytes} bytes spilled`,
      target: "≤ 6, with none",
      isMet: registers <= 6 && eight.spillBytes === 0,
    },
    {
      what: "KC_DISABLE, against no macros",
      measured: `${isSame ? "the same" : "other"} ${disabled.instructions.length} instructions`,
      target: "the same",
      isMet: isSame,
    },
  ];
}
