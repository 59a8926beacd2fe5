/** Packs intervals that come in the order of their starts into as few lanes as they need. */

export class Lanes {
  /** A heap of the busy lanes, with the one that is free soonest on top. */
  private readonly heap: number[] = [];
  private readonly ends: number[] = [];
  /** The one that was freed last is on top, since what starts next most likely runs in its place. */
  private readonly free: number[] = [];

  /** Gives the lane, which counts from 0. */
  take(start: number, end: number): number {
    const { heap, ends, free } = this;
    while (heap.length > 0 && ends[heap[0]] <= start) {
      free.push(heap[0]);
      const last = heap.pop() ?? 0;
      if (heap.length > 0) heap[this.sink(ends[last])] = last;
    }
    const lane = free.pop() ?? ends.length;
    ends[lane] = end;
    heap[this.rise(end)] = lane;
    return lane;
  }

  /** Moves a hole down from the top, to where a lane with this end belongs. */
  private sink(end: number): number {
    const { heap, ends } = this;
    let hole = 0;
    for (let child = 1; child < heap.length; child = 2 * hole + 1) {
      if (child + 1 < heap.length && ends[heap[child + 1]] < ends[heap[child]]) child++;
      if (ends[heap[child]] >= end) break;
      heap[hole] = heap[child];
      hole = child;
    }
    return hole;
  }

  /** Moves a new hole up from the bottom. */
  private rise(end: number): number {
    const { heap, ends } = this;
    let hole = heap.length;
    for (; hole > 0 && ends[heap[(hole - 1) >> 1]] > end; hole = (hole - 1) >> 1) {
      heap[hole] = heap[(hole - 1) >> 1];
    }
    return hole;
  }
}
