/** Finds the string literal that a pointer in a function points at. */

import { grouped } from "../../../base/lists.js";
import { Op } from "../core/grammar.generated.js";
import type { Id, Instruction, SpirvFunction, SpirvModule } from "../core/module.js";

/** These give a pointer into what their first operand points at. */
export const derivations: readonly number[] = [
  Op.AccessChain,
  Op.InBoundsAccessChain,
  Op.PtrAccessChain,
  Op.InBoundsPtrAccessChain,
  Op.PtrCastToGeneric,
  Op.GenericCastToPtr,
  Op.Bitcast,
  Op.CopyObject,
];

/** Far more steps than a compiler puts between a literal and its use. A malformed module may go round in a circle. */
const mostSteps = 64;

export class TextReader {
  private stores: Map<Instruction | undefined, Instruction[]> | undefined;

  constructor(
    private readonly module: SpirvModule,
    private readonly source: SpirvFunction,
  ) {}

  /** The whole literal. Undefined unless the pointer is known to point into one. */
  at(pointer: Id): string | undefined {
    const { module } = this;
    const variable = this.originOf(pointer);
    const literal =
      variable?.opcode === Op.Variable && variable.length > 4 && module.definition(variable.word(4));
    if (!literal || literal.opcode !== Op.ConstantComposite) return undefined;
    // Some translators write a zero as `OpConstantNull`.
    const bytes = [...literal.words(3)].map((id) => module.constant(id) ?? 0);
    return Buffer.from(bytes).toString().split("\0")[0];
  }

  /** Without optimisation, an address goes through variables on its way, and is the only value of each. */
  private originOf(pointer: Id): Instruction | undefined {
    let origin = this.withoutCasts(pointer);
    let loads = 0;
    for (let step = 0; step < mostSteps; step++) {
      if (origin?.opcode === Op.Load) {
        loads++;
        origin = this.withoutCasts(origin.word(3));
      } else {
        if (loads-- === 0) return origin;
        const stores = this.storesTo(origin);
        if (stores.length !== 1) break;
        origin = this.withoutCasts(stores[0].word(2));
      }
    }
    return undefined;
  }

  private withoutCasts(pointer: Id): Instruction | undefined {
    let found = this.module.definition(pointer);
    for (let step = 0; found && step < mostSteps; step++) {
      const isConstant = found.opcode === Op.SpecConstantOp;
      if (!derivations.includes(isConstant ? found.word(3) : found.opcode)) return found;
      found = this.module.definition(found.word(isConstant ? 4 : 3));
    }
    return undefined;
  }

  private storesTo(variable: Instruction | undefined): Instruction[] {
    this.stores ??= grouped(
      this.source.instructions.filter(({ opcode }) => opcode === Op.Store),
      (store) => this.withoutCasts(store.word(1)),
    );
    return (variable && this.stores.get(variable)) ?? [];
  }
}
