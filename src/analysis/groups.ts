/** The work-groups of one launch, in columns that are reused from launch to launch. */

export class GroupTable {
  length = 0;
  /** Three words a row. */
  ids = new Uint32Array(0);
  /** The first entry and the last exit, in steady ticks from an origin within the launch. */
  startTicks = new Float64Array(0);
  endTicks = new Float64Array(0);
  longestCycles = new Float64Array(0);
  streams = new Uint32Array(0);
  /** How many streams a whole group has. Lavapipe 22 claims too few for some shapes, so a count can raise it. */
  wholeStreams = 0;
  /** An open-addressed index that holds a row plus one. */
  private index = new Int32Array(0);
  private mask = 0;
  private strideY = 0;
  private strideZ = 0;
  private isDense = false;

  /** Empties the table, and makes room for a launch. */
  reset(streamCount: number, grid: readonly number[]): void {
    if (streamCount > this.streams.length) {
      this.ids = new Uint32Array(3 * streamCount);
      this.startTicks = new Float64Array(streamCount);
      this.endTicks = new Float64Array(streamCount);
      this.longestCycles = new Float64Array(streamCount);
      this.streams = new Uint32Array(streamCount);
    }
    const size = 2 ** Math.ceil(Math.log2(streamCount + 1) + 0.5);
    if (size > this.index.length) this.index = new Int32Array(size);
    this.index.fill(0, 0, size);
    this.mask = size - 1;
    this.length = this.wholeStreams = 0;
    // In a grid that fits the index, the linear id never collides and keeps neighbours in one cache line.
    const groups = grid[0] * grid[1] * grid[2];
    this.isDense = groups > 0 && groups <= size;
    this.strideY = this.isDense ? grid[0] : 0x1f351f;
    this.strideZ = this.isDense ? grid[0] * grid[1] : 0x2c1b3c6d;
  }

  addStream(
    x: number,
    y: number,
    z: number,
    ofStreams: number,
    start: number,
    end: number,
    cycles: number,
  ): void {
    const linear = (x + Math.imul(y, this.strideY) + Math.imul(z, this.strideZ)) | 0;
    const { ids, index, mask } = this;
    let slot = (this.isDense ? linear : scramble(linear)) & mask;
    for (let row = index[slot] - 1; row >= 0; row = index[slot] - 1) {
      if (ids[3 * row] === x && ids[3 * row + 1] === y && ids[3 * row + 2] === z) {
        if (start < this.startTicks[row]) this.startTicks[row] = start;
        if (end > this.endTicks[row]) this.endTicks[row] = end;
        if (cycles > this.longestCycles[row]) this.longestCycles[row] = cycles;
        if (++this.streams[row] > this.wholeStreams) this.wholeStreams = this.streams[row];
        return;
      }
      slot = (slot + 1) & mask;
    }
    const row = this.length++;
    index[slot] = row + 1;
    ids[3 * row] = x;
    ids[3 * row + 1] = y;
    ids[3 * row + 2] = z;
    this.startTicks[row] = start;
    this.endTicks[row] = end;
    this.longestCycles[row] = cycles;
    this.streams[row] = 1;
    if (ofStreams > this.wholeStreams) this.wholeStreams = ofStreams;
  }

  idOf(row: number): [number, number, number] {
    return [this.ids[3 * row], this.ids[3 * row + 1], this.ids[3 * row + 2]];
  }

  /** The mean number of running groups in each of `parts` equal parts of the time from `from` to `to`. */
  concurrency(from: number, to: number, parts: number): number[] {
    const scale = parts / (to - from);
    // A group adds one to every part from that of its start, and takes back what it did not cover of it.
    const steps = new Float64Array(parts + 1);
    const fractions = new Float64Array(parts + 1);
    for (let row = 0; row < this.length; row++) {
      const start = (this.startTicks[row] - from) * scale;
      const end = (this.endTicks[row] - from) * scale;
      const [first, last] = [Math.min(start | 0, parts), Math.min(end | 0, parts)];
      steps[first]++;
      steps[last]--;
      fractions[first] -= start - first;
      fractions[last] += end - last;
    }
    let running = 0;
    return Array.from({ length: parts }, (_, part) => {
      running += steps[part];
      return Math.max(running + fractions[part], 0);
    });
  }
}

function scramble(word: number): number {
  const mixed = Math.imul(word, 0x9e3779b1);
  return mixed ^ (mixed >>> 15);
}
