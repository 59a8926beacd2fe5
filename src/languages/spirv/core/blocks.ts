/** A function's instructions, cut into blocks. */

import { enforce, limits } from "../../../base/limits.js";
import { Op } from "./grammar.generated.js";
import { type Id, type Instruction, malformed, type SpirvFunction } from "./module.js";

export interface RawBlock {
  readonly label: Id;
  /** The `OpLabel`. */
  readonly start: Instruction;
  /** From after the label to the terminator. */
  readonly body: readonly Instruction[];
  readonly phis: readonly Instruction[];
  readonly merge: Instruction | undefined;
  readonly terminator: Instruction;
}

export function splitBlocks({ instructions }: SpirvFunction): RawBlock[] {
  const blocks = [];
  let start: number | undefined;
  for (let index = 0; index < instructions.length; index++) {
    const { opcode } = instructions[index];
    if (opcode !== Op.Label && opcode !== Op.FunctionEnd) continue;
    if (start !== undefined) blocks.push(blockOf(instructions[start], instructions.slice(start + 1, index)));
    start = index;
    enforce(limits.blocks, blocks.length);
  }
  return blocks;
}

/** Debug information may follow a terminator: `spirv-opt` ends a function with `DebugNoScope`. */
const trailers: readonly (number | undefined)[] = [Op.Line, Op.NoLine, Op.ExtInst];

/** The terminator is found by its position, so that one which the grammar lacks is still one. */
function blockOf(label: Instruction, body: Instruction[]): RawBlock {
  while (trailers.includes(body.at(-1)?.opcode)) body.pop();
  const terminator = body.at(-1);
  if (!terminator || terminator.opcode === Op.Phi) throw malformed("a block has no terminator", label.place);
  const phis = body.filter(({ opcode }) => opcode === Op.Phi);
  const merge = body.findLast(({ opcode }) => opcode === Op.LoopMerge || opcode === Op.SelectionMerge);
  return { label: label.word(1), start: label, body, phis, merge, terminator };
}
