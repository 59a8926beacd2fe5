/**
 * The rules for clock reads, in no language. A language finds its reads and puts each before a `Review`.
 * `check` reports the outcome, and `lower` goes on only if it has no errors, so the two cannot disagree.
 */

import { type Diagnostic, KclockError, type Place } from "../base/diagnostic.js";
import { formatCount, formatNs, plural } from "../base/quantities.js";
import type { ClockScope } from "../clocks/clock.js";
import { clockScopes, counterFor, counters, type HardwareCounter, type Target } from "../clocks/targets.js";
import { clockScopeOf, spirvScopeName } from "../languages/spirv/core/clock-scopes.js";

export interface ClockRead {
  /** The instruction or function, as source code spells it. */
  readonly name: string;
  readonly place: Place;
}

export interface CheckedRead extends ClockRead {
  /** Null where it is known only at run time. */
  readonly scope: ClockScope | null;
  /** What the target reads. Null where that depends on a scope that is known only at run time. */
  readonly counter: HardwareCounter | null;
}

const vulkanScopeRule = "VUID-StandaloneSpirv-OpReadClockKHR-04652";

/** At 2.5 GHz a counter of this width lasts for a year and more, so its wrap is not worth a warning. */
const wideBits = 57;

/** The counter that serves every scope of a target, if one does. Then no read needs to know its scope. */
export function onlyCounter(target: Target): HardwareCounter | null {
  const [first, ...others] = clockScopes.map((scope) => counterFor(target, scope));
  return others.every((counter) => counter === first) ? first : null;
}

/** Whether the driver decides the width, so that the table gives only the least. */
export const hasDriverWidth = (counter: HardwareCounter | null) => counter === counters.readClock;

export const runsReadClock = (target: Target) => counterFor(target, "device") === counters.readClock;

/** OpenCL on a CPU, where a call to LLVM's intrinsic stands in for the instruction. */
export const linksCycleCounter = (target: Target) => onlyCounter(target) === counters.readCycleCounter;

export class Review {
  /** Those whose scope the target has. */
  readonly reads: CheckedRead[] = [];
  readonly errors: Diagnostic[] = [];
  readonly warnings: Diagnostic[] = [];

  constructor(readonly target: Target) {}

  error(diagnostic: Diagnostic): void {
    this.errors.push(diagnostic);
  }

  /** Each warning is given once, with the first place to which it applies. */
  warn(diagnostic: Diagnostic): void {
    if (!this.warnings.some(({ message }) => message === diagnostic.message)) this.warnings.push(diagnostic);
  }

  illegalResult({ name, place }: ClockRead, type: string): void {
    this.error({
      code: "clock-result-type",
      message: `${name} cannot return ${type}`,
      place,
      help: "a reading is an unsigned 64-bit integer, or a vector of two unsigned 32-bit integers",
    });
  }

  illegalArguments({ name, place }: ClockRead, problem: string): void {
    this.error({
      code: "clock-arguments",
      message: `${name} ${problem}`,
      place,
      help: "correct its declaration, and compile again",
    });
  }

  undefinedScope({ name, place }: ClockRead): void {
    const help = "give the scope a value on every path to the read";
    this.error({ code: "clock-arguments", message: `${name} is given an undefined scope`, place, help });
  }

  /**
   * `operand` is SPIR-V's number for the scope, or null if that is not a constant. Vulkan's rules hold for
   * a shader whichever GPU it is checked for.
   */
  read(read: ClockRead, operand: number | null, { isShader = false } = {}): void {
    const isVulkan = this.target.name === "vulkan" || (isShader && this.target.architecture !== "spirv");
    if (operand === null) this.readAnyScope(read, isVulkan);
    else this.readScope(read, operand, isVulkan);
  }

  /** Notes a read that needs no more checks. */
  accept(read: CheckedRead): void {
    this.reads.push(read);
    if (!hasDriverWidth(read.counter)) this.warnIfNarrow(read);
  }

  /** For `check` alone: a driver's narrow counter is no news about a module that was lowered. */
  warnOfDriverWidths(): void {
    for (const read of this.reads) if (hasDriverWidth(read.counter)) this.warnIfNarrow(read);
  }

  throwFirstError(): void {
    const [first, ...others] = this.errors;
    if (!first) return;
    const rest = others.length > 0 ? `; \`kclock check\` shows ${plural(others.length, "more error")}` : "";
    throw new KclockError({ ...first, help: first.help + rest });
  }

  private readScope(read: ClockRead, operand: number, isVulkan: boolean): void {
    const { name, place } = read;
    const scope = clockScopeOf(operand);
    const counter = scope && counterFor(this.target, scope);
    const asks = `${name} reads a clock of ${spirvScopeName(operand)} scope`;
    if (isVulkan && (!scope || scope === "work_group")) {
      const message = `${asks}, which Vulkan forbids (${vulkanScopeRule})`;
      this.error({ code: "clock-scope", message, place, help: "use Subgroup or Device scope" });
    } else if (!scope) {
      const help = "the scopes are Device (1), Workgroup (2) and Subgroup (3)";
      this.error({ code: "clock-scope", message: `${asks}, and there is no such clock`, place, help });
    } else if (!counter) {
      const message = `${name} reads the ${scope} clock, which ${this.target.name} does not have`;
      const help = `it has ${this.availableScopes().join(" and ")}`;
      this.error({ code: "clock-missing", message, place, help });
    } else {
      this.accept({ name, place, scope, counter });
    }
  }

  private readAnyScope({ name, place }: ClockRead, isVulkan: boolean): void {
    const { target } = this;
    const problem = `the scope of ${name} is not a constant`;
    const help = "pass a constant, and optimise the code so that it reaches the read";
    const missing = clockScopes.find((scope) => !counterFor(target, scope));
    if (isVulkan || missing) {
      const reason = isVulkan ? "as Vulkan requires" : `and ${target.name} has no ${missing} clock`;
      this.error({ code: "clock-scope-variable", message: `${problem}, ${reason}`, place, help });
      return;
    }
    const counter = onlyCounter(target);
    this.accept({ name, place, scope: null, counter });
    if (counter?.isSteady === null) {
      const message = `${problem}; that is legal, but drivers that turn the read into OpenCL C cannot build it`;
      this.warn({ code: "clock-scope-variable", message, place, help });
    } else if (!counter) {
      const message = `${problem}, so each read also pays for choosing its counter`;
      this.warn({ code: "clock-scope-variable", message, place, help });
      for (const scope of clockScopes)
        this.warnIfNarrow({ name, place, scope, counter: counterFor(target, scope) });
    }
  }

  private availableScopes(): ClockScope[] {
    return clockScopes.filter((scope) => counterFor(this.target, scope));
  }

  private warnIfNarrow({ counter, scope, place }: CheckedRead): void {
    if (!counter || counter.widthBits >= wideBits) return;
    const { instruction, widthBits } = counter;
    const period = 2 ** widthBits;
    // The rate belongs to the board, so these two are examples, and are named as such.
    const wraps = `wraps every ${formatCount(period)} ticks: ${formatNs(period)} at 1 GHz, ${formatNs(period / 2.5)} at 2.5 GHz`;
    const subtract = `subtract readings modulo 2^${widthBits}, and time only what is shorter`;
    // A clock of a smaller scope would be no substitute.
    const wide = clockScopes
      .slice(scope ? clockScopes.indexOf(scope) : 0)
      .find((each) => counterFor(this.target, each)?.widthBits === 64);
    const [message, otherwise] = hasDriverWidth(counter)
      ? [
          `the driver decides how wide ${instruction} is; with only ${widthBits} bits it ${wraps}`,
          "; or measure the width with `kclock calibrate`",
        ]
      : [
          `${instruction} has ${widthBits} bits, and ${wraps}`,
          wide ? `; or read the 64-bit ${wide} clock` : "",
        ];
    this.warn({ code: "clock-narrow", message, place, help: subtract + otherwise });
  }
}
