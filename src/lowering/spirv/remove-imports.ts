/** Removes imported functions whose calls are being replaced, with everything that describes them. */

import { Op } from "../../languages/spirv/core/grammar.generated.js";
import {
  type Id,
  type Instruction,
  type SpirvFunction,
  unsupported,
} from "../../languages/spirv/core/module.js";
import type { ModuleEditor } from "../../languages/spirv/core/write.js";

const annotations: readonly number[] = [Op.Name, Op.Decorate, Op.DecorateId, Op.DecorateString];

export function removeImports(editor: ModuleEditor, imports: readonly SpirvFunction[]): void {
  if (imports.length === 0) return;
  const { module } = editor;
  const parts = new Set(imports.flatMap(({ instructions }) => instructions));
  const removed = new Set([...parts].map(({ result }) => result));
  // The Khronos translator can keep a function's LLVM attributes in this set.
  const auxiliarySets = module.imports("NonSemantic.AuxData");

  const describesRemoved = (instruction: Instruction) =>
    instruction.opcode === Op.ExtInst
      ? auxiliarySets.has(instruction.word(3)) && instruction.words(5).some((id) => removed.has(id))
      : annotations.includes(instruction.opcode) && removed.has(instruction.word(1));

  for (const instruction of module.instructions) {
    if (parts.has(instruction) || describesRemoved(instruction)) {
      editor.remove(instruction);
    } else if (instruction.opcode === Op.GroupDecorate) {
      const kept = [...instruction.words(1)].filter((id) => !removed.has(id));
      editor.replace(instruction, kept);
    } else if (instruction.opcode !== Op.FunctionCall && instruction.opcode !== Op.ExtInst) {
      // The operands of an extended instruction may be literals, which could pass for any id.
      instruction.forEachUse((id) => refuseIf(removed.has(id), id, instruction));
    }
  }
}

function refuseIf(isRemoved: boolean, id: Id, user: Instruction): void {
  if (!isRemoved) return;
  const message = `${user.name} uses the clock function %${id} without calling it`;
  throw unsupported(message, user.place, "use a function of your own that calls it");
}
