/** The ptxas inside NVIDIA's driver: its options, and its linker, which is the only way to see what it makes. */

import { KclockError } from "../../../base/diagnostic.js";
import { runCudaJob } from "../../../launchers/cuda/client.js";
import { type CudaFacts, deviceKey } from "../../../launchers/cuda/facts.js";
import type { Assembler, Output } from "../../../toolchains/cuda/assembler.js";
import { errorsIn } from "../../../toolchains/cuda/ptxas.js";
import { changesCaching } from "../../../toolchains/cuda/ptxas-options.js";

/** A `CUjit_option` and its value. */
export type JitOption = readonly [name: number, value: number];

/** A test compares these with NVIDIA's header. */
export const jitConstants = {
  CU_JIT_MAX_REGISTERS: 0,
  CU_JIT_THREADS_PER_BLOCK: 1,
  CU_JIT_OPTIMIZATION_LEVEL: 7,
  CU_JIT_GENERATE_DEBUG_INFO: 11,
  CU_JIT_GENERATE_LINE_INFO: 13,
  CU_JIT_CACHE_MODE: 14,
  CU_JIT_FAST_COMPILE: 16,
  CU_JIT_MIN_CTA_PER_SM: 31,
  CU_JIT_MAX_THREADS_PER_BLOCK: 32,
  CU_JIT_OVERRIDE_DIRECTIVE_VALUES: 33,
  CU_JIT_CACHE_OPTION_CG: 1,
  CU_JIT_CACHE_OPTION_CA: 2,
} as const;
const jit = jitConstants;

const shaping: readonly number[] = [
  ...[jit.CU_JIT_MAX_REGISTERS, jit.CU_JIT_THREADS_PER_BLOCK, jit.CU_JIT_OPTIMIZATION_LEVEL],
  ...[jit.CU_JIT_GENERATE_DEBUG_INFO, jit.CU_JIT_CACHE_MODE, jit.CU_JIT_FAST_COMPILE],
  ...[jit.CU_JIT_MIN_CTA_PER_SM, jit.CU_JIT_MAX_THREADS_PER_BLOCK, jit.CU_JIT_OVERRIDE_DIRECTIVE_VALUES],
];

export const shapesCode = ([name]: JitOption) => shaping.includes(name);

/** The driver's words for ptxas's options, as far as it has any. */
export function jitOptionsFor(options: readonly string[]): JitOption[] {
  return [...new Map(options.flatMap(translated))];
}

/** An option that could change results, and for which the driver has no word. Rounding is written into the PTX. */
export const isBeyondDriver = (option: string) => changesCaching(option) && translated(option).length === 0;

function translated(option: string): JitOption[] {
  const [name, value] = option.slice(2).split("=");
  if (name === "maxrregcount" && /^\d+$/.test(value)) return [[jit.CU_JIT_MAX_REGISTERS, Number(value)]];
  if (name === "opt-level") return [[jit.CU_JIT_OPTIMIZATION_LEVEL, Number(value)]];
  // For ptxas, -g implies -O0. The driver's documents give it one default, the highest level.
  if (name === "device-debug")
    return [
      [jit.CU_JIT_GENERATE_DEBUG_INFO, 1],
      [jit.CU_JIT_OPTIMIZATION_LEVEL, 0],
    ];
  if (name === "generate-line-info") return [[jit.CU_JIT_GENERATE_LINE_INFO, 1]];
  if (option === "--def-load-cache=cg") return [[jit.CU_JIT_CACHE_MODE, jit.CU_JIT_CACHE_OPTION_CG]];
  if (option === "--def-load-cache=ca") return [[jit.CU_JIT_CACHE_MODE, jit.CU_JIT_CACHE_OPTION_CA]];
  return [];
}

/** It runs in a launcher, since it needs a context, and the program may have none yet. */
export class DriverLinker implements Assembler {
  readonly name = "the driver's compiler";
  readonly isExact = false;

  /** `own` are the options that the program gave. */
  constructor(
    private readonly facts: CudaFacts,
    private readonly env: NodeJS.ProcessEnv,
    private readonly own: readonly JitOption[],
  ) {}

  async assemble(ptx: Uint8Array, ptxasOptions: readonly string[]): Promise<Output> {
    const options = [...new Map([...jitOptionsFor([...ptxasOptions, "--generate-line-info"]), ...this.own])];
    const job = { key: deviceKey(this.facts), ptx, options };
    try {
      return await runCudaJob("link", job, { env: this.env, isUnlimited: true });
    } catch (error) {
      if (!(error instanceof KclockError)) throw error;
      return { errors: errorsIn(error.diagnostic.output || error.diagnostic.message) };
    }
  }
}
