/**
 * Turns the stream records of one launch into times.
 *
 * The steady clock says how long things took, and the cycle clock divides that time finely. A stream that
 * lasts many steady steps gets its own ratio between the two, so a changing core clock is followed. Shorter
 * ones share a ratio, in which the steady clock's rounding averages out.
 */

import type { Counter } from "../clocks/counter.js";
import { Stream, streamWords } from "../probes/layout.js";
import type { Launch } from "../trace/schema.js";
import type { GroupTable } from "./groups.js";
import type { Timebase } from "./timebase.js";

/** From this many steps on, rounding costs an interval less than 1%. */
const manySteps = 100;

/** Times are in the timebase's unit. */
export interface LaunchTimes {
  readonly streams: number;
  readonly backwards: number;
  /** Streams that lived longer than a zone's total can count. */
  readonly overlongStreams: number;
  readonly total: number;
  /** The first entry and the last exit, as the group table counts. Absent without a steady clock. */
  readonly extentTicks: readonly [number, number] | undefined;
  /** The length of a cycle, over the whole launch. */
  readonly perCycle: number;
  /** By node. */
  readonly zoneCounts: Float64Array;
  readonly zoneTotals: Float64Array;
}

/** Also fills `groups`. */
export function timeLaunch(
  timebase: Timebase,
  nodeCount: number,
  launch: Launch,
  words: Uint32Array,
  groups: GroupTable,
): LaunchTimes {
  const { steady, cycle, leading, zonePeriod } = timebase;
  const stride = streamWords(nodeCount);
  // Records are in the order in which they were claimed: at entry with zones, at exit without.
  const claimedAtEntry = nodeCount > 0;
  const claim = claimedAtEntry ? Stream.steadyEntry : Stream.steadyExit;
  const line =
    steady && words.length > 0
      ? new Unwrapper(steady.counter, launch, words[claim], words[claim + 1])
      : undefined;
  const longTicks = manySteps * leading.stepTicks;
  const longCycles = (longTicks * leading.perTick) / cycle.perTick;
  const overlongTicks = (zonePeriod * cycle.perTick) / leading.perTick;
  const canRunBackwards = leading.counter.widthBits > 48;

  const zoneCounts = new Float64Array(nodeCount);
  const zoneTicks = new Float64Array(nodeCount);
  const shortZoneCycles = new Float64Array(nodeCount);
  const short = { streams: 0, ticks: 0, cycles: 0 };
  const long = { streams: 0, ticks: 0, cycles: 0 };
  let [backwards, overlongStreams, first, last] = [0, 0, Infinity, -Infinity];
  groups.reset(words.length / stride, launch.grid);

  for (let at = 0; at < words.length; at += stride) {
    let cycles = cycle.counter.elapsed(0, 0, words[at + Stream.cycles], words[at + Stream.cycles + 1]);
    let life = cycles;
    let start = 0;
    if (steady && line) {
      const entry = at + Stream.steadyEntry;
      const exit = at + Stream.steadyExit;
      life = steady.counter.elapsed(words[entry], words[entry + 1], words[exit], words[exit + 1]);
    }
    if (canRunBackwards && leading.counter.looksBackwards(life)) {
      backwards++;
      continue;
    }
    if (line) {
      start = line.place(words[at + claim], words[at + claim + 1]) - (claimedAtEntry ? 0 : life);
      if (start < first) first = start;
      if (start + life > last) last = start + life;
    }
    if (life >= overlongTicks || cycles >= zonePeriod) {
      // The cycles have wrapped, or the stream moved to a unit with another origin.
      overlongStreams++;
      cycles = (life * leading.perTick) / cycle.perTick;
    }
    const id = at + Stream.group;
    groups.addStream(
      words[id],
      words[id + 1],
      words[id + 2],
      words[at + Stream.subGroup] >>> 16,
      start,
      start + life,
      cycles,
    );

    const isLong = cycles > 0 && (life >= longTicks || cycles >= 4 * longCycles);
    const sums = isLong ? long : short;
    sums.streams++;
    sums.ticks += life;
    sums.cycles += cycles;
    for (let node = 0, counter = at + Stream.counters; node < nodeCount; node++, counter += 2) {
      zoneCounts[node] += words[counter];
      if (isLong) zoneTicks[node] += words[counter + 1] * (life / cycles);
      else shortZoneCycles[node] += words[counter + 1];
    }
  }

  const shortPerCycle = sharedCycleLength(timebase, short, last - first >= longTicks);
  const total = long.ticks * leading.perTick + short.cycles * shortPerCycle;
  return {
    streams: short.streams + long.streams,
    backwards,
    overlongStreams,
    total,
    extentTicks: first <= last ? [first, last] : undefined,
    perCycle: total > 0 ? total / (long.cycles + short.cycles) : cycle.perTick,
    zoneCounts,
    zoneTotals: zoneTicks.map(
      (ticks, node) => ticks * leading.perTick + shortZoneCycles[node] * shortPerCycle,
    ),
  };
}

/** In a launch of a few steps all streams round alike, so there the calibrated rate stands, if it can be true. */
function sharedCycleLength(
  { steady, cycle }: Timebase,
  { streams, ticks, cycles }: { streams: number; ticks: number; cycles: number },
  spansManySteps: boolean,
): number {
  if (!steady || cycles === 0) return cycle.perTick;
  const rounding = spansManySteps && ticks >= manySteps * steady.stepTicks ? 0 : streams * steady.stepTicks;
  const [least, most] = [ticks - rounding, ticks + rounding].map(
    (bound) => (bound * steady.perTick) / cycles,
  );
  return Math.min(Math.max(cycle.perTick, least), most);
}

/** A work-group's time, in the timebase's unit. */
export function groupTime({ steady }: Timebase, perCycle: number, groups: GroupTable, row: number): number {
  const longestStream = groups.longestCycles[row] * perCycle;
  if (!steady) return longestStream;
  const span = (groups.endTicks[row] - groups.startTicks[row]) * steady.perTick;
  // Within the steady clock's rounding, the cycle clock knows better.
  return Math.abs(span - longestStream) < steady.stepTicks * steady.perTick ? longestStream : span;
}

/**
 * Places the readings of a counter that may wrap on one line. Where the launch's anchors are of the same
 * clock and less than a wrap apart, a reading stands for `start + (reading − start) mod 2^width`. Otherwise
 * each is placed from the one before, which holds as long as records follow each other within a wrap.
 */
class Unwrapper {
  private readonly isAnchored: boolean;
  private position = 0;

  constructor(
    private readonly counter: Counter,
    { anchors }: Launch,
    private low: number,
    private high: number,
  ) {
    const start = BigInt(anchors?.start ?? 0);
    const length = anchors ? Number(BigInt(anchors.end) - start) : -1;
    const [startLow, startHigh] = [Number(start & 0xffffffffn), Number(start >> 32n)];
    // A short launch needs no anchor, and by chance it might match one of another clock.
    const isNeeded = length > counter.period / 2 && length < counter.period;
    this.isAnchored = isNeeded && counter.elapsed(startLow, startHigh, low, high) <= length;
    if (this.isAnchored) [this.low, this.high] = [startLow, startHigh];
  }

  place(low: number, high: number): number {
    if (this.isAnchored) return this.counter.elapsed(this.low, this.high, low, high);
    this.position += this.counter.offset(this.low, this.high, low, high);
    this.low = low;
    this.high = high;
    return this.position;
  }
}
