/** The start of a kernel that kclock writes itself. It needs no shader compiler, so neither does a recording. */

import { Declarations } from "../core/code.js";
import {
  AddressingModel,
  Capability,
  ExecutionMode,
  ExecutionModel,
  MemoryModel,
  Op,
} from "../core/grammar.generated.js";
import { encodeInstruction, encodeString, type Id, magicNumber, versionWord } from "../core/module.js";
import { readSpirv } from "../core/read.js";
import { ModuleEditor } from "../core/write.js";

export function blankKernel(): Declarations {
  const header = [magicNumber, versionWord(1, 3), 0, 1, 0];
  const memoryModel = encodeInstruction(Op.MemoryModel, [AddressingModel.Logical, MemoryModel.GLSL450]);
  return new Declarations(
    new ModuleEditor(readSpirv(new Uint8Array(Uint32Array.of(...header, ...memoryModel).buffer))),
  );
}

/** Makes `main` the entry point, and gives the module. */
export function finishKernel(
  { editor }: Declarations,
  main: Id,
  lanes: number,
  inputs: readonly Id[] = [],
): Uint8Array {
  editor.capability(Capability.Shader);
  editor.addGlobal(Op.EntryPoint, ExecutionModel.GLCompute, main, ...encodeString("main"), ...inputs);
  editor.addGlobal(Op.ExecutionMode, main, ExecutionMode.LocalSize, lanes, 1, 1);
  return editor.write();
}
