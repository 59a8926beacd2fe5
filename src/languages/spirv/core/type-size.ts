/** A few instructions can declare a type with billions of parts, so it is measured before anything walks it. */

import { enforce, limits, tally } from "../../../base/limits.js";
import { Op } from "./grammar.generated.js";
import type { Id, Instruction, SpirvModule } from "./module.js";

/** The types directly inside one, and how often they repeat. */
export function partsOfType(module: SpirvModule, type: Instruction): { types: Iterable<Id>; count: number } {
  if (type.opcode === Op.TypeStruct) return { types: type.words(2), count: 1 };
  if (type.opcode === Op.TypeVector || type.opcode === Op.TypeMatrix)
    return { types: [type.word(2)], count: type.word(3) };
  if (type.opcode === Op.TypeRuntimeArray) return { types: [type.word(2)], count: 0 };
  // Whatever a specialisation makes of the length, there is a first element.
  if (type.opcode === Op.TypeArray)
    return { types: [type.word(2)], count: module.constant(type.word(3)) ?? 1 };
  return { types: [], count: 0 };
}

/** A walk goes through `each` element of an array, or through only the `first`. */
export function checkTypeSize(module: SpirvModule, root: Instruction, elements: "each" | "first"): void {
  const spend = tally(limits.typeParts, root.place);
  const visit = (type: Instruction | undefined, depth: number, copies: number) => {
    if (!type) return;
    enforce(limits.nesting, depth, root.place);
    spend(copies);
    const { types, count } = partsOfType(module, type);
    const inner = elements === "each" ? copies * Math.max(count, 1) : 1;
    for (const id of types) visit(module.definition(id), depth + 1, inner);
  };
  visit(root, 0, 1);
}
