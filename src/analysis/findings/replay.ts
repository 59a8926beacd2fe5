/**
 * How long a launch would have taken with its work arranged otherwise.
 *
 * The device is taken as a number of *seats*, each running one work-group at a time: as many as were ever seen to
 * run at once. What a launch loses is the time that seats stand empty at its end. The gaps between work-groups are
 * the device's own, and every replay keeps them. Dividing the work by the seats would count them as a gain.
 */

import { sum, totalOf } from "../numbers.js";
import type { Schedule } from "./samples.js";

export class Replay {
  readonly seats: number;
  readonly start: number;
  readonly span: number;
  /** When the first seat ran out of work, since the start. */
  readonly drainsFrom: number;
  /** The span if all seats ended together. */
  readonly packed: number;
  /** The sum of the work-groups' times. */
  readonly work: number;
  private readonly times: Float64Array;
  private readonly gap: number;

  constructor({ starts, ends }: Schedule) {
    const sortedStarts = starts.toSorted();
    const seatEnds = seatEndsOf(sortedStarts, ends.toSorted());
    this.times = timesOf({ starts, ends });
    this.work = totalOf(this.times);
    this.seats = seatEnds.length;
    this.start = sortedStarts[0];
    this.span = seatEnds[0] - this.start;
    this.drainsFrom = seatEnds[this.seats - 1] - this.start;
    const occupied = sum(seatEnds, (end) => end - this.start);
    this.packed = occupied / this.seats;
    this.gap = (occupied - this.work) / starts.length;
  }

  /** The span if all work-groups took equally long. */
  get even(): number {
    const { seats, packed, times } = this;
    return (Math.ceil(times.length / seats) * packed * seats) / times.length;
  }

  /** The span if each free seat took the longest work-group that is left. */
  longestFirst(): number {
    return this.dealt(this.times.toSorted().reverse());
  }

  /** The span if each free seat took the next work-group in the grid. */
  inOrder(): number {
    return this.dealt(this.times);
  }

  private dealt(times: Float64Array): number {
    // A binary heap, with the seat that is free soonest on top.
    const freeAt = new Float64Array(this.seats);
    let span = 0;
    for (let row = 0; row < times.length; row++) {
      const end = freeAt[0] + times[row] + this.gap;
      span = Math.max(span, end);
      let at = 0;
      for (let child = 1; child < freeAt.length; at = child, child = 2 * at + 1) {
        if (child + 1 < freeAt.length && freeAt[child + 1] < freeAt[child]) child++;
        if (freeAt[child] >= end) break;
        freeAt[at] = freeAt[child];
      }
      freeAt[at] = end;
    }
    return span;
  }
}

function timesOf({ starts, ends }: Schedule): Float64Array {
  const times = new Float64Array(starts.length);
  for (let row = 0; row < times.length; row++) times[row] = ends[row] - starts[row];
  return times;
}

/** The latest first. Seen from the launch's end, a seat appears whenever more work-groups run than ever after. */
function seatEndsOf(starts: Float64Array, ends: Float64Array): number[] {
  const seatEnds = [ends[ends.length - 1]];
  let unstarted = 0;
  for (let ended = 1; ended <= ends.length; ended++) {
    const end = ends[ends.length - ended];
    while (unstarted < starts.length && starts[starts.length - 1 - unstarted] >= end) unstarted++;
    if (ended - unstarted > seatEnds.length) seatEnds.push(end);
  }
  return seatEnds;
}
