/** Changes whole instructions and their ids, so that most modules still have their framing. */

import { Op } from "../../dist/languages/spirv/core/grammar.generated.js";
import { headerWords } from "../../dist/languages/spirv/core/module.js";
import { mutateBytes, mutateField, mutateList, otherWord } from "./mutate.ts";
import type { Random } from "./random.ts";

const opcodes = Object.values(Op);

export function mutateSpirv(seed: Buffer, random: Random): Buffer {
  if (random.oneIn(30)) return mutateBytes(seed, random);
  const words = Array.from(new Uint32Array(new Uint8Array(seed).buffer));
  const instructions: number[][] = [];
  for (let at = headerWords; at < words.length; at += words[at] >>> 16)
    instructions.push([words[at] & 0xffff, ...words.slice(at + 1, at + (words[at] >>> 16))]);
  random.aFewTimes(() => {
    const instruction = random.pick(instructions);
    const at = 1 + random.below(instruction.length - 1);
    const alike = random.pick(instructions.filter(([opcode]) => opcode === instruction[0]));
    random.either<unknown>(
      () => mutateList(instructions, random),
      () => instruction.splice(at, 1, 1 + random.below(words[3] - 1)),
      () => instruction.splice(at, 1, alike[at] ?? 0),
      () => instruction.splice(at, 1, otherWord(instruction[at], random)),
      () => instruction.splice(0, 1, random.oneIn(2) ? random.pick(opcodes) : random.pick(instructions)[0]),
      () => (random.oneIn(2) ? instruction.splice(at) : instruction.push(random.below(words[3]))),
    );
  });
  const mutant = words.slice(0, headerWords);
  for (const [opcode, ...operands] of instructions)
    mutant.push(((operands.length + 1) << 16) | opcode, ...operands);
  const bytes = Buffer.from(Uint32Array.from(mutant).buffer);
  if (random.oneIn(50)) mutateField(bytes, random, 4, 4 * headerWords);
  return random.oneIn(50) ? bytes.swap32() : bytes;
}
