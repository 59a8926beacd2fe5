/**
 * Replaces each clock call and retired intrinsic with the instructions of a target. A clock function that is
 * also used in another way, through its address or an `invoke`, gets those instructions as its body.
 */

import { KclockError } from "../../base/diagnostic.js";
import type { Target } from "../../clocks/targets.js";
import { clockScopeOf } from "../../languages/spirv/core/clock-scopes.js";
import type { ClockFunction } from "../clock-functions.js";
import { type Review, runsReadClock } from "../clock-review.js";
import { forbiddenExtension } from "../spirv/extension-switches.js";
import { isBuiltinCounter } from "./builtins.js";
import {
  amdProcessorOf,
  type ClockCall,
  findClockCalls,
  reviewIrCalls,
  scopeOperand,
} from "./clock-reads.js";
import { type Callees, Code, type Expression } from "./code.js";
import { readClock, type ScopeOperand } from "./counters.js";
import type { Call, IrFunction, IrModule } from "./module.js";
import { withdrawPromises } from "./promises.js";
import { defineRetired, retiredIntrinsicOf } from "./retired-ptx.js";
import { IrEditor } from "./write.js";

export function lowerIr(
  module: IrModule,
  review: Review,
  allowsExtension: boolean,
): { code: Uint8Array; rewritten: number } {
  const { target } = review;
  const use = findClockCalls(module);
  const calls = use.calls.filter(({ call }) => !isBuiltinCounter(call.symbol));
  reviewIrCalls(module, use, review);
  review.throwFirstError();
  if (calls.length > 0) refuseSpirvForms(calls[0], target, allowsExtension);

  const editor = new IrEditor(module);
  const callees: Callees = new Map();
  for (const found of calls) replaceCall(new Code(editor, callees), found, target);
  const bodies = new Map<string, string[]>();
  for (const { declaration, clock } of use.indirectUses) {
    if (clock)
      bodies.set(declaration.symbol, defineClock(new Code(editor, callees), declaration, clock, target));
  }
  replaceDeclarations(editor, use.declarations, bodies, callees, calls.at(-1)?.caller);
  const barriers = calls.filter(({ call }) => retiredIntrinsicOf(call.symbol)?.kind === "barrier");
  withdrawPromises(editor, {
    changed: [...calls.map(({ caller }) => caller.symbol), ...bodies.keys()],
    synchronising: barriers.map(({ caller }) => caller.symbol),
    replaced: new Set(calls.map(({ call }) => call)),
  });
  if (calls.length + use.declarations.length > 0) for (const span of module.derived) editor.removeLine(span);
  return { code: editor.write(), rewritten: calls.length + bodies.size };
}

function refuseSpirvForms({ name, place }: ClockCall, target: Target, allowsExtension: boolean): void {
  if (!runsReadClock(target)) return;
  if (!allowsExtension) throw forbiddenExtension(name, place);
  if (target.name !== "vulkan") return;
  throw new KclockError({
    code: "wrong-target",
    message: "for Vulkan, llc turns no call into OpReadClockKHR",
    place,
    help: "compile the module to SPIR-V as it is, and lower that",
  });
}

function replaceCall(code: Code, found: ClockCall, target: Target): void {
  const { result, debugLocation } = found.call;
  const last = translate(code, found, target);
  code.run(result ? `${result} = ${last}` : last);
  const location = debugLocation ? `, !dbg ${debugLocation}` : "";
  code.editor.replace(
    found.call,
    code.lines.map((line) => line + location),
  );
}

function translate(code: Code, { call, caller, clock }: ClockCall, target: Target): Expression {
  if (clock) return readClock(code, target, clock.scope ?? scopeOf(call), call.resultType);
  const intrinsic = retiredIntrinsicOf(call.symbol);
  const args = call.arguments.map(({ text }) => text);
  const amd = amdProcessorOf(code.editor.module, caller, target);
  const definition = intrinsic && defineRetired(intrinsic, args, target, amd);
  if (typeof definition !== "function") throw new Error(`${call.symbol} passed its review undefined`);
  return definition(code);
}

function scopeOf({ arguments: [scope] }: Call): ScopeOperand {
  const operand = scopeOperand(scope);
  return (operand !== null && clockScopeOf(operand)) || { argument: scope.text };
}

/** It keeps its name, type and convention, so its users stay as they are. */
function defineClock(code: Code, declaration: IrFunction, clock: ClockFunction, target: Target): string[] {
  const { nameToken, convention, resultType } = declaration;
  const scope = "i32 %scope";
  const parameters = declaration.arguments.map(({ type }) => (type === "..." ? type : scope));
  const reading = readClock(code, target, clock.scope ?? { argument: scope }, resultType);
  code.run(`ret ${resultType} ${code.let(reading)}`);
  const heading = ["define internal", convention, resultType, `${nameToken.text}(${parameters.join(", ")})`];
  return [`${heading.filter(Boolean).join(" ")} nounwind {`, ...code.lines.map((line) => `  ${line}`), "}"];
}

/** What the new code calls goes where the first old declaration was, or else after `lastCaller`. */
function replaceDeclarations(
  editor: IrEditor,
  declarations: readonly IrFunction[],
  bodies: ReadonlyMap<string, readonly string[]>,
  callees: Callees,
  lastCaller: IrFunction | undefined,
): void {
  const kept = new Set(editor.module.functions.keys());
  for (const { symbol } of declarations) kept.delete(symbol);
  const added = [...callees].flatMap(([symbol, lines]) => (kept.has(symbol) ? [] : lines));
  if (declarations.length === 0 && lastCaller) editor.insertAfter(lastCaller, added);
  declarations.forEach((declaration, index) => {
    const body = bodies.get(declaration.symbol) ?? [];
    editor.replaceFunction(declaration, index === 0 ? [...added, ...body] : body);
  });
}
