/**
 * The one table of clocks: which counter serves each scope on each target. `check` and `lower` read it, the tables
 * in `docs/reference/clock-header.md` are generated from it, and the headers are tested against it.
 *
 * It holds no frequency. A rate is a property of the board, so the table says only how to get it.
 */

import { KclockError } from "../base/diagnostic.js";
import { type ClockScope, guaranteedBits } from "./clock.js";

export const clockScopes: readonly ClockScope[] = ["sub_group", "work_group", "device"];

/** How to learn a counter's rate. */
export const rateSources = {
  coreClock: "none: it follows the core clock",
  nanoseconds: "it counts nanoseconds",
  amdRuntime: "queried from HIP or HSA",
  cntfrq: "queried from `CNTFRQ_EL0`",
  measured: "measured against the host's clock",
} as const;

export interface HardwareCounter {
  /** The instruction or register, as assembly spells it. */
  readonly instruction: string;
  /** The bits that count. Where the driver decides, the bits that every driver gives. */
  readonly widthBits: number;
  /** Whether it keeps its rate when the core clock changes; null where the driver decides. */
  readonly isSteady: boolean | null;
  readonly rate: keyof typeof rateSources;
}

const cycles = (instruction: string, widthBits = 64): HardwareCounter => ({
  instruction,
  widthBits,
  isSteady: false,
  rate: "coreClock",
});

const steady = (instruction: string, rate: HardwareCounter["rate"]): HardwareCounter => ({
  instruction,
  widthBits: 64,
  isSteady: true,
  rate,
});

export const counters = {
  readClock: { instruction: "OpReadClockKHR", widthBits: guaranteedBits, isSteady: null, rate: "measured" },
  readCycleCounter: steady("llvm.readcyclecounter", "measured"),
  clock64: cycles("%clock64"),
  globaltimer: steady("%globaltimer", "nanoseconds"),
  memtime: cycles("s_memtime"),
  shaderCycles: cycles("HW_REG_SHADER_CYCLES", 20),
  // AMD's documents give both 60 and 64 bits. Differences modulo the smaller are right in either case.
  shaderCyclesPair: cycles("HW_REG_SHADER_CYCLES_LO", 60),
  shaderCycles64: cycles("s_get_shader_cycles_u64"),
  memrealtime: steady("s_memrealtime", "amdRuntime"),
  realtimeMessage: steady("MSG_RTN_GET_REALTIME", "amdRuntime"),
  tsc: steady("rdtsc", "measured"),
  cntvct: steady("cntvct_el0", "cntfrq"),
  time: steady("rdtime", "measured"),
} as const satisfies Record<string, HardwareCounter>;

export type CounterName = keyof typeof counters;

/** Targets that have the same clocks. */
export interface TargetFamily {
  readonly title: string;
  readonly architecture: "spirv" | "nvptx" | "amdgcn" | "x86_64" | "aarch64" | "riscv64";
  /** What `--target` takes. */
  readonly names: readonly string[];
  /** Null where the scope has no counter. */
  readonly clocks: Readonly<Record<ClockScope, CounterName | null>>;
}

export interface Target extends TargetFamily {
  readonly name: string;
}

function family(
  title: string,
  architecture: TargetFamily["architecture"],
  names: string,
  [sub_group, work_group, device]: readonly (CounterName | null)[],
): TargetFamily {
  return { title, architecture, names: names.trim().split(/\s+/), clocks: { sub_group, work_group, device } };
}

const everyScope = (counter: CounterName) => clockScopes.map(() => counter);

// From gfx11 on, each SIMD has a cycle counter of its own, and a work-group spans several. Only the steady
// counter lets its waves compare readings.
export const targetFamilies: readonly TargetFamily[] = [
  family("Vulkan", "spirv", "vulkan", ["readClock", null, "readClock"]),
  family("OpenCL with cl_khr_kernel_clock", "spirv", "opencl", everyScope("readClock")),
  family("OpenCL on an x86-64 CPU", "spirv", "opencl-cpu", everyScope("readCycleCounter")),
  family(
    "NVIDIA",
    "nvptx",
    `sm_30 sm_32 sm_35 sm_37 sm_50 sm_52 sm_53 sm_60 sm_61 sm_62 sm_70 sm_72 sm_75 sm_80 sm_86 sm_87 sm_88 sm_89
     sm_90 sm_100 sm_101 sm_103 sm_110 sm_120 sm_121`,
    ["clock64", "clock64", "globaltimer"],
  ),
  family("AMD gfx7", "amdgcn", "gfx700 gfx701 gfx702 gfx703 gfx704 gfx705", ["memtime", "memtime", null]),
  family(
    "AMD gfx8 to gfx10",
    "amdgcn",
    `gfx801 gfx802 gfx803 gfx805 gfx810 gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90a gfx90c gfx942 gfx950
     gfx1010 gfx1011 gfx1012 gfx1013 gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036`,
    ["memtime", "memtime", "memrealtime"],
  ),
  family("AMD gfx11", "amdgcn", "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153", [
    "shaderCycles",
    "realtimeMessage",
    "realtimeMessage",
  ]),
  family("AMD gfx12", "amdgcn", "gfx1200 gfx1201", [
    "shaderCyclesPair",
    "realtimeMessage",
    "realtimeMessage",
  ]),
  family("AMD gfx12.5", "amdgcn", "gfx1250 gfx1251", [
    "shaderCycles64",
    "realtimeMessage",
    "realtimeMessage",
  ]),
  family("x86-64", "x86_64", "x86_64", everyScope("tsc")),
  family("AArch64", "aarch64", "aarch64", everyScope("cntvct")),
  family("RISC-V", "riscv64", "riscv64", everyScope("time")),
];

/** Suffixes that leave the clocks as they are: `sm_90a`, `sm_100f`, `gfx90a:xnack-`. */
const variant = /(?<=^sm_\d+)[af]$|(?<=^gfx\w+)(:(xnack|sramecc)[+-])+$/;

export function findTarget(name: string): Target | undefined {
  const found = targetFamilies.find(({ names }) => names.includes(name.replace(variant, "")));
  return found && { ...found, name };
}

export function targetNamed(name: string): Target {
  const target = findTarget(name);
  if (target) return target;
  throw new KclockError({
    code: "unknown-target",
    message: `there is no target ${JSON.stringify(name)}`,
    help: `the targets are ${targetFamilies.flatMap(({ names }) => names).join(", ")}`,
  });
}

export function counterFor({ clocks }: TargetFamily, scope: ClockScope): HardwareCounter | null {
  const name = clocks[scope];
  return name && counters[name];
}
