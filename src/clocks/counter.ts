const wordRange = 2 ** 32;

/** Arithmetic on readings that are held as two words, so that a per-record loop needs no bigint. */
export class Counter {
  /** Ticks from one wrap to the next. */
  readonly period: number;
  private readonly lowMask: number;
  private readonly highMask: number;

  constructor(readonly widthBits: number) {
    this.period = 2 ** widthBits;
    this.lowMask = (2 ** Math.min(widthBits, 32) - 1) | 0;
    this.highMask = (2 ** Math.max(widthBits - 32, 0) - 1) | 0;
  }

  /** `to − from`, modulo the width. Exact up to 2^53. */
  elapsed(fromLow: number, fromHigh: number, toLow: number, toHigh: number): number {
    const low = ((toLow - fromLow) & this.lowMask) >>> 0;
    if (this.highMask === 0) return low;
    return (((toHigh - fromHigh - (toLow < fromLow ? 1 : 0)) & this.highMask) >>> 0) * wordRange + low;
  }

  /** Whether a result of `elapsed` is better read as a small step back than as nearly a whole period. */
  looksBackwards(ticks: number): boolean {
    return ticks >= this.period * (7 / 8);
  }

  /** Like `elapsed`, but negative where it looks backwards. */
  offset(fromLow: number, fromHigh: number, toLow: number, toHigh: number): number {
    const ticks = this.elapsed(fromLow, fromHigh, toLow, toHigh);
    return this.looksBackwards(ticks) ? -this.elapsed(toLow, toHigh, fromLow, fromHigh) : ticks;
  }
}

export function elapsedTicks(from: bigint, to: bigint, widthBits: number): number {
  return Number(BigInt.asUintN(widthBits, to - from));
}
