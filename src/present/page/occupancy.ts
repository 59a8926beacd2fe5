/** How many work-groups run at once, as a step function whose mean over any stretch costs two searches. */

import { firstAbove, largestOf } from "./numbers.js";

export class Occupancy {
  readonly peak: number;
  /** The integral up to each step. */
  private readonly areas: Float64Array;

  /** `levels[i]` holds from `times[i]` on, and the last is 0. */
  private constructor(
    private readonly times: Float64Array,
    private readonly levels: Float64Array,
  ) {
    this.peak = largestOf(levels);
    this.areas = new Float64Array(times.length);
    for (let step = 1; step < times.length; step++)
      this.areas[step] = this.areas[step - 1] + levels[step - 1] * (times[step] - times[step - 1]);
  }

  /** The starts are in order. */
  static ofIntervals(starts: Float64Array, unsortedEnds: Float64Array): Occupancy {
    const ends = unsortedEnds.toSorted();
    const times = new Float64Array(2 * starts.length);
    const levels = new Float64Array(times.length);
    for (let begun = 0, ended = 0, step = 0; step < times.length; step++) {
      // At a tie the end comes first, so that one group following another does not count as two.
      const begins = begun < starts.length && (begun === ended || starts[begun] < ends[ended]);
      times[step] = begins ? starts[begun++] : ends[ended++];
      levels[step] = begun - ended;
    }
    return new Occupancy(times, levels);
  }

  static ofMeans(means: Float64Array, span: number): Occupancy {
    const levels = Float64Array.of(...means, 0);
    return new Occupancy(
      levels.map((_, part) => (part * span) / means.length),
      levels,
    );
  }

  meanBetween(from: number, to: number): number {
    return (this.areaUntil(to) - this.areaUntil(from)) / (to - from);
  }

  /** Fills `means` for equal parts, each of `length`, from `from` on. */
  meansFrom(from: number, length: number, means: Float64Array): void {
    let next = firstAbove(this.times, from);
    for (let part = 0; part < means.length; part++) {
      const until = from + (part + 1) * length;
      // Most parts lie within one step.
      if (next === this.times.length || this.times[next] > until) {
        means[part] = next > 0 ? this.levels[next - 1] : 0;
        continue;
      }
      const before = this.areaUntil(until - length, next);
      next = firstAbove(this.times, until, next);
      means[part] = (this.areaUntil(until, next) - before) / length;
    }
  }

  private areaUntil(time: number, next = firstAbove(this.times, time)): number {
    return next === 0 ? 0 : this.areas[next - 1] + this.levels[next - 1] * (time - this.times[next - 1]);
  }
}
