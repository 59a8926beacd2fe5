/**
 * Quantiles in bounded memory. They are exact for the first `exactLimit` values. Beyond that, a value counts
 * towards the bucket that the leading bits of its float name, which is right to within 0.05%.
 */

import { blockLength, int32 } from "./launch/hot-loops.js";
import type { Spread } from "./report.js";

const exactLimit = 1 << 14;

/** A bucket is a double's exponent and the first ten bits of its fraction: its high word less ten bits. */
const droppedBits = 10;
const highWordOf = (value: number) => new Uint32Array(Float64Array.of(value).buffer)[1];
/** From a sixteenth of a nanosecond to five hours. The first bucket stands for zero. */
const firstBucket = highWordOf(2 ** -4) >>> droppedBits;
const bucketCount = (highWordOf(2 ** 44) >>> droppedBits) - firstBucket;

/** Values pass through here, to be read as numbers and as bits. */
const block = new Float64Array(blockLength);
const blockWords = new Int32Array(block.buffer);

export class Distribution {
  count = 0;
  private min = Infinity;
  private max = -Infinity;
  private exact: number[] = [];
  private buckets: Float64Array | undefined;

  /** No value is negative. Gives the largest of them. */
  add(values: Float64Array): number {
    let most = -Infinity;
    this.count += values.length;
    if (this.count <= exactLimit) {
      for (const value of values) {
        this.exact.push(value);
        this.min = Math.min(this.min, value);
        most = Math.max(most, value);
      }
    } else {
      if (!this.buckets) this.addToBuckets(Float64Array.from(this.exact.splice(0)));
      most = this.addToBuckets(values);
    }
    this.max = Math.max(this.max, most);
    return most;
  }

  addOne(value: number): void {
    this.add(Float64Array.of(value));
  }

  spread(): Spread | null {
    if (this.count === 0) return null;
    const median = (this.atRank(Math.ceil(this.count / 2)) + this.atRank(Math.floor(this.count / 2) + 1)) / 2;
    return { min: this.min, median, p99: this.quantile(0.99), max: this.max };
  }

  /** The least value that `fraction` of all do not exceed. */
  quantile(fraction: number): number {
    return this.atRank(Math.ceil(fraction * this.count));
  }

  /** Counts in bins that divide the range evenly on a logarithmic scale. */
  histogram(binCount: number): number[] {
    if (this.count === 0) return [];
    const bins = new Array<number>(binCount).fill(0);
    const [low, high] = [Math.log1p(this.min), Math.log1p(this.max)];
    this.inOrder((value, count) => {
      const position = high > low ? (Math.log1p(value) - low) / (high - low) : 0;
      bins[Math.min(Math.floor(position * binCount), binCount - 1)] += count;
    });
    return bins;
  }

  private addToBuckets(values: Float64Array): number {
    this.buckets ??= new Float64Array(bucketCount);
    let most = -Infinity;
    for (let from = 0; from < values.length; from += blockLength) {
      block.set(values.length > blockLength ? values.subarray(from, from + blockLength) : values);
      most = Math.max(most, this.addBlock(this.buckets, Math.min(values.length - from, blockLength)));
    }
    return most;
  }

  private addBlock(buckets: Float64Array, length: number): number {
    const first = int32(firstBucket);
    const last = int32(bucketCount - 1);
    const end = int32(length);
    let least = Infinity;
    let most = -Infinity;
    for (let index = 0; index < end; index++) {
      if (block[index] < least) least = block[index];
      if (block[index] > most) most = block[index];
      const bucket = (blockWords[(index << 1) | 1] >> droppedBits) - first;
      buckets[Math.min(Math.max(bucket, 0), last)]++;
    }
    this.min = Math.min(this.min, least);
    return most;
  }

  /** Ranks count from 1. */
  private atRank(rank: number): number {
    let [seen, found] = [0, this.min];
    this.inOrder((value, count) => {
      if (seen < rank) found = value;
      seen += count;
    });
    return found;
  }

  private inOrder(visit: (value: number, count: number) => void): void {
    for (const value of this.exact.sort((a, b) => a - b)) visit(value, 1);
    const middle = new Float64Array(1);
    const words = new Uint32Array(middle.buffer);
    this.buckets?.forEach((count, bucket) => {
      if (count === 0) return;
      words[1] = bucket && ((firstBucket + bucket) << droppedBits) | (1 << (droppedBits - 1));
      visit(Math.min(Math.max(middle[0], this.min), this.max), count);
    });
  }
}
