/**
 * LLVM's own two counters. They compile on every target, but not always to a clock. They are reviewed and
 * never rewritten, since they ask for no scope and a program may depend on their rate.
 */

import { counterFor, counters, type HardwareCounter, type Target } from "../../clocks/targets.js";
import { type ClockRead, linksCycleCounter, type Review } from "../clock-review.js";

const cycleCounter = "llvm.readcyclecounter";
const steadyCounter = "llvm.readsteadycounter";

export const isBuiltinCounter = (symbol: string) => symbol === cycleCounter || symbol === steadyCounter;

const help = "call clock_read_sub_group() or clock_read_device() instead, which `kclock lower` defines";

/** All that can be said of a counter that the version of LLVM chooses. */
const unknownCycles: HardwareCounter = { ...counters.readCycleCounter, isSteady: false, rate: "coreClock" };

export function reviewBuiltinCounter({ name, place }: ClockRead, review: Review): void {
  const { target } = review;
  const scope = name === cycleCounter ? "sub_group" : "device";
  const failure = failureOf(name, target);
  const hazard = name === cycleCounter && cycleHazardOf(target);
  const describe = (problem: string) => `on ${target.name}, ${name} ${problem}`;
  if (failure) review.error({ code: "clock-builtin", message: describe(failure), place, help });
  else review.accept({ name, place, scope, counter: hazard ? unknownCycles : counterFor(target, scope) });
  if (hazard) review.warn({ code: "clock-builtin", message: describe(hazard), place, help });
}

function cycleHazardOf({ architecture, name }: Target): string | undefined {
  if (architecture === "aarch64") return "is 0 under LLVM 15, or reads a register that Linux forbids";
  if (architecture === "riscv64") return "is rdcycle, which Linux may forbid";
  return name.startsWith("gfx103") ? "has 20 bits under LLVM 15, and wraps in 1.05 ms at 1 GHz" : undefined;
}

function failureOf(name: string, target: Target): string | undefined {
  const { architecture } = target;
  if (architecture === "spirv") {
    const isLinked = name === cycleCounter && linksCycleCounter(target);
    return isLinked ? undefined : "has no SPIR-V instruction";
  }
  const isZero = architecture === "x86_64" || architecture === "aarch64" || !target.clocks.device;
  return name === steadyCounter && isZero ? "is always 0" : undefined;
}
