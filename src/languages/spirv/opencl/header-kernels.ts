/** What `<kclock/kclock.h>` has made of a module's SYCL kernels. */

import { headerPrefix, recorderPrefix } from "../../../records/header-buffer.js";
import { Op } from "../core/grammar.generated.js";
import type { Id, SpirvModule } from "../core/module.js";
import { callTree, kernelsOf, symbolsOf } from "./kernels.js";
import { givenNameOf, kernelMarkersOf } from "./markers.js";

/** The globals that can stand for a variable's address, with their first word that may name one. */
const aliases = new Map<number, number>([
  [Op.Variable, 4],
  [Op.ConstantComposite, 3],
  [Op.SpecConstantComposite, 3],
  [Op.SpecConstantOp, 4],
]);

/** For each kernel whose `KC_KERNEL` is only a marker, the name that it gives. */
export function givenNamesOf(module: SpirvModule): Map<string, string> {
  const markers = kernelMarkersOf(module);
  const names = new Map<string, string>();
  for (const kernel of kernelsOf(module)) {
    const given = givenNameOf(module, markers, kernel);
    if (given !== undefined) names.set(kernel.name, given);
  }
  return names;
}

/** Those that record themselves, and those that `KC_SESSION` launches. Probes in them would count a launch twice. */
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
