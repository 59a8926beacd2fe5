/**
 * Quantiles in bounded memory. They are exact for the first `exactLimit` values. Beyond that, a value counts
 * towards the bucket that the leading bits of its float name, which is right to within 0.05%.
 */

import type { Spread } from "./report.js";

const exactLimit = 1 << 14;
const bucketBits = 10;
const bucketsPerOctave = 1 << bucketBits;
const droppedBits = 23 - bucketBits;

const asFloat = new Float32Array(1);
const asBits = new Uint32Array(asFloat.buffer);

export class Distribution {
  count = 0;
  private min = Infinity;
  private max = -Infinity;
  private exact: number[] = [];
  /** By the float's exponent. */
  private readonly octaves: (Float64Array | undefined)[] = [];

  /** The value is not negative. */
  add(value: number): void {
    if (value < this.min) this.min = value;
    if (value > this.max) this.max = value;
    if (++this.count <= exactLimit) {
      this.exact.push(value);
      return;
    }
    if (this.exact.length > 0) {
      this.octaves.length = 256;
      for (const earlier of this.exact) this.addToBucket(earlier);
      this.exact = [];
    }
    this.addToBucket(value);
  }

  spread(): Spread | null {
    if (this.count === 0) return null;
    const median = (this.atRank(Math.ceil(this.count / 2)) + this.atRank(Math.floor(this.count / 2) + 1)) / 2;
    return { min: this.min, median, p99: this.atRank(Math.ceil(0.99 * this.count)), max: this.max };
  }

  /** Counts in bins that divide the range evenly on a logarithmic scale. */
  histogram(binCount: number): number[] {
    if (this.count === 0) return [];
    const bins = new Array<number>(binCount).fill(0);
    const [low, high] = [Math.log1p(this.min), Math.log1p(this.max)];
    for (const [value, count] of this.inOrder()) {
      const position = high > low ? (Math.log1p(value) - low) / (high - low) : 0;
      bins[Math.min(Math.floor(position * binCount), binCount - 1)] += count;
    }
    return bins;
  }

  private addToBucket(value: number): void {
    asFloat[0] = value;
    const bucket = asBits[0] >>> droppedBits;
    const octave = this.octaves[bucket >>> bucketBits] ?? this.newOctave(bucket >>> bucketBits);
    octave[bucket & (bucketsPerOctave - 1)]++;
  }

  private newOctave(exponent: number): Float64Array {
    this.octaves[exponent] = new Float64Array(bucketsPerOctave);
    return this.octaves[exponent];
  }

  /** Ranks count from 1. */
  private atRank(rank: number): number {
    let seen = 0;
    for (const [value, count] of this.inOrder()) {
      seen += count;
      if (seen >= rank) return value;
    }
    return this.max;
  }

  private *inOrder(): Generator<[value: number, count: number]> {
    for (const value of this.exact.sort((a, b) => a - b)) yield [value, 1];
    for (const [exponent, octave] of this.octaves.entries()) {
      for (const [index, count] of octave?.entries() ?? []) {
        if (count === 0) continue;
        asBits[0] = (((exponent << bucketBits) | index) << droppedBits) | (1 << (droppedBits - 1));
        const middle = exponent === 0 ? 0 : asFloat[0];
        yield [Math.min(Math.max(middle, this.min), this.max), count];
      }
    }
  }
}
