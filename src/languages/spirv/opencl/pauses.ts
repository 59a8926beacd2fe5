/** Where a work-item pauses, in a kernel with parted sites on a CPU. `../../common/parted.ts` says why. */

import { withCallers } from "../../common/callers.js";
import { Op, Scope } from "../core/grammar.generated.js";
import type { Instruction, SpirvFunction, SpirvModule } from "../core/module.js";
import { callTree, functionOf } from "./kernels.js";

/** PoCL makes a sub-group's functions of barriers. An unknown instruction may be one. */
const mayYield = ({ opcode, name, signature }: Instruction) =>
  opcode === Op.ControlBarrier || /^Op(Group|Subgroup)/.test(name) || signature === undefined;

export const isGroupBarrier = (module: SpirvModule, at: Instruction) =>
  at.opcode === Op.ControlBarrier && module.constant(at.word(1)) === Scope.Workgroup;

/** Functions that compilers import and that have no barrier: intrinsics, clocks, and DPC++'s hooks for VTune. */
const harmlessImport = /^(llvm\.|__itt_|__devicelib_|_Z\d+clock_read_)/;

/**
 * The instructions that have a pause before them. What a function that is not `editable` does is out of reach, so its
 * call gets the pause.
 */
export function pausesIn(
  module: SpirvModule,
  kernel: SpirvFunction,
  symbols: ReadonlyMap<number, string>,
  isEditable: (source: SpirvFunction) => boolean,
): Set<Instruction> {
  const { functions, calls } = callTree(module, kernel);
  const isImport = ({ instructions }: SpirvFunction) =>
    !instructions.some(({ opcode }) => opcode === Op.Label);
  const yielding = withCallers(
    [...functions].filter((source) =>
      isImport(source)
        ? !harmlessImport.test(symbols.get(source.id) ?? "")
        : source.instructions.some(mayYield),
    ),
    calls,
  );
  const pauses = new Set<Instruction>();
  const reached = new Set([kernel]);
  for (const { instructions } of reached) {
    for (const at of instructions) {
      const callee = at.opcode === Op.FunctionCall ? functionOf(module, at.word(3), at) : undefined;
      if (callee && !isImport(callee) && isEditable(callee)) reached.add(callee);
      else if (callee ? yielding.has(callee) : mayYield(at)) pauses.add(at);
    }
  }
  return pauses;
}
