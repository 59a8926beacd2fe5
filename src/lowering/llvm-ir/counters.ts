/** How LLVM IR reads each counter in the table of targets. */

import type { ClockScope } from "../../clocks/clock.js";
import { type CounterName, clockScopes, counters, type Target } from "../../clocks/targets.js";
import { spirvScopes } from "../../languages/spirv/core/clock-scopes.js";
import { onlyCounter } from "../clock-review.js";
import { Code, type Expression } from "./code.js";

/** A scope, or the argument, with its type, that gives SPIR-V's number for one at run time. */
export type ScopeOperand = ClockScope | { readonly argument: string };

export const pairType = "<2 x i32>";

/** The message `MSG_RTN_GET_REALTIME`, from the RDNA 3 instruction set. */
const getRealtime = 0x83;

type Reader = (code: Code, instruction: string) => Expression;

const intrinsic =
  (name: string, ...args: string[]): Reader =>
  (code) =>
    code.call("i64", name, ...args);

const ptxRegister: Reader = (code, register) => code.assembly("i64", `mov.u64 $0, ${register};`, "l");

/**
 * `llvm.readcyclecounter` serves only where every LLVM gives the table's instruction for it. Elsewhere it
 * can be 0 or a trap (AArch64, RISC-V) or a 20-bit counter (gfx10.3); `llvm.readsteadycounter` is 0 on most
 * CPUs, and missing from LLVM 15. AMD's counters are never assembly, after which LLVM adds no `s_waitcnt`.
 */
const readers: Readonly<Record<Exclude<CounterName, "readClock">, Reader>> = {
  readCycleCounter: (code, name) => code.call("i64", name),
  clock64: ptxRegister,
  globaltimer: ptxRegister,
  memtime: intrinsic("llvm.amdgcn.s.memtime"),
  shaderCycles: intrinsic("llvm.readcyclecounter"),
  shaderCyclesPair: intrinsic("llvm.readcyclecounter"),
  shaderCycles64: intrinsic("llvm.readcyclecounter"),
  memrealtime: intrinsic("llvm.amdgcn.s.memrealtime"),
  realtimeMessage: intrinsic("llvm.amdgcn.s.sendmsg.rtn.i64", `i32 ${getRealtime}`),
  tsc: intrinsic("llvm.x86.rdtsc"),
  // With no `isb` before it, as in the header and in LLVM's own builtin.
  cntvct: (code, register) => code.assembly("i64", `mrs $0, ${register}`, "r"),
  time: (code, instruction) => code.assembly("i64", `${instruction} $0`, "r"),
};

/** A reading as `type`, which has 64 bits. The target must have the scope. */
export function readClock(code: Code, target: Target, scope: ScopeOperand, type: string): Expression {
  const isKnown = typeof scope === "string";
  const counter = isKnown ? target.clocks[scope] : onlyCounter(target) && target.clocks.device;
  if (counter === "readClock") return readSpirvClock(code, scope, type);
  let reading: Expression;
  if (counter) reading = readers[counter](code, counters[counter].instruction);
  else if (!isKnown) reading = `call i64 ${defineChooser(code, target)}(${scope.argument})`;
  else throw new Error(`${target.name} has no ${scope} clock`);
  // Every target is little-endian, so the low word comes first.
  return type === "i64" ? reading : `bitcast i64 ${code.let(reading)} to ${type}`;
}

/** The names are those that the Khronos translator writes, and that both it and `llc` read. */
function readSpirvClock(code: Code, scope: ScopeOperand, type: string): Expression {
  const isPair = type === pairType;
  const symbol = `_Z27__spirv_ReadClockKHR_R${isPair ? "uint2" : "ulong"}i`;
  const result = isPair ? pairType : "i64";
  code.callees.set(symbol, [`declare spir_func ${result} @${symbol}(i32) nounwind`]);
  const argument = typeof scope === "string" ? `i32 ${spirvScopes[scope]}` : scope.argument;
  const reading = `call spir_func ${result} @${symbol}(${argument})`;
  return type === result ? reading : `bitcast ${result} ${code.let(reading)} to ${type}`;
}

/**
 * Branches to one counter. Reading them all and selecting would need no function, but would add the slow
 * steady counter's cost to every cycle reading. An illegal scope gets the device's clock, which suits any use.
 */
function defineChooser({ editor, callees }: Code, target: Target): string {
  const name = editor.newName("@", "read_clock");
  if (callees.has(name)) return name;
  const local = clockScopes.filter((scope) => scope !== "device");
  const cases = local.map((scope) => `i32 ${spirvScopes[scope]}, label %${scope}`);
  const blocks = clockScopes.flatMap((scope) => {
    const code = new Code(editor, callees);
    code.run(`ret i64 ${code.let(readClock(code, target, scope, "i64"))}`);
    return [`${scope}:`, ...code.lines.map((line) => `  ${line}`)];
  });
  callees.set(name, [
    `define internal i64 ${name}(i32 %scope) alwaysinline nounwind {`,
    `  switch i32 %scope, label %device [ ${cases.join(" ")} ]`,
    ...blocks,
    "}",
  ]);
  return name;
}
