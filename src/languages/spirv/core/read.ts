/**
 * Reads SPIR-V. It checks the framing, the ids and the shape of functions, which is what editing rests on.
 * Everything else is `spirv-val`'s job, and opcodes that the grammar does not know pass through.
 */

import { KclockError } from "../../../base/diagnostic.js";
import { enforce, limits } from "../../../base/limits.js";
import { Op, signatures } from "./grammar.generated.js";
import {
  headerWords,
  type Id,
  Instruction,
  magicNumber,
  malformed,
  type SpirvFunction,
  SpirvModule,
  unsupported,
  versionWord,
} from "./module.js";

/** The specification's universal limit on the id bound (section 2.17). */
const maxBound = 4_194_303;

const requiredWords = new Map(
  Object.entries(signatures).map(([opcode, signature = ""]) => [
    Number(opcode),
    1 + signature.replace(/.[?*]/g, "").length,
  ]),
);

export function isSpirv(bytes: Uint8Array): boolean {
  if (bytes.length < 4) return false;
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  return view.getUint32(0, true) === magicNumber || view.getUint32(0, false) === magicNumber;
}

export function readSpirv(bytes: Uint8Array): SpirvModule {
  const { words, bigEndian } = readWords(bytes);
  const instructions = splitInstructions(words);
  const definitions = indexDefinitions(instructions, words[3]);
  const firstFunction = instructions.findIndex(({ opcode }) => opcode === Op.Function);
  const globals = firstFunction < 0 ? instructions : instructions.slice(0, firstFunction);
  if (!globals.some(({ opcode }) => opcode === Op.MemoryModel)) {
    throw malformed("the module has no OpMemoryModel", { byteOffset: 4 * headerWords });
  }
  const functions = splitFunctions(instructions);
  checkUses(instructions, definitions);
  return new SpirvModule(words, bigEndian, instructions, globals, functions, definitions);
}

function readWords(bytes: Uint8Array): { words: Uint32Array; bigEndian: boolean } {
  if (!isSpirv(bytes)) {
    throw new KclockError({
      code: "not-spirv",
      message: bytes.length === 0 ? "the file is empty" : "not SPIR-V: the magic number is missing",
      place: { byteOffset: 0 },
      help: "compile GLSL with `glslangValidator -V`, and assemble SPIR-V text with `spirv-as`",
    });
  }
  if (bytes.length < 4 * headerWords || bytes.length % 4 !== 0) {
    throw malformed("the module is cut off", { byteOffset: bytes.length });
  }
  enforce(limits.spirvBytes, bytes.length);
  const copy = Buffer.from(new Uint8Array(bytes).buffer);
  const bigEndian = copy.readUInt32BE() === magicNumber;
  const words = new Uint32Array((bigEndian ? copy.swap32() : copy).buffer);
  if (words[1] < versionWord(1, 0) || words[1] > versionWord(1, 6)) {
    const version = `${words[1] >>> 16}.${(words[1] >>> 8) & 0xff}`;
    throw unsupported(`SPIR-V ${version} is not supported`, { byteOffset: 4 }, "compile for 1.0 to 1.6");
  }
  if (words[3] > maxBound) throw malformed(`the id bound ${words[3]} is too large`, { byteOffset: 12 });
  return { words, bigEndian };
}

function splitInstructions(words: Uint32Array): Instruction[] {
  const instructions: Instruction[] = [];
  for (let offset = headerWords; offset < words.length; ) {
    const instruction = new Instruction(words, offset, instructions.length);
    const { length, opcode } = instruction;
    if (length < (requiredWords.get(opcode) ?? 1)) {
      throw malformed(`${instruction.name} cannot be ${length} words long`, instruction.place);
    }
    offset += length;
    if (offset > words.length) {
      throw malformed(`the module is cut off inside ${instruction.name}`, instruction.place);
    }
    enforce(limits.parts, instructions.push(instruction));
  }
  return instructions;
}

function indexDefinitions(instructions: readonly Instruction[], bound: number): Int32Array {
  const definitions = new Int32Array(bound).fill(-1);
  for (const instruction of instructions) {
    const id = instruction.result;
    if (id === undefined) continue;
    if (id === 0 || id >= bound) throw malformed(`%${id} is outside the id bound`, instruction.place);
    if (definitions[id] >= 0) throw malformed(`%${id} is defined twice`, instruction.place);
    definitions[id] = instruction.index;
  }
  return definitions;
}

function checkUses(instructions: readonly Instruction[], definitions: Int32Array): void {
  // An unknown instruction may define any id.
  if (instructions.some(({ signature }) => signature === undefined)) return;
  for (const instruction of instructions) {
    // The operands of an extended instruction follow a grammar of their own, which may have literals.
    if (instruction.opcode === Op.ExtInst) continue;
    instruction.forEachUse((id) => {
      if (definitions[id] >= 0) return;
      throw malformed(`${instruction.name} uses %${id}, which is never defined`, instruction.place);
    });
  }
}

function splitFunctions(instructions: readonly Instruction[]): Map<Id, SpirvFunction> {
  const functions = new Map<Id, SpirvFunction>();
  let start: Instruction | undefined;
  for (const instruction of instructions) {
    if (instruction.opcode === Op.Function) {
      if (start) break;
      start = instruction;
    } else if (instruction.opcode === Op.FunctionEnd) {
      if (!start) throw malformed("OpFunctionEnd is outside any function", instruction.place);
      const id = start.word(2);
      functions.set(id, { id, instructions: instructions.slice(start.index, instruction.index + 1) });
      start = undefined;
    }
  }
  if (start) throw malformed("a function has no OpFunctionEnd", start.place);
  return functions;
}
