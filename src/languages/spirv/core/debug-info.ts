/** Source files, lines, text and function names, from the core instructions and `NonSemantic.Shader.DebugInfo`. */

import type { Place } from "../../../base/diagnostic.js";
import type { DebugFlags, Source } from "../../../planner/source.js";
import { embeddedText } from "./embedded-text.js";
import { DebugInfoOp, Op } from "./grammar.generated.js";
import type { Id, Instruction, SpirvModule } from "./module.js";

export interface SourceLine {
  readonly file?: string | undefined;
  readonly line?: number | undefined;
}

const noLine: SourceLine = {};

export const debugFlags: DebugFlags = {
  lines: "-g (glslang, glslc, slangc) or -Zi (DXC)",
  text: "-g or -gVS (glslang), -g (glslc, slangc) or -Zi (DXC)",
};

export class DebugInfo {
  private readonly sets: ReadonlySet<Id>;
  private readonly texts = new Map<Id, string | undefined>();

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

  /** Where one instruction inside a function came from. To place many, follow `setsLine` forwards instead. */
  placeOf(instruction: Instruction): Place {
    const { instructions } = this.module;
    let index = instruction.index;
    while (index > 0 && instructions[index].opcode !== Op.Label && !this.setsLine(instructions[index]))
      index--;
    return { ...instruction.place, ...this.lineOf(instructions[index]) };
  }

  /** Whether the instruction says where those after it in its block came from. */
  setsLine(instruction: Instruction): boolean {
    const { opcode } = instruction;
    if (opcode === Op.Line || opcode === Op.NoLine) return true;
    return this.is(instruction, DebugInfoOp.DebugLine) || this.is(instruction, DebugInfoOp.DebugNoLine);
  }

  /** What an instruction that `setsLine` says. Compilers write line 0 for code of their own. */
  lineOf(setter: Instruction | undefined): SourceLine {
    if (setter?.opcode === Op.Line && setter.word(2) > 0) {
      return { file: this.text(setter.word(1)), line: setter.word(2) };
    }
    const line = setter && this.is(setter, DebugInfoOp.DebugLine) && this.module.constant(setter.word(6));
    return line ? { file: this.fileOf(setter.word(5)), line } : noLine;
  }

  /** The text that the module holds of these files. */
  sources(files: ReadonlySet<string | null>): Source[] {
    const pieces = new Map<string, Buffer[]>();
    let current: Buffer[] = [];
    const begin = (file: string | undefined, first: Buffer) => {
      current = [first];
      if (file !== undefined && files.has(file) && first.length > 0) pieces.set(file, current);
    };
    for (const instruction of files.size > 0 ? this.module.globals : []) {
      if (instruction.opcode === Op.Source && instruction.length > 4) {
        begin(this.text(instruction.word(3)), instruction.stringBytes(4));
      } else if (this.is(instruction, DebugInfoOp.DebugSource) && instruction.length > 6) {
        begin(this.text(instruction.word(5)), this.bytes(instruction.word(6)));
      } else if (instruction.opcode === Op.SourceContinued) {
        current.push(instruction.stringBytes(1));
      } else if (this.is(instruction, DebugInfoOp.DebugSourceContinued)) {
        current.push(this.bytes(instruction.word(5)));
      }
    }
    return [...pieces]
      .map(([file, parts]) => ({ file, text: embeddedText(file, Buffer.concat(parts)) }))
      .filter(({ text }) => text !== "");
  }

  /** Each function's name in the source, or else its entry point's, or else its number. No two are alike. */
  functionNames(): Map<Id, string> {
    const given = new Map<Id, string>();
    for (const instruction of this.module.globals) {
      const isName = instruction.opcode === Op.Name;
      if (!isName && instruction.opcode !== Op.EntryPoint) continue;
      const id = instruction.word(isName ? 1 : 2);
      // glslang appends the types of the parameters, as in `blur(vf2;i1;`.
      const name = this.module.functions.has(id) && instruction.string(isName ? 2 : 3).split("(")[0];
      if (name) given.set(id, name);
    }
    const counts = new Map<string, number>();
    return new Map(
      [...this.module.functions.keys()].map((id, index) => {
        const name = given.get(id) ?? `function${index + 1}`;
        const count = (counts.get(name) ?? 0) + 1;
        counts.set(name, count);
        return [id, count > 1 ? `${name}#${count}` : name];
      }),
    );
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
    if (!this.texts.has(id)) this.texts.set(id, this.bytes(id).toString() || undefined);
    return this.texts.get(id);
  }

  private bytes(id: Id): Buffer {
    const string = this.module.definition(id);
    return string?.opcode === Op.String ? string.stringBytes(2) : Buffer.alloc(0);
  }
}
