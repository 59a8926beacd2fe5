/** Specialisation constants, and the scalar types that they and push constants have. */

import { type ScalarType, scalarTypes } from "../../common/scalars.js";
import { Decoration, Op } from "./grammar.generated.js";
import type { Id, SpirvModule } from "./module.js";

export interface SpecConstant {
  readonly id: Id;
  readonly name: string | undefined;
  readonly type: ScalarType | undefined;
}

export function scalarTypeOf(module: SpirvModule, typeId: Id): ScalarType | undefined {
  const type = module.definition(typeId);
  if (type?.opcode === Op.TypeBool) return scalarTypes.get("bool");
  if (type?.opcode === Op.TypeInt) return scalarTypes.get(`${type.word(3) ? "i" : "u"}${type.word(2)}`);
  // Of the 16-bit floats, only bfloat16 names its encoding.
  if (type?.opcode === Op.TypeFloat) return scalarTypes.get(`${type.length > 3 ? "bf" : "f"}${type.word(2)}`);
  return undefined;
}

export function debugNames(module: SpirvModule): Map<Id, string> {
  return new Map(module.all(Op.Name).map((name) => [name.word(1), name.string(2)]));
}

/** By the number that the API knows them by. */
export function specConstants(module: SpirvModule): Map<number, SpecConstant> {
  const names = debugNames(module);
  const constants = new Map<number, SpecConstant>();
  for (const [id, number] of module.decorated(Decoration.SpecId)) {
    const typeId = module.definition(id)?.word(1) ?? 0;
    constants.set(number, { id, name: names.get(id) || undefined, type: scalarTypeOf(module, typeId) });
  }
  return constants;
}

/** The values that a program gave, in words, by each constant's name or else its number. */
export function describeSpecialisation(
  module: SpirvModule,
  values: ReadonlyMap<number, Buffer>,
): Record<string, string> {
  const constants = values.size > 0 ? specConstants(module) : undefined;
  return Object.fromEntries(
    [...values].map(([number, bytes]) => {
      const { name = String(number), type } = constants?.get(number) ?? {};
      const fits = type?.bytes === bytes.length;
      return [name, fits ? type.format(bytes) : `0x${Buffer.from(bytes).reverse().toString("hex")}`];
    }),
  );
}
