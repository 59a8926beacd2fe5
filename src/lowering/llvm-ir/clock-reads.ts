/** Finds and reviews the calls in LLVM IR that read a clock, or that name a retired PTX intrinsic. */

import { counterFor, type Target } from "../../clocks/targets.js";
import { spirvScopes } from "../../languages/spirv/core/clock-scopes.js";
import { argumentProblem, type ClockFunction, clockFunctionOf } from "../clock-functions.js";
import { type ClockRead, type Review, runsReadClock } from "../clock-review.js";
import { type AmdProcessor, amdProcessor } from "./amd-registers.js";
import { isBuiltinCounter, reviewBuiltinCounter } from "./builtins.js";
import { pairType } from "./counters.js";
import {
  type Argument,
  attributeValue,
  type Call,
  type IrFunction,
  type IrModule,
  type Signature,
} from "./module.js";
import { mergingAttribute } from "./promises.js";
import { defineRetired, ptxClockScope, retiredIntrinsicOf, retiredPrefix } from "./retired-ptx.js";
import { malformed } from "./tokens.js";
import { reviewProcessor, reviewTriple } from "./triple.js";

export interface ClockCall extends ClockRead {
  readonly call: Call;
  readonly caller: IrFunction;
  /** Absent for an intrinsic. */
  readonly clock: ClockFunction | undefined;
}

/** A use that cannot be replaced where it stands: an address, or an `invoke`, which also ends its block. */
export interface IndirectUse extends ClockRead {
  readonly declaration: IrFunction;
  readonly clock: ClockFunction | undefined;
}

export interface ClockCalls {
  readonly calls: readonly ClockCall[];
  /** The first for each function. */
  readonly indirectUses: readonly IndirectUse[];
  /** Of clock functions and retired intrinsics, used or not. */
  readonly declarations: readonly IrFunction[];
}

const isLowered = (symbol: string) => symbol.startsWith(retiredPrefix) || Boolean(clockFunctionOf(symbol));

/** A function that the module defines is the user's own, whatever its name. */
export function findClockCalls({ functions, indirectUses }: IrModule): ClockCalls {
  const calls: ClockCall[] = [];
  for (const caller of functions.values()) {
    for (const call of caller.calls) {
      const { symbol, line, nameToken } = call;
      if (functions.get(symbol)?.isDefined || !(isLowered(symbol) || isBuiltinCounter(symbol))) continue;
      const clock = clockFunctionOf(symbol);
      // New LLVMs declare intrinsics by themselves.
      if (clock && !functions.has(symbol)) throw malformed(`${nameToken.text} is never declared`, nameToken);
      if (!call.isInvoke) calls.push({ name: clock?.name ?? symbol, place: { line }, call, caller, clock });
    }
  }
  const declarations = [...functions.values()].filter(
    ({ isDefined, symbol }) => !isDefined && isLowered(symbol),
  );
  const indirect = declarations.flatMap((declaration) => {
    const [clock, line] = [clockFunctionOf(declaration.symbol), indirectUses.get(declaration.symbol)];
    return line ? [{ name: clock?.name ?? declaration.symbol, place: { line }, declaration, clock }] : [];
  });
  return { calls, indirectUses: indirect, declarations };
}

/** SPIR-V's number for the scope that an argument gives, or null if it is not a constant. */
export function scopeOperand({ value }: Argument): number | null {
  if (value === "zeroinitializer") return 0;
  return /^(-?\d+|[us]0x[\da-f]+)$/i.test(value) ? Number(value.replace(/^[us]/, "")) : null;
}

const isUndefined = ({ value }: Argument) => value === "undef" || value === "poison";

export function amdProcessorOf(
  module: IrModule,
  caller: IrFunction,
  target: Target,
): AmdProcessor | undefined {
  if (target.architecture !== "amdgcn") return undefined;
  return amdProcessor(target.name, attributeValue(module, caller, "target-features"));
}

/** What holds before and after lowering. */
export function reviewIrCalls(module: IrModule, { calls, indirectUses }: ClockCalls, review: Review): void {
  for (const found of calls) {
    const { call, clock } = found;
    if (clock) reviewClock(module, found, clock, call, review);
    else if (isBuiltinCounter(call.symbol)) reviewBuiltinCounter(found, review);
    else reviewRetired(module, found, review);
    if (clock || retiredIntrinsicOf(call.symbol)?.kind === "clock") warnIfMerged(module, found, review);
  }
  for (const use of indirectUses) {
    const { name, place, clock, declaration } = use;
    // It needs a body, which neither an intrinsic nor the name of a SPIR-V instruction can have.
    if (clock && !runsReadClock(review.target)) reviewClock(module, use, clock, declaration, review);
    else {
      const message = `for ${review.target.name}, ${name} can only be used in a plain call`;
      review.error({
        code: "clock-indirect",
        message,
        place,
        help: "use a function of your own that calls it",
      });
    }
  }
  reviewProcessor(module, calls, review);
  if (calls.length + indirectUses.length > 0) reviewTriple(module, review);
}

/** What lowering puts right. The clock functions are standard, so a compiler may well know them itself. */
export function reviewIrForm({ calls }: ClockCalls, review: Review): void {
  const retired = calls.find(({ call }) => retiredIntrinsicOf(call.symbol));
  if (!retired) return;
  review.warn({
    code: "retired-intrinsic",
    message: `LLVM no longer knows ${retired.name} and its like`,
    place: retired.place,
    help: `run \`kclock lower --target ${review.target.name}\``,
  });
}

/** `use` is a call, or the declaration of a function that is used indirectly. */
function reviewClock(
  module: IrModule,
  read: ClockRead,
  clock: ClockFunction,
  use: Signature,
  review: Review,
): void {
  // The x86-64 calling convention returns a vector of 64 bits as a double.
  const isCoerced = use.resultType === "double" && module.triple?.value.startsWith("x86_64");
  const isPair = use.resultType === pairType || (isCoerced && /hilo|uint2|Dv2_j/.test(use.symbol));
  if (clock.isSigned) review.illegalResult(read, "a signed type");
  else if (use.resultType !== "i64" && !isPair) review.illegalResult(read, use.resultType);

  // C gives `...` to a function that has no prototype.
  const args = use.arguments.filter(({ type }) => type !== "...");
  const types = args.map(({ type }) => type);
  const problem = argumentProblem(clock, types);
  if (problem) review.illegalArguments(read, problem);
  else if (clock.scope) review.read(read, spirvScopes[clock.scope]);
  else if (isUndefined(args[0])) review.undefinedScope(read);
  else review.read(read, scopeOperand(args[0]));
}

function reviewRetired(module: IrModule, found: ClockCall, review: Review): void {
  const { name, place, call, caller } = found;
  const { target } = review;
  const refuse = (message: string, help: string) =>
    review.error({ code: "retired-intrinsic", message, place, help });
  const intrinsic = retiredIntrinsicOf(name);
  if (!intrinsic) {
    refuse(
      `kclock has no definition of ${name}`,
      "it defines llvm.ptx.bar.sync and the reads of special registers",
    );
    return;
  }
  const { kind, register, resultType, parameterTypes } = intrinsic;
  const types = call.arguments.map(({ type }) => type);
  if (call.resultType !== resultType || types.join() !== parameterTypes.join()) {
    refuse(
      `${name} is called with the wrong types`,
      `declare it as ${resultType} @${name}(${parameterTypes})`,
    );
    return;
  }
  const amd = amdProcessorOf(module, caller, target);
  const definition = defineRetired(intrinsic, [], target, amd);
  if (typeof definition === "string") {
    refuse(`${name} has no meaning on ${target.name}: ${definition}`, "remove the call, or lower for sm_NN");
  } else if (kind === "clock") {
    reviewPtxClock(found, resultType, review);
  } else if (register === "laneid" && amd?.lanes === 64) {
    const message = `on ${target.name}, ${name} runs up to 63`;
    review.warn({ code: "wide-wave", message, place, help: "check the code for warps of 32 lanes" });
  }
}

function reviewPtxClock({ name, place }: ClockRead, resultType: string, review: Review): void {
  const counter = counterFor(review.target, ptxClockScope);
  if (resultType === "i64" || !counter) review.read({ name, place }, spirvScopes[ptxClockScope]);
  else {
    const instruction =
      review.target.architecture === "nvptx" ? "%clock" : `the low word of ${counter.instruction}`;
    review.accept({ name, place, scope: ptxClockScope, counter: { ...counter, instruction, widthBits: 32 } });
  }
}

function warnIfMerged(module: IrModule, { name, place, call }: ClockCall, review: Review): void {
  const declaration = module.functions.get(call.symbol);
  const attribute = mergingAttribute(module, call) ?? (declaration && mergingAttribute(module, declaration));
  if (!attribute) return;
  review.warn({
    code: "clock-mergeable",
    message: `${name} is marked ${attribute}, which lets an optimiser merge or move its calls`,
    place,
    help: "`kclock lower` removes the attribute, so run it before any optimiser",
  });
}
