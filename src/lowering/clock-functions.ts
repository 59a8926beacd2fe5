/**
 * The functions through which compilers read a clock: the six of `cl_khr_kernel_clock`, and
 * `__spirv_ReadClockKHR`. Manglings differ by compiler, platform and version, so a symbol is taken apart
 * rather than looked up in a list.
 */

import type { ClockScope } from "../clocks/clock.js";
import { clockScopes } from "../clocks/targets.js";

export interface ClockFunction {
  /** As source code spells it. */
  readonly name: string;
  /** Null where the one argument gives it. */
  readonly scope: ClockScope | null;
  /** Whether the symbol asks for a signed result. The types of LLVM IR and of OpenCL's SPIR-V have no sign. */
  readonly isSigned: boolean;
}

export function clockFunctionOf(symbol: string): ClockFunction | undefined {
  const { name, signature } = demangle(symbol);
  const scope = clockScopes.find((each) => [`clock_read_${each}`, `clock_read_hilo_${each}`].includes(name));
  // With parameters, it is an overload of the user's own.
  if (scope) return ["", "v"].includes(signature) ? { name, scope, isSigned: false } : undefined;

  // The result type is in a suffix, `_Rulong`, or in a template argument, `ImE`, or nowhere.
  const match = /^(__spirv_ReadClockKHR)(?:_R(\w+))?$/.exec(name);
  if (!match) return undefined;
  const isSigned = /^(char|short|int|long)/.test(match[2] ?? "") || /^I(Dv\d+_)?[asilx]E/.test(signature);
  return { name: match[1], scope: null, isSigned };
}

/** Splits the Itanium mangling of a name at file scope. Any other symbol is all name. */
function demangle(symbol: string): { name: string; signature: string } {
  const [, length, rest] = /^_Z(\d+)(.*)$/.exec(symbol) ?? [];
  if (length === undefined) return { name: symbol, signature: "" };
  return { name: rest.slice(0, Number(length)), signature: rest.slice(Number(length)) };
}

/** Why a call's arguments, given by their types, are not those of the function. */
export function argumentProblem({ scope }: ClockFunction, types: readonly string[]): string | undefined {
  if (scope) return types.length === 0 ? undefined : "takes no arguments";
  return types.join() === "i32" ? undefined : "takes one argument, the scope, as a 32-bit integer";
}
