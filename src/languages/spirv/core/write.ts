/** Edits to a module, and the writing of the module with them. With no edits, the bytes that were read. */

import { limits, tally } from "../../../base/limits.js";
import { extend } from "../../../base/lists.js";
import { Op } from "./grammar.generated.js";
import {
  encodeInstruction,
  encodeString,
  headerWords,
  type Id,
  type Instruction,
  type SpirvModule,
} from "./module.js";

/** The sections that come before the types, in the order of the specification's section 2.4. */
const leadingSections: readonly (readonly number[])[] = [
  [Op.Capability],
  [Op.Extension],
  [Op.ExtInstImport, Op.MemoryModel],
  [Op.EntryPoint],
  [Op.ExecutionMode, Op.ExecutionModeId],
  [Op.String, Op.SourceExtension, Op.Source, Op.SourceContinued, Op.Name, Op.MemberName],
  [Op.ModuleProcessed],
  [
    Op.Decorate,
    Op.MemberDecorate,
    Op.DecorationGroup,
    Op.GroupDecorate,
    Op.GroupMemberDecorate,
    Op.DecorateId,
    Op.DecorateString,
    Op.MemberDecorateString,
  ],
];

/** SPIR-V forbids declaring these twice, so the module's own are reused. */
const uniqueTypes: readonly number[] = [
  Op.TypeVoid,
  Op.TypeBool,
  Op.TypeInt,
  Op.TypeFloat,
  Op.TypeVector,
  Op.TypeFunction,
];

export class ModuleEditor {
  version: number;
  private bound: number;
  /** By instruction index. The module's length stands for its end. */
  private readonly insertions = new Map<number, number[]>();
  private readonly replacements = new Map<number, readonly number[]>();
  /** One list for each leading section, then one for types, constants and variables. */
  private readonly additions: number[][] = Array.from({ length: leadingSections.length + 1 }, () => []);
  private readonly declared = new Map<string, Id>();
  /** Every kernel may get copies of all that it calls. */
  private readonly spend = tally(limits.spirvBytes);

  constructor(readonly module: SpirvModule) {
    this.version = module.version;
    this.bound = module.bound;
    for (const instruction of module.globals) {
      if (uniqueTypes.includes(instruction.opcode)) {
        this.declared.set([instruction.opcode, ...instruction.words(2)].join(), instruction.word(1));
      } else if (instruction.opcode === Op.Capability || instruction.opcode === Op.Extension) {
        this.declared.set([instruction.opcode, ...instruction.words(1)].join(), 0);
      }
    }
  }

  newId(): Id {
    return this.bound++;
  }

  insertBefore(instruction: Instruction, words: readonly number[]): void {
    this.insertAt(instruction.index, words);
  }

  replace(instruction: Instruction, operands: readonly number[]): void {
    this.replacements.set(instruction.index, encodeInstruction(instruction.opcode, operands));
  }

  remove(instruction: Instruction): void {
    this.replacements.set(instruction.index, []);
  }

  /** Declarations precede definitions. */
  prependFunction(words: readonly number[]): void {
    this.insertAt(this.endOfGlobals, words);
  }

  appendFunction(words: readonly number[]): void {
    this.insertAt(this.module.instructions.length, words);
  }

  /** Adds an instruction at the end of the section in which it belongs. */
  addGlobal(opcode: number, ...operands: number[]): void {
    const section = leadingSections.findIndex((opcodes) => opcodes.includes(opcode));
    extend(this.additions.at(section) ?? [], encodeInstruction(opcode, operands));
  }

  capability(capability: number): void {
    this.require(Op.Capability, [capability]);
  }

  extension(name: string): void {
    this.require(Op.Extension, encodeString(name));
  }

  type(opcode: number, ...operands: number[]): Id {
    return this.declare([opcode, ...operands], (id) => this.addGlobal(opcode, id, ...operands));
  }

  constant(opcode: number, type: Id, ...operands: number[]): Id {
    return this.declare([opcode, type, ...operands], (id) => this.addGlobal(opcode, type, id, ...operands));
  }

  write(): Uint8Array {
    const { instructions, words, bigEndian } = this.module;
    const sectionEnds = this.sectionEnds();
    const pieces: ArrayLike<number>[] = [[words[0], this.version, words[2], this.bound, words[4]]];
    const edited = new Set([...this.insertions.keys(), ...this.replacements.keys(), ...sectionEnds]);
    let copied = headerWords;
    for (const index of [...edited].sort((a, b) => a - b)) {
      const offset = instructions.at(index)?.offset ?? words.length;
      const replacement = this.replacements.get(index);
      pieces.push(
        words.subarray(copied, offset),
        ...this.additions.filter((_, section) => sectionEnds[section] === index),
        this.insertions.get(index) ?? [],
        replacement ?? [],
      );
      copied = replacement ? offset + instructions[index].length : offset;
    }
    pieces.push(words.subarray(copied));
    const bytes = Buffer.from(concatenate(pieces).buffer);
    return bigEndian ? bytes.swap32() : bytes;
  }

  /** For each list of additions, the index of the instruction before which it goes. */
  private sectionEnds(): number[] {
    const { globals } = this.module;
    let end = 0;
    const ends = leadingSections.map((opcodes) => {
      end = Math.max(end, globals.findLastIndex(({ opcode }) => opcodes.includes(opcode)) + 1);
      return end;
    });
    return [...ends, Math.max(end, this.endOfGlobals)];
  }

  /** A trailing OpLine belongs to the first function. */
  private get endOfGlobals(): number {
    return this.module.globals.findLastIndex(({ opcode }) => opcode !== Op.Line) + 1;
  }

  private insertAt(index: number, words: readonly number[]): void {
    const inserted = this.insertions.get(index) ?? [];
    this.spend(4 * words.length);
    extend(inserted, words);
    this.insertions.set(index, inserted);
  }

  private require(opcode: number, operands: number[]): void {
    const key = [opcode, ...operands].join();
    if (!this.declared.has(key)) this.addGlobal(opcode, ...operands);
    this.declared.set(key, 0);
  }

  private declare(signature: number[], add: (id: Id) => void): Id {
    const key = signature.join();
    const known = this.declared.get(key);
    if (known !== undefined) return known;
    const id = this.newId();
    add(id);
    this.declared.set(key, id);
    return id;
  }
}

function concatenate(pieces: readonly ArrayLike<number>[]): Uint32Array {
  const words = new Uint32Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    words.set(piece, offset);
    offset += piece.length;
  }
  return words;
}

export function writeSpirv(module: SpirvModule): Uint8Array {
  return new ModuleEditor(module).write();
}
