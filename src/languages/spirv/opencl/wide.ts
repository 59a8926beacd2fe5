/** Numbers of two words. A module for a GPU may lack 64-bit integers. */

import type { Code, Value } from "../core/code.js";
import { Op } from "../core/grammar.generated.js";

export interface Wide {
  readonly low: Value;
  readonly high: Value;
}

/** `to − from`, modulo the width of a counter. */
export function elapsed(code: Code, from: Wide, to: Wide, widthBits: number): Wide {
  const borrow = code.select(code.less(to.low, from.low), 1, 0);
  const lowBits = Math.min(widthBits, 32);
  return {
    low: code.bitAnd(code.subtract(to.low, from.low), 2 ** lowBits - 1),
    high: code.bitAnd(
      code.subtract(code.subtract(to.high, from.high), borrow),
      2 ** (widthBits - lowBits) - 1,
    ),
  };
}

export function sumOf(code: Code, a: Wide, b: Wide): Wide {
  const low = code.add(a.low, b.low);
  return { low, high: code.add(code.add(a.high, b.high), code.select(code.less(low, a.low), 1, 0)) };
}

/** In two's complement. */
export function negated(code: Code, value: Wide): Wide {
  const zero = code.declare.value(0);
  return elapsed(code, value, { low: zero, high: zero }, 64);
}

/** By how many bits it must be shifted to fit one word. */
export function excessBits(code: Code, { high }: Wide): Value {
  const { uint } = code.declare;
  const smear = (bits: Value, by: number) =>
    code.bitOr(bits, code.apply(Op.ShiftRightLogical, uint, bits, by));
  return code.min(code.apply(Op.BitCount, uint, [1, 2, 4, 8, 16].reduce(smear, high)), 31);
}

/** The low word that is left by a shift of under 32 bits. */
export function shiftedRight(code: Code, { low, high }: Wide, bits: Value): Value {
  const { uint } = code.declare;
  // In two steps, since a shift by 32 is undefined.
  const carried = code.apply(Op.ShiftLeftLogical, uint, code.add(high, high), code.subtract(31, bits));
  return code.bitOr(carried, code.apply(Op.ShiftRightLogical, uint, low, bits));
}
