/**
 * A SPIR-V module as it was read. It is never changed: `ModuleEditor` keeps edits beside it, so whatever
 * no edit touches, known to the grammar or not, is written back bit for bit.
 */

import { KclockError, type Place } from "../../../base/diagnostic.js";
import { grouped } from "../../../base/lists.js";
import { Op, signatures } from "./grammar.generated.js";

export type Id = number;

export const magicNumber = 0x07230203;
export const headerWords = 5;

/** The version as the header holds it. */
export const versionWord = (major: number, minor: number) => (major << 16) | (minor << 8);

const opNames = new Map<number, string>(Object.entries(Op).map(([name, opcode]) => [opcode, `Op${name}`]));

/** The grammar's table is sparse, so V8 would hash an opcode on every look-up. */
const signatureTable = Array.from(
  { length: 1 + Math.max(...Object.values(Op)) },
  (_, opcode) => signatures[opcode],
);

export class Instruction {
  readonly opcode: number;
  /** In words, the opcode's included. */
  readonly length: number;

  constructor(
    private readonly moduleWords: Uint32Array,
    readonly offset: number,
    readonly index: number,
  ) {
    this.opcode = moduleWords[offset] & 0xffff;
    this.length = moduleWords[offset] >>> 16;
  }

  get name(): string {
    return opNames.get(this.opcode) ?? `opcode ${this.opcode}`;
  }

  /** Its operands, as `signatures` gives them. Undefined if the grammar does not know the opcode. */
  get signature(): string | undefined {
    return signatureTable[this.opcode];
  }

  get place(): Place {
    return { byteOffset: 4 * this.offset, instruction: this.index };
  }

  /** Undefined also where the grammar does not know the opcode. */
  get result(): Id | undefined {
    const position = this.signature?.indexOf("r") ?? -1;
    return position < 0 ? undefined : this.word(position + 1);
  }

  /** Words are numbered as in the specification: the first operand is word 1. */
  word(position: number): number {
    if (position >= this.length) throw malformed(`${this.name} has too few operands`, this.place);
    return this.moduleWords[this.offset + position];
  }

  words(from = 0, to = this.length): Uint32Array {
    return this.moduleWords.subarray(this.offset + from, this.offset + to);
  }

  /** The position after the string that starts at `position`. Old glslang can lose the terminator. */
  stringEnd(position: number): number {
    let end = position;
    while (end < this.length && this.word(end++) >>> 24 !== 0);
    return end;
  }

  string(position: number): string {
    return this.stringBytes(position).toString();
  }

  stringBytes(position: number): Buffer {
    const words = this.words(position, this.stringEnd(position));
    const bytes = Buffer.from(words.buffer, words.byteOffset, words.byteLength);
    const end = bytes.indexOf(0);
    return end < 0 ? bytes : bytes.subarray(0, end);
  }

  /** Visits the ids that the instruction uses, as far as the grammar can tell them from literals. */
  forEachUse(visit: (id: Id, position: number) => void): void {
    const signature = this.signature ?? "";
    for (let letter = 0, position = 1; letter < signature.length && position < this.length; ) {
      const kind = signature[letter];
      if (kind === "x") return;
      if (kind === "i" || kind === "t") visit(this.word(position), position);
      position = kind === "s" ? this.stringEnd(position) : position + 1;
      const quantifier = signature[letter + 1];
      if (quantifier !== "*") letter += quantifier === "?" ? 2 : 1;
    }
  }
}

export interface SpirvFunction {
  readonly id: Id;
  /** From `OpFunction` to `OpFunctionEnd`. */
  readonly instructions: readonly Instruction[];
}

export class SpirvModule {
  private byOpcode: Map<number, Instruction[]> | undefined;
  private readonly byDecoration = new Map<number, ReadonlyMap<Id, number>>();

  constructor(
    /** In the host's byte order. */
    readonly words: Uint32Array,
    readonly bigEndian: boolean,
    readonly instructions: readonly Instruction[],
    /** Everything before the first function. */
    readonly globals: readonly Instruction[],
    readonly functions: ReadonlyMap<Id, SpirvFunction>,
    /** By id, the index of the instruction that defines it, or -1. */
    private readonly definitions: Int32Array,
  ) {}

  get version(): number {
    return this.words[1];
  }

  get bound(): number {
    return this.words[3];
  }

  definition(id: Id): Instruction | undefined {
    const index = this.definitions[id] ?? -1;
    return index < 0 ? undefined : this.instructions[index];
  }

  /** The definition of an id that `user` needs to be one of `opcodes`. */
  expect(id: Id, user: Instruction, ...opcodes: number[]): Instruction {
    const found = this.definition(id);
    if (found && opcodes.includes(found.opcode)) return found;
    const wanted = opcodes.map((opcode) => opNames.get(opcode)).join(" or ");
    throw malformed(`${user.name} needs %${id} to be an ${wanted}`, user.place);
  }

  all(opcode: number): readonly Instruction[] {
    this.byOpcode ??= grouped(this.globals, (instruction) => instruction.opcode);
    return this.byOpcode.get(opcode) ?? [];
  }

  /** The first literal of a decoration, for each id that has it. */
  decorated(decoration: number): ReadonlyMap<Id, number> {
    const known = this.byDecoration.get(decoration);
    if (known) return known;
    const found = this.all(Op.Decorate).filter((instruction) => instruction.word(2) === decoration);
    const literals = new Map(
      found.map((decorate) => [decorate.word(1), decorate.length > 3 ? decorate.word(3) : 0]),
    );
    this.byDecoration.set(decoration, literals);
    return literals;
  }

  /** The value of a 32-bit `OpConstant`. */
  constant(id: Id): number | undefined {
    const found = this.definition(id);
    return found?.opcode === Op.Constant && found.length === 4 ? found.word(3) : undefined;
  }

  /** The ids under which extended instruction sets with such a name are imported. */
  imports(prefix: string): Set<Id> {
    const found = this.all(Op.ExtInstImport).filter((set) => set.string(2).startsWith(prefix));
    return new Set(found.map((set) => set.word(1)));
  }
}

export function malformed(message: string, place: Place): KclockError {
  return new KclockError({
    code: "spirv-malformed",
    message: `malformed SPIR-V: ${message}`,
    place,
    help: "compile the module again; spirv-val can say more",
  });
}

export function unsupported(message: string, place: Place, help?: string): KclockError {
  return new KclockError({ code: "spirv-unsupported", message, place, help });
}

export function encodeString(text: string): number[] {
  const bytes = Buffer.from(text);
  const words = new Uint32Array((bytes.length >> 2) + 1);
  new Uint8Array(words.buffer).set(bytes);
  return [...words];
}

export function encodeInstruction(opcode: number, operands: readonly number[]): number[] {
  if (operands.length >= 0xffff) {
    throw unsupported(`with probes, an ${opNames.get(opcode)} would have more words than SPIR-V allows`, {});
  }
  return [(((operands.length + 1) << 16) | opcode) >>> 0, ...operands];
}
