/**
 * The memory that the samples of all kernels share. Each sample is bounded, but a trace can have any number of
 * kernels with large grids. When the room is full, it goes to those that take the most time.
 */

import { greatest } from "../numbers.js";
import { confirmingLaunches } from "./finding.js";

/** What the room needs of a sample. */
interface Sample {
  readonly groupCount: number;
  readonly time: number;
  readonly kept: unknown[];
}

/** 256 MiB of starts and ends. */
const defaultRows = 2 ** 24;

/** One sample displaces another only with this multiple of its time, or equal ones would do so in turn. */
const displacingRatio = 2;

export class SampleRoom {
  private readonly holders = new Set<Sample>();

  /** A row is one work-group of one kept launch. */
  constructor(private freeRows = defaultRows) {}

  /** Whether `sample` may keep one more launch. If so, the room for that is taken. */
  take(sample: Sample): boolean {
    while (sample.groupCount > this.freeRows) {
      const others = [...this.holders].filter((other) => other !== sample);
      const least = greatest(others, ({ time }) => -time);
      // However large the grid of the costliest kernel is, its findings can be confirmed.
      if (!least && sample.kept.length < confirmingLaunches) break;
      if (!least || displacingRatio * least.time >= sample.time) return false;
      this.release(least);
      least.kept.length = 0;
    }
    this.freeRows -= sample.groupCount;
    this.holders.add(sample);
    return true;
  }

  release(sample: Sample): void {
    if (this.holders.delete(sample)) this.freeRows += sample.kept.length * sample.groupCount;
  }
}
