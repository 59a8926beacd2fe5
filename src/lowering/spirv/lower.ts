/**
 * Gives each clock read of a module the form that a target runs: `OpReadClockKHR`, or the import that the
 * CPU runtimes link. A read keeps its result id, so nothing that uses it changes.
 */

import { KclockError } from "../../base/diagnostic.js";
import { withCallers } from "../../languages/common/callers.js";
import { spirvScopes } from "../../languages/spirv/core/clock-scopes.js";
import { Code, Declarations, withoutPromises } from "../../languages/spirv/core/code.js";
import { Capability, Op } from "../../languages/spirv/core/grammar.generated.js";
import { cycleCounterImport, linkagesOf } from "../../languages/spirv/core/linkage.js";
import type { Id, SpirvFunction, SpirvModule } from "../../languages/spirv/core/module.js";
import { ModuleEditor } from "../../languages/spirv/core/write.js";
import { type Review, runsReadClock } from "../clock-review.js";
import {
  capabilityOf,
  clockExtensionOf,
  findClockUse,
  operandsOf,
  reviewSpirvReads,
  type SpirvRead,
} from "./clock-reads.js";
import { clockExtension, forbiddenExtension } from "./extension-switches.js";
import { removeImports } from "./remove-imports.js";

export function lowerSpirv(
  module: SpirvModule,
  review: Review,
  allowsExtension: boolean,
): { code: Uint8Array; rewritten: number } {
  refuseProcessors(review);
  const use = findClockUse(module);
  reviewSpirvReads(module, use, review);
  review.throwFirstError();

  const { reads, imports } = use;
  const editor = new ModuleEditor(module);
  const toInstructions = runsReadClock(review.target);
  if (toInstructions && reads.length > 0 && !allowsExtension) {
    throw forbiddenExtension(reads[0].name, reads[0].place);
  }
  const stale = reads.filter(({ imported, name }) =>
    toInstructions ? imported : name !== cycleCounterImport,
  );
  const cycleCounter = toInstructions ? undefined : imports.find(({ id }) => isCycleCounter(module, id));
  const unwanted = imports.filter((imported) => imported !== cycleCounter);
  removeImports(editor, unwanted);

  if (toInstructions) {
    for (const read of stale) writeInstruction(editor, read);
    if (unwanted.length > 0) dropIdleLinkage(editor, unwanted);
  } else if (stale.length > 0) {
    const callee = cycleCounter?.id ?? importCycleCounter(editor);
    for (const read of stale) writeCall(editor, read, callee);
  }
  declareExtension(editor, toInstructions && reads.length > 0);
  admitEffects(editor, [...reads.map(({ caller }) => caller.id), ...(cycleCounter ? [cycleCounter.id] : [])]);
  return { code: editor.write(), rewritten: stale.length };
}

function refuseProcessors({ target }: Review): void {
  if (target.architecture === "spirv") return;
  throw new KclockError({
    code: "wrong-target",
    message: `SPIR-V cannot hold the instructions of ${target.name}`,
    help: "lower it for vulkan, opencl or opencl-cpu; or get LLVM IR from `llvm-spirv -r` and `llvm-dis`",
  });
}

function isCycleCounter(module: SpirvModule, id: Id): boolean {
  return linkagesOf(module).some(
    (linkage) => linkage.word(1) === id && linkage.string(3) === cycleCounterImport,
  );
}

function writeInstruction(editor: ModuleEditor, read: SpirvRead): void {
  rewrite(editor, read, (code, type, result) => {
    const scope = read.imported?.scope;
    const operand = scope ? code.declare.value(spirvScopes[scope]).id : operandsOf(read)[0];
    code.emit(Op.ReadClockKHR, type, result, operand);
  });
}

function writeCall(editor: ModuleEditor, read: SpirvRead, callee: Id): void {
  rewrite(editor, read, (code, type, result) => {
    const ulong = editor.type(Op.TypeInt, 64, 0);
    if (type === ulong) code.emit(Op.FunctionCall, type, result, callee);
    // OpBitcast puts the low bits in the first component, as OpReadClockKHR does.
    else code.emit(Op.Bitcast, type, result, code.result(Op.FunctionCall, ulong, callee).id);
  });
}

function rewrite(
  editor: ModuleEditor,
  { instruction }: SpirvRead,
  write: (code: Code, type: Id, result: Id) => void,
): void {
  const code = new Code(new Declarations(editor));
  write(code, instruction.word(1), instruction.word(2));
  editor.insertBefore(instruction, code.words);
  editor.remove(instruction);
}

function importCycleCounter(editor: ModuleEditor): Id {
  editor.capability(Capability.Int64);
  return new Declarations(editor).importFunction(cycleCounterImport, editor.type(Op.TypeInt, 64, 0));
}

/** Vulkan forbids the capability. A module without an entry point is valid only with it. */
function dropIdleLinkage(editor: ModuleEditor, removed: readonly SpirvFunction[]): void {
  const { module } = editor;
  const isIdle = linkagesOf(module).every((linkage) => removed.some(({ id }) => id === linkage.word(1)));
  if (!isIdle || module.all(Op.EntryPoint).length === 0) return;
  for (const capability of capabilityOf(module, Capability.Linkage)) editor.remove(capability);
}

/** A driver without the extension refuses even a module that only declares it. */
function declareExtension(editor: ModuleEditor, isNeeded: boolean): void {
  const { module } = editor;
  if (isNeeded) {
    editor.capability(Capability.ShaderClockKHR);
    editor.extension(clockExtension);
  } else {
    const declarations = [...capabilityOf(module, Capability.ShaderClockKHR), ...clockExtensionOf(module)];
    for (const declaration of declarations) editor.remove(declaration);
  }
}

/** A driver may merge two calls of a function that claims to have no effects, and with them two readings. */
function admitEffects(editor: ModuleEditor, readers: readonly Id[]): void {
  const { functions } = editor.module;
  const calls = [...functions.values()].flatMap(({ id, instructions }) =>
    instructions
      .filter(({ opcode }) => opcode === Op.FunctionCall)
      .map((call) => [id, call.word(3)] as const),
  );
  const affected = withCallers(readers, calls);
  for (const { id, instructions } of functions.values()) {
    const [type, , control, signature] = instructions[0].words(1);
    if (!affected.has(id) || control === withoutPromises(control)) continue;
    editor.replace(instructions[0], [type, id, withoutPromises(control), signature]);
  }
}
