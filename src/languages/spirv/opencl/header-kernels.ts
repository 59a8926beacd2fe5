/**
 * The SYCL kernels that are `<kclock/kclock.h>`'s business: those that it records by itself, and those that
 * `KC_SESSION` launches. Probes in them would count a launch twice.
 */

import { headerPrefix, recorderPrefix } from "../../../records/header-buffer.js";
import { Op } from "../core/grammar.generated.js";
import type { Id, SpirvModule } from "../core/module.js";
import { callTree, kernelsOf, symbolsOf } from "./kernels.js";

/** The globals that can stand for a variable's address, with their first word that may name one. */
const aliases = new Map<number, number>([
  [Op.Variable, 4],
  [Op.ConstantComposite, 3],
  [Op.SpecConstantComposite, 3],
  [Op.SpecConstantOp, 4],
]);

export function headerKernelsOf(module: SpirvModule): Set<string> {
  const recorders = recordersOf(module);
  const found = kernelsOf(module).filter(({ name, body }) => {
    let recordsItself = name.includes(headerPrefix);
    for (const { instructions } of recorders.size > 0 ? callTree(module, body).functions : []) {
      for (const instruction of instructions)
        instruction.forEachUse((id) => {
          recordsItself ||= recorders.has(id);
        });
    }
    return recordsItself;
  });
  return new Set(found.map(({ name }) => name));
}

/** The header's `device_global`s, and whatever is made of their addresses. */
function recordersOf(module: SpirvModule): Set<Id> {
  const symbols = symbolsOf(module);
  const recorders = new Set<Id>();
  for (const global of module.globals) {
    const firstOperand = aliases.get(global.opcode);
    if (firstOperand === undefined) continue;
    const id = global.word(2);
    if (
      symbols.get(id)?.includes(recorderPrefix) ||
      global.words(firstOperand).some((at) => recorders.has(at))
    )
      recorders.add(id);
  }
  return recorders;
}
