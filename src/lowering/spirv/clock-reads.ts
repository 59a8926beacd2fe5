/** Finds and reviews the clock reads of a SPIR-V module: `OpReadClockKHR`, and calls to imported clocks. */

import { spirvScopes } from "../../languages/spirv/core/clock-scopes.js";
import { importLinkage } from "../../languages/spirv/core/code.js";
import { DebugInfo } from "../../languages/spirv/core/debug-info.js";
import { Capability, Op } from "../../languages/spirv/core/grammar.generated.js";
import { cycleCounterImport, isShader, linkagesOf } from "../../languages/spirv/core/linkage.js";
import type { Id, Instruction, SpirvFunction, SpirvModule } from "../../languages/spirv/core/module.js";
import { argumentProblem, type ClockFunction, clockFunctionOf } from "../clock-functions.js";
import { type ClockRead, linksCycleCounter, type Review } from "../clock-review.js";
import { clockExtension } from "./extension-switches.js";

export interface SpirvRead extends ClockRead {
  readonly instruction: Instruction;
  readonly caller: SpirvFunction;
  /** Absent for `OpReadClockKHR`. */
  readonly imported?: ClockFunction | undefined;
}

export interface ClockUse {
  readonly reads: readonly SpirvRead[];
  /** The imported clock functions, called or not. */
  readonly imports: readonly SpirvFunction[];
}

export const capabilityOf = (module: SpirvModule, capability: number) =>
  module.all(Op.Capability).filter((declared) => declared.word(1) === capability);

export const clockExtensionOf = (module: SpirvModule) =>
  module.all(Op.Extension).filter((declared) => declared.string(1) === clockExtension);

export function findClockUse(module: SpirvModule): ClockUse {
  const debugInfo = new DebugInfo(module);
  const clocks = importedClocks(module);
  const reads: SpirvRead[] = [];
  for (const caller of module.functions.values()) {
    let lineSetter: Instruction | undefined;
    for (const instruction of caller.instructions) {
      if (instruction.opcode === Op.Label) lineSetter = undefined;
      else if (debugInfo.setsLine(instruction)) lineSetter = instruction;
      const imported = instruction.opcode === Op.FunctionCall ? clocks.get(instruction.word(3)) : undefined;
      if (!imported && instruction.opcode !== Op.ReadClockKHR) continue;
      const name = imported?.name ?? instruction.name;
      const place = { ...instruction.place, ...debugInfo.lineOf(lineSetter) };
      reads.push({ name, place, instruction, caller, imported });
    }
  }
  return { reads, imports: [...module.functions.values()].filter(({ id }) => clocks.has(id)) };
}

function importedClocks(module: SpirvModule): Map<Id, ClockFunction> {
  const clocks = new Map<Id, ClockFunction>();
  for (const linkage of linkagesOf(module)) {
    if (linkage.word(linkage.stringEnd(3)) !== importLinkage) continue;
    const name = linkage.string(3);
    // The time-stamp counter is the same on every core.
    const cycleCounter = { name, scope: "device", isSigned: false } as const;
    const clock = name === cycleCounterImport ? cycleCounter : clockFunctionOf(name);
    if (clock) clocks.set(linkage.word(1), clock);
  }
  return clocks;
}

/** The operands after the result, or after the callee: at most the scope. */
export function operandsOf({ instruction, imported }: SpirvRead): Id[] {
  return [...instruction.words(imported ? 4 : 3)];
}

/** What holds before and after lowering: result types and scopes. */
export function reviewSpirvReads(module: SpirvModule, { reads }: ClockUse, review: Review): void {
  const rules = { isShader: isShader(module) };
  reviewApi(module, review);
  for (const read of reads) {
    const clock = read.imported ?? { name: read.name, scope: null, isSigned: false };
    const result = read.instruction.word(1);
    if (clock.isSigned) review.illegalResult(read, "a signed type");
    else if (!["u64", "u32x2"].includes(typeName(module, result))) {
      review.illegalResult(read, describeType(module, result));
    }
    const operands = operandsOf(read);
    const types = operands.map((id) => typeName(module, module.definition(id)?.word(1)).replace("u", "i"));
    const problem = argumentProblem(clock, types);
    if (problem) review.illegalArguments(read, problem);
    else if (clock.scope) review.read(read, spirvScopes[clock.scope], rules);
    else if (module.definition(operands[0])?.opcode === Op.Undef) review.undefinedScope(read);
    else review.read(read, constantOf(module, operands[0]), rules);
  }
}

/** What lowering puts right: the form of each read, and the declarations that the form needs. */
export function reviewSpirvForm(module: SpirvModule, { reads }: ClockUse, review: Review): void {
  const { target } = review;
  const lowerFor = target.architecture === "spirv" ? target.name : isShader(module) ? "vulkan" : "opencl";
  const help = `run \`kclock lower --target ${lowerFor}\``;
  const instruction = reads.find(({ imported }) => !imported);
  const [capability] = capabilityOf(module, Capability.ShaderClockKHR);
  const [extension] = clockExtensionOf(module);

  if (linksCycleCounter(target)) {
    // A shader has its error already, and lowering would not help it.
    if (isShader(module)) return;
    const unlowered = reads.filter(({ name }) => name !== cycleCounterImport);
    for (const { name, place } of unlowered) {
      review.error({
        code: "clock-not-lowered",
        message: `${target.name} does not run ${name}`,
        place,
        help,
      });
    }
    const declaration = capability ?? extension;
    if (declaration && unlowered.length === 0) {
      const message = `${target.name} does not have ${clockExtension}, which the module declares`;
      review.error({ code: "clock-not-lowered", message, place: declaration.place, help });
    }
    return;
  }

  if (instruction && !capability) {
    const message = "OpReadClockKHR needs the capability ShaderClockKHR, which the module does not declare";
    review.error({ code: "clock-capability", message, place: instruction.place, help });
  }
  const needsExtension = instruction ?? capability;
  if (needsExtension && !extension) {
    const user = instruction ? "OpReadClockKHR" : "the capability ShaderClockKHR";
    const message = `${user} needs the extension ${clockExtension}, which the module does not declare`;
    review.error({ code: "clock-extension", message, place: needsExtension.place, help });
  }
  for (const { name, place } of reads.filter(({ imported }) => imported)) {
    const message = `${name} is imported, and SPIR-V reads a clock only with OpReadClockKHR`;
    review.error({ code: "clock-not-lowered", message, place, help });
  }
}

function reviewApi(module: SpirvModule, review: Review): void {
  const { architecture, name } = review.target;
  if (architecture !== "spirv" || isShader(module) === (name === "vulkan")) return;
  const message = `the module is ${isShader(module) ? "a shader" : "an OpenCL kernel"}, which ${name} does not run`;
  const { place } = module.all(Op.MemoryModel)[0];
  // OpReadClockKHR is the same in both APIs, but no shader can link the import that stands in for it.
  if (linksCycleCounter(review.target))
    review.error({ code: "wrong-target", message, place, help: "use --target vulkan" });
  else review.warn({ code: "other-api", message, place, help: "only its clock reads were judged" });
}

function constantOf(module: SpirvModule, id: Id): number | null {
  return module.definition(id)?.opcode === Op.ConstantNull ? 0 : (module.constant(id) ?? null);
}

/** `u64`, `i32` or `u32x2` for integers and their vectors, and nothing for other types. */
function typeName(module: SpirvModule, id: Id | undefined): string {
  const { scalar, size } = shapeOf(module, id);
  if (scalar?.opcode !== Op.TypeInt) return "";
  return `${scalar.word(3) ? "i" : "u"}${scalar.word(2)}${size ? `x${size}` : ""}`;
}

function describeType(module: SpirvModule, id: Id): string {
  const { scalar, size } = shapeOf(module, id);
  if (scalar?.opcode !== Op.TypeInt)
    return `${size ? "a vector of" : "an"} ${scalar?.name ?? "unknown type"}`;
  const integer = `${scalar.word(3) ? "signed" : "unsigned"} ${scalar.word(2)}-bit integer`;
  return size ? `a vector of ${size} ${integer}s` : `${scalar.word(3) ? "a" : "an"} ${integer}`;
}

function shapeOf(module: SpirvModule, id: Id | undefined) {
  const type = id === undefined ? undefined : module.definition(id);
  if (type?.opcode !== Op.TypeVector) return { scalar: type, size: 0 };
  return { scalar: module.definition(type.word(2)), size: type.word(3) };
}
