/** Where a terminator leads, and the test of which way a lane is about to take. */

import type { Code, Value } from "./code.js";
import { Op } from "./grammar.generated.js";
import { type Id, type Instruction, malformed, type SpirvModule } from "./module.js";

export function targetsOf(module: SpirvModule, terminator: Instruction): Id[] {
  return targetPositions(module, terminator).map((position) => terminator.word(position));
}

/** The terminator's operands, with `to` for each target that is `from`. */
export function retargeted(module: SpirvModule, terminator: Instruction, from: Id, to: Id): number[] {
  const words = [...terminator.words()];
  for (const position of targetPositions(module, terminator))
    if (words[position] === from) words[position] = to;
  return words.slice(1);
}

export function targetPositions(module: SpirvModule, terminator: Instruction): number[] {
  switch (terminator.opcode) {
    case Op.Branch:
      return [1];
    case Op.BranchConditional:
      return [2, 3];
    case Op.Switch:
      return [2, ...casesOf(module, terminator).map(({ targetAt }) => targetAt)];
    default:
      return [];
  }
}

/** `ways` are indices among the targets of the branch that is at `exit`, or that follows the merge there. */
export function takesWay(code: Code, exit: Instruction, ways: readonly number[]): Value {
  const { bool, editor } = code.declare;
  const { module } = editor;
  let branch = exit;
  while (branch.opcode !== Op.BranchConditional && branch.opcode !== Op.Switch) {
    branch = module.instructions[branch.index + 1];
  }
  if (branch.opcode === Op.BranchConditional) {
    const condition = { id: branch.word(1), type: bool };
    return ways.includes(0) ? condition : code.not(condition);
  }
  // The default is taken unless some other case matches.
  const isDefault = ways.includes(0);
  const selector = selectorOf(module, branch);
  const matches = casesOf(module, branch)
    .filter((_, index) => ways.includes(index + 1) !== isDefault)
    .map(({ literal }) => editor.constant(Op.Constant, selector.type, ...literal))
    .map((id) => code.equal(selector, { id, type: selector.type }))
    .reduce((a, b) => code.or(a, b), code.declare.boolean(false));
  return isDefault ? code.not(matches) : matches;
}

function selectorOf(module: SpirvModule, opSwitch: Instruction): Value {
  const id = opSwitch.word(1);
  const definition = module.definition(id) ?? unknownDefinition(module, id, opSwitch);
  return { id, type: definition.word(1) };
}

/** An instruction that the grammar lacks has its type and its result where all others have them. */
function unknownDefinition(module: SpirvModule, id: Id, user: Instruction): Instruction {
  for (let index = user.index - 1; index >= 0; index--) {
    const earlier = module.instructions[index];
    if (earlier.signature === undefined && earlier.length > 2 && earlier.word(2) === id) return earlier;
  }
  throw malformed(`${user.name} uses %${id}, which is never defined`, user.place);
}

/** A literal is as wide as the selector. */
function casesOf(module: SpirvModule, opSwitch: Instruction): { literal: Uint32Array; targetAt: number }[] {
  const bits = module.expect(selectorOf(module, opSwitch).type, opSwitch, Op.TypeInt).word(2);
  const literalWords = bits > 32 ? 2 : 1;
  const cases = [];
  for (let at = 3; at < opSwitch.length; at += literalWords + 1) {
    cases.push({ literal: opSwitch.words(at, at + literalWords), targetAt: at + literalWords });
  }
  return cases;
}
