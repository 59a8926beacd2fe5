/**
 * Follows a branch through the flags that `spirv-opt` makes of early returns.
 *
 * It turns a `return` into a `break` with a flag set, and tests the flag after each loop. In the plain graph,
 * lanes that are returning so meet the others again, and a zone that only one kind has open would seem to end
 * for both. Here such an edge leads straight to where its lanes really go.
 */

import type { RawBlock } from "./blocks.js";
import { Op } from "./grammar.generated.js";
import type { Id, Instruction, SpirvModule } from "./module.js";

/** Where lanes that go from `from` to `label` end up. `passable` gives a block if nothing in it is timed. */
export function destinationOf(
  module: SpirvModule,
  from: RawBlock,
  label: Id,
  passable: (label: Id) => RawBlock | undefined,
): Id {
  const known = new Map<Id, boolean | undefined>();
  const truthOf = (id: Id) => {
    const opcode = module.definition(id)?.opcode;
    return opcode === Op.ConstantTrue || opcode === Op.ConstantFalse
      ? opcode === Op.ConstantTrue
      : known.get(id);
  };
  const { terminator: branch } = from;
  if (branch.opcode === Op.BranchConditional && branch.word(2) !== branch.word(3)) {
    known.set(branch.word(1), branch.word(2) === label);
  }

  let destination = label;
  const seen = new Set<RawBlock>();
  for (let previous = from, block = passable(label); block && !seen.has(block); ) {
    if (block.merge?.opcode === Op.LoopMerge) break;
    seen.add(block);
    for (const phi of block.phis) known.set(phi.word(2), truthOf(incoming(phi, previous.label)));
    const { terminator } = block;
    let next: Id;
    if (terminator.opcode === Op.Branch) {
      next = terminator.word(1);
    } else {
      const flag = terminator.opcode === Op.BranchConditional ? truthOf(terminator.word(1)) : undefined;
      if (flag === undefined) break;
      destination = next = terminator.word(flag ? 2 : 3);
    }
    [previous, block] = [block, passable(next)];
  }
  return destination;
}

function incoming(phi: Instruction, from: Id): Id {
  for (let at = 3; at + 1 < phi.length; at += 2) if (phi.word(at + 1) === from) return phi.word(at);
  return 0;
}
