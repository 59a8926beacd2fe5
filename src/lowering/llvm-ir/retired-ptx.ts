/** The `llvm.ptx.*` intrinsics of LLVM's first PTX back end, which today's LLVM takes for unknown functions. */

import type { ClockScope } from "../../clocks/clock.js";
import type { Target } from "../../clocks/targets.js";
import { type AmdProcessor, amdBarrier, amdRegister, type Definition } from "./amd-registers.js";
import { readClock } from "./counters.js";

export const retiredPrefix = "llvm.ptx.";

/** `%clock` belongs to an SM, so all of a work-group may compare it. */
export const ptxClockScope: ClockScope = "work_group";

export interface RetiredIntrinsic {
  readonly kind: "clock" | "register" | "barrier";
  /** What follows `llvm.ptx.read.`, such as `tid.x`. */
  readonly register: string;
  readonly resultType: string;
  readonly parameterTypes: readonly string[];
}

/** Fixed for the life of a thread, so LLVM may merge their reads. */
const fixedRegisters = /^(n?(tid|ctaid)\.[xyzw]|laneid|nwarpid|nsmid|gridid|lanemask\.(eq|le|lt|ge|gt))$/;

/** LLVM's own intrinsics for some of these claim to be fixed too, so they are read by assembly. */
const changingRegisters = /^(warpid|smid|pm[0-3])$/;

export function retiredIntrinsicOf(symbol: string): RetiredIntrinsic | undefined {
  if (symbol === `${retiredPrefix}bar.sync`) {
    return { kind: "barrier", register: "", resultType: "void", parameterTypes: ["i32"] };
  }
  const register = /^llvm\.ptx\.read\.(.*)$/.exec(symbol)?.[1] ?? "";
  const isClock = register === "clock" || register === "clock64";
  if (!isClock && !fixedRegisters.test(register) && !changingRegisters.test(register)) return undefined;
  const resultType = register === "clock64" ? "i64" : "i32";
  return { kind: isClock ? "clock" : "register", register, resultType, parameterTypes: [] };
}

/** What a call means on a target, or the reason why it means nothing there. */
export function defineRetired(
  { kind, register, resultType }: RetiredIntrinsic,
  args: readonly string[],
  target: Target,
  amd: AmdProcessor | undefined,
): Definition | string {
  if (target.architecture === "nvptx") {
    if (kind === "barrier") return (code) => code.call("void", "llvm.nvvm.bar.sync", ...args);
    if (fixedRegisters.test(register))
      return (code) => code.call("i32", `llvm.nvvm.read.ptx.sreg.${register}`);
    if (resultType === "i32") return (code) => code.assembly("i32", `mov.u32 $0, %${register};`, "r");
  }
  if (kind === "clock") {
    return (code) => {
      const reading = readClock(code, target, ptxClockScope, "i64");
      return resultType === "i64" ? reading : `trunc i64 ${code.let(reading)} to i32`;
    };
  }
  if (amd) return kind === "barrier" ? amdBarrier : amdRegister(register, amd);
  return target.architecture === "spirv"
    ? "only the clocks are defined there"
    : "a CPU's threads belong to no grid, warp or SM";
}
