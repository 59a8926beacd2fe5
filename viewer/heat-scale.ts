/** Gives times a place on an axis and a heat, both from 0 to 1 and logarithmic. */

import { firstAbove } from "../src/present/page/numbers.js";

/** The slowest hundredth gets no more than the rest of the heat, so a few outliers do not flatten all others. */
const bulkHeat = 0.75;

export const heatSteps = 256;
export const stepOf = (heat: number) => Math.min(Math.floor(heat * heatSteps), heatSteps - 1);

export class HeatScale {
  private readonly lowLog: number;
  private readonly range: number;
  /** The position at which the bulk ends. */
  private readonly knee: number;

  /** The bulk spans a factor of two at least, so that the noise in an even kernel does not look like a pattern. */
  constructor(times: Float64Array) {
    const sorted = times.toSorted();
    const low = sorted[firstAbove(sorted, 0)] ?? 1;
    const bulk = Math.max(sorted[Math.floor(0.99 * (sorted.length - 1))] ?? 0, 2 * low);
    this.lowLog = Math.log(low);
    this.range = Math.log(Math.max(sorted.at(-1) ?? 0, bulk)) - this.lowLog;
    this.knee = Math.min(this.positionOf(bulk), bulkHeat);
  }

  positionOf(time: number): number {
    return Math.max((Math.log(time) - this.lowLog) / this.range, 0);
  }

  timeAt(position: number): number {
    return Math.exp(this.lowLog + position * this.range);
  }

  heatOf(time: number): number {
    const [position, knee] = [this.positionOf(time), this.knee];
    return position < knee
      ? (bulkHeat * position) / knee
      : 1 - ((1 - bulkHeat) * (1 - position)) / (1 - knee);
  }
}
