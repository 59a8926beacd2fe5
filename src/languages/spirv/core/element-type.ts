import { Op } from "./grammar.generated.js";
import type { Id, SpirvModule } from "./module.js";
import { scalarTypeOf } from "./specialisation.js";

const collections: readonly number[] = [Op.TypeRuntimeArray, Op.TypeArray, Op.TypeVector, Op.TypeMatrix];

/** The name of the scalar type that a type is made of. Undefined if it has several, or anything else. */
export function elementTypeOf(module: SpirvModule, typeId: Id): string | undefined {
  const names = new Set<string | undefined>();
  const parts = new Set([typeId]);
  for (const id of parts) {
    const type = module.definition(id);
    if (type?.opcode === Op.TypeStruct) for (const member of type.words(2, type.length)) parts.add(member);
    else if (type && collections.includes(type.opcode)) parts.add(type.word(2));
    else names.add(scalarTypeOf(module, id)?.name);
  }
  return names.size === 1 ? [...names][0] : undefined;
}
