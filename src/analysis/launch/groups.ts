/** The work-groups of one launch, in columns that are reused from launch to launch. */

import { blockLength, float64, inBlocks, int32 } from "./hot-loops.js";
import type { Scale } from "./timebase.js";

/** What `timesFrom` gives. V8 reaches a module's constant arrays in a third of the instructions of any other. */
const blockTimes = new Float64Array(blockLength);
const blockRows = new Int32Array(blockLength);

export function idInGrid(row: number, [width, height]: readonly number[]): [number, number, number] {
  return [row % width, Math.floor(row / width) % height, Math.floor(row / (width * height))];
}

export class GroupTable {
  /** Rows in use. One whose `streams` is 0 stands for a work-group without records. */
  length = 0;
  streams = new Int32Array(0);
  /** The first entry and the last exit, in steady ticks from an origin within the launch. */
  startTicks = new Float64Array(0);
  endTicks = new Float64Array(0);
  longestCycles = new Float64Array(0);
  /** The rows whose streams may be of several launches, so that the work-group's time is unknown. */
  readonly mixed = new Set<number>();
  /** A work-group inside this grid has its linear id as its row. It is empty for a launch that is mostly missing. */
  width = 0;
  height = 0;
  depth = 0;

  /** Any other gets the next row, through an open-addressed index that holds a row plus one. */
  private index: Int32Array | undefined;
  private ids = new Int32Array(0);
  private gridRows = 0;
  private streamCount = 0;

  /** Empties the table, and makes room for a launch. */
  reset(streamCount: number, grid: readonly number[]): void {
    const groups = grid[0] * grid[1] * grid[2];
    [this.width, this.height, this.depth] = groups > 0 && groups <= 2 * streamCount ? grid : [0, 0, 0];
    this.length = this.gridRows = this.width * this.height * this.depth;
    this.streamCount = streamCount;
    this.index = undefined;
    this.mixed.clear();
    const rows = this.gridRows + streamCount;
    if (rows > this.streams.length) {
      this.streams = new Int32Array(rows);
      this.startTicks = new Float64Array(rows);
      this.endTicks = new Float64Array(rows);
      this.longestCycles = new Float64Array(rows);
    }
    this.streams.fill(0, 0, this.gridRows);
  }

  /** The words of the id are signed. The scan has this inline. */
  rowOf(x: number, y: number, z: number): number {
    const { width, height, depth } = this;
    const isInGrid = (x | y | z) >= 0 && x < width && y < height && z < depth;
    return isInGrid ? x + width * (y + height * z) : this.rowOutsideGrid(x, y, z);
  }

  rowOutsideGrid(x: number, y: number, z: number): number {
    const index = this.index ?? this.makeIndex();
    const { ids, gridRows } = this;
    const mixed = Math.imul(x + Math.imul(y, 0x1f351f) + Math.imul(z, 0x2c1b3c6d), 0x9e3779b1);
    let bucket = (mixed ^ (mixed >>> 15)) & (index.length - 1);
    for (; index[bucket] !== 0; bucket = (bucket + 1) & (index.length - 1)) {
      const at = 3 * (index[bucket] - 1 - gridRows);
      if (ids[at] === x && ids[at + 1] === y && ids[at + 2] === z) return index[bucket] - 1;
    }
    const row = this.length++;
    const at = 3 * (row - gridRows);
    index[bucket] = row + 1;
    ids[at] = x;
    ids[at + 1] = y;
    ids[at + 2] = z;
    this.streams[row] = 0;
    return row;
  }

  idOf(row: number): [number, number, number] {
    if (row < this.gridRows) return idInGrid(row, [this.width, this.height]);
    const at = 3 * (row - this.gridRows);
    return [this.ids[at] >>> 0, this.ids[at + 1] >>> 0, this.ids[at + 2] >>> 0];
  }

  /** The rows of the `count` work-groups with records, in the order of their ids. Undefined if that is every row. */
  rowsById(count: number): Uint32Array | undefined {
    if (count === this.length && count === this.gridRows) return undefined;
    const rows = new Uint32Array(count);
    for (let row = 0, found = 0; row < this.length; row++) if (this.streams[row] > 0) rows[found++] = row;
    if (this.length === this.gridRows) return rows;
    const ids = this.idsOf(rows);
    const compare = (a: number, b: number) =>
      ids[3 * a + 2] - ids[3 * b + 2] || ids[3 * a + 1] - ids[3 * b + 1] || ids[3 * a] - ids[3 * b];
    // An array's sort is quick on what is nearly sorted, as these are.
    return Uint32Array.from([...rows.keys()].sort(compare), (index) => rows[index]);
  }

  /** Three words for each row. */
  idsOf(rows: Uint32Array): Uint32Array {
    const ids = new Uint32Array(3 * rows.length);
    for (let index = 0; index < rows.length; index++) {
      const id = this.idOf(rows[index]);
      for (let axis = 0; axis < 3; axis++) ids[3 * index + axis] = id[axis];
    }
    return ids;
  }

  /** The most streams that any work-group has. */
  mostStreams(): number {
    return this.streams.subarray(0, this.length).reduce((most, streams) => Math.max(most, streams), 0);
  }

  /** How many work-groups have all their streams, and no time because they are mixed. */
  countMixed(leastStreams: number): number {
    return [...this.mixed].filter((row) => this.streams[row] >= leastStreams).length;
  }

  /** How many work-groups have some streams, but fewer than `leastStreams`. */
  countPartial(leastStreams: number): number {
    if (leastStreams <= 1) return 0;
    return this.streams.subarray(0, this.length).filter((streams) => streams > 0 && streams < leastStreams)
      .length;
  }

  /**
   * The times and rows of the work-groups with at least `leastStreams`, in a block from the row `from` on.
   * They are valid until the next call.
   */
  timesFrom(from: number, steady: Scale | undefined, cycleLength: number, leastStreams: number) {
    const { streams, startTicks, endTicks, longestCycles } = this;
    const perCycle = float64(cycleLength);
    const perTick = float64(steady ? steady.perTick : 0);
    const step = float64(steady ? steady.stepTicks * perTick : Infinity);
    const least = int32(leastStreams);
    const to = int32(Math.min(from + blockLength, this.length));
    let count = 0;
    for (let row = int32(from); row < to; row++) {
      if (streams[row] < least) continue;
      const longestStream = longestCycles[row] * perCycle;
      const span = (endTicks[row] - startTicks[row]) * perTick;
      // Within the steady clock's rounding, the cycle clock knows better. A branch would often be mispredicted.
      const isNear = +(Math.abs(span - longestStream) < step);
      blockTimes[count] = isNear * longestStream + (1 - isNear) * span;
      blockRows[count++] = row;
    }
    return { times: blockTimes.subarray(0, count), rows: blockRows };
  }

  /** The mean number of running groups in each of `parts` equal parts of the time from `from` to `to`. */
  concurrency(from: number, to: number, parts: number): number[] {
    // A group adds one to every part from that of its start, and takes back what it did not cover of it.
    const steps = new Float64Array(parts + 1);
    const fractions = new Float64Array(parts + 1);
    const addBlock = (firstRow: number, endRow: number) => {
      const { streams, startTicks, endTicks } = this;
      const origin = float64(from);
      const scale = float64(parts / (to - from));
      const lastPart = int32(parts);
      for (let row = firstRow; row < endRow; row++) {
        if (streams[row] === 0) continue;
        const start = (startTicks[row] - origin) * scale;
        const end = (endTicks[row] - origin) * scale;
        const first = Math.min(start | 0, lastPart);
        const last = Math.min(end | 0, lastPart);
        fractions[first] -= start - first;
        fractions[last] += end - last;
        if (first === last) continue;
        steps[first]++;
        steps[last]--;
      }
    };
    inBlocks(this.length, addBlock);
    let running = 0;
    return Array.from({ length: parts }, (_, part) => {
      running += steps[part];
      return Math.max(running + fractions[part], 0);
    });
  }

  private makeIndex(): Int32Array {
    if (3 * this.streamCount > this.ids.length) this.ids = new Int32Array(3 * this.streamCount);
    this.index = new Int32Array(2 ** Math.ceil(Math.log2(2 * this.streamCount + 1)));
    return this.index;
  }
}
