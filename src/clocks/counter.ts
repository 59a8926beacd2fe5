/** A counter's width, in the forms that arithmetic on two words needs. */
export interface Counter {
  readonly widthBits: number;
  /** Ticks from one wrap to the next. */
  readonly period: number;
  readonly lowMask: number;
  readonly highMask: number;
}

export function counterOf(widthBits: number): Counter {
  return {
    widthBits,
    period: 2 ** widthBits,
    lowMask: (2 ** Math.min(widthBits, 32) - 1) | 0,
    highMask: (2 ** Math.max(widthBits - 32, 0) - 1) | 0,
  };
}

export function elapsedTicks(from: bigint, to: bigint, widthBits: number): number {
  return Number(BigInt.asUintN(widthBits, to - from));
}
