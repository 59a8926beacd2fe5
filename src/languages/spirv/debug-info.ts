/** Source files and lines, from `OpLine` and from `NonSemantic.Shader.DebugInfo`. */

import type { Place } from "../../diagnostic.js";
import { DebugInfoOp, Op } from "./grammar.generated.js";
import type { Id, Instruction, SpirvModule } from "./module.js";

export class DebugInfo {
  private readonly sets: ReadonlySet<Id>;

  constructor(private readonly module: SpirvModule) {
    this.sets = module.imports("NonSemantic.Shader.DebugInfo.");
  }

  /** The file that was compiled, where the module says. */
  sourceFile(): string | undefined {
    for (const instruction of this.module.globals) {
      if (instruction.opcode === Op.Source && instruction.length > 3) return this.text(instruction.word(3));
      if (this.is(instruction, DebugInfoOp.DebugCompilationUnit)) return this.fileOf(instruction.word(7));
    }
    return undefined;
  }

  /** Where an instruction inside a function came from, and where it is in the module. */
  placeOf(instruction: Instruction): Place {
    for (let index = instruction.index - 1; index >= 0; index--) {
      const earlier = this.module.instructions[index];
      if (earlier.opcode === Op.Line) {
        return { ...instruction.place, file: this.text(earlier.word(1)), line: earlier.word(2) };
      }
      if (this.is(earlier, DebugInfoOp.DebugLine)) {
        const line = this.module.constant(earlier.word(6));
        return { ...instruction.place, file: this.fileOf(earlier.word(5)), line };
      }
      const forgets = earlier.opcode === Op.NoLine || this.is(earlier, DebugInfoOp.DebugNoLine);
      if (forgets || earlier.opcode === Op.Label) break;
    }
    return instruction.place;
  }

  private is(instruction: Instruction, debugOp: number): boolean {
    if (instruction.opcode !== Op.ExtInst) return false;
    return this.sets.has(instruction.word(3)) && instruction.word(4) === debugOp;
  }

  private fileOf(sourceId: Id): string | undefined {
    const source = this.module.definition(sourceId);
    return source && this.is(source, DebugInfoOp.DebugSource) ? this.text(source.word(5)) : undefined;
  }

  private text(id: Id): string | undefined {
    const string = this.module.definition(id);
    return (string?.opcode === Op.String && string.string(2)) || undefined;
  }
}
