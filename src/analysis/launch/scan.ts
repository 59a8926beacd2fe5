/**
 * The one pass over a launch's stream records.
 *
 * It is a single loop over local variables on purpose: V8 checks every access to a typed array and reloads
 * every field, so the same work as several passes over columns takes twice as long (`npm run bench -- report`).
 */

import type { Counter } from "../../clocks/counter.js";
import { Stream, streamWords, unknownTotal } from "../../records/layout.js";
import type { Launch } from "../../trace/schema.js";
import type { GroupTable } from "./groups.js";
import { blockLength, float64, int32 } from "./hot-loops.js";
import type { Timebase } from "./timebase.js";

const { group: groupAt, steadyEntry: entryAt, steadyExit: exitAt, cycles: cyclesAt } = Stream;

/** `| 0` spares V8 a check for overflow. */
const wordAt = (words: Int32Array, record: number, field: number) => words[(record + field) | 0];

/** `to − from` modulo the width of a counter of one word. */
const lowElapsed = (from: number, to: number, lowMask: number) => ((to - from) & lowMask) >>> 0;

/** The same for a counter of two words. Exact up to 2^53. */
function wideElapsed(fromLow: number, fromHigh: number, toLow: number, toHigh: number, highMask: number) {
  const borrow = toLow >>> 0 < fromLow >>> 0 ? 1 : 0;
  return (((toHigh - fromHigh - borrow) & highMask) >>> 0) * 2 ** 32 + ((toLow - fromLow) >>> 0);
}

/** Like `wideElapsed`, but a step back is negative. */
function wideOffset(fromLow: number, fromHigh: number, toLow: number, toHigh: number, highMask: number) {
  const unusedBits = Math.clz32(highMask);
  return (((toHigh - fromHigh) << unusedBits) >> unusedBits) * 2 ** 32 + ((toLow >>> 0) - (fromLow >>> 0));
}

/**
 * Where the launch's anchors are of the steady clock and less than a wrap apart, a reading stands for
 * `start + (reading − start) mod 2^width`, and this gives that start. Otherwise each reading is placed from
 * the one before, which holds as long as records follow each other within a wrap.
 */
function anchorOf({ anchors }: Launch, { period, lowMask, highMask }: Counter, reading: Int32Array) {
  const start = BigInt(anchors?.start ?? 0);
  const length = Number(BigInt(anchors?.end ?? 0) - start);
  // A short launch needs no anchor, and by chance it might match one of another clock.
  if (highMask !== 0 || length <= period / 2 || length >= period) return undefined;
  const anchor = new Int32Array(BigUint64Array.of(start).buffer);
  return lowElapsed(anchor[0], reading[0], lowMask) <= length ? anchor : undefined;
}

/** What the scan found for each record, for those who show single streams. */
export interface StreamPlaces {
  /** In the group table. It is −1 for a stream that is left out. */
  readonly row: Int32Array;
  /** As the group table counts. */
  readonly startTicks: Float64Array;
  readonly cycles: Float64Array;
  /** 0 for a short stream, whose cycles have the length that the launch shares. */
  readonly ticksPerCycle: Float64Array;
}

/** Ticks are the leading clock's. A stream is *short* if its life is too few steps to give a cycle's length. */
export class Scan {
  backwards = 0;
  overlongStreams = 0;
  /** The first entry and the last exit, as the group table counts. */
  first = Infinity;
  last = -Infinity;
  readonly all = { ticks: 0, cycles: 0 };
  readonly short = { streams: 0, ticks: 0, cycles: 0 };
  /** By node: the visits, the ticks in long streams, and the cycles in short ones. */
  readonly zoneCounts: Float64Array;
  readonly longZoneTicks: Float64Array;
  readonly shortZoneCycles: Float64Array;

  /** The nodes whose total in some stream may have wrapped. */
  readonly wrappedNodes = new Set<number>();

  private readonly overlappingNodes: readonly number[];
  private readonly isAnchored: boolean;
  /** The reading from which the next is placed, and where that one lies. */
  private readonly origin: Int32Array;
  private position = 0;

  /** Also fills `groups`, and `places` if it is given. */
  constructor(
    private readonly timebase: Timebase,
    nodeCount: number,
    launch: Launch,
    records: Uint32Array,
    private readonly groups: GroupTable,
    private readonly places?: StreamPlaces,
  ) {
    [this.zoneCounts, this.longZoneTicks, this.shortZoneCycles] = [1, 2, 3].map(
      () => new Float64Array(nodeCount),
    );
    this.overlappingNodes = timebase.overlappingNodes.filter((node) => node < nodeCount);
    // Signed, because V8 boxes a word with its top bit set if it is not.
    const words = new Int32Array(records.buffer, records.byteOffset, records.length);
    // Records are in the order in which they were claimed: at entry with zones, at exit without.
    const claim = nodeCount > 0 ? Stream.steadyEntry : Stream.steadyExit;
    const firstClaim = Int32Array.of(words[claim], words[claim + 1]);
    const anchor = anchorOf(launch, timebase.leading.counter, firstClaim);
    this.isAnchored = anchor !== undefined;
    this.origin = anchor ?? firstClaim;
    groups.reset(launch.streams, launch.grid);
    places?.row.fill(-1, 0, launch.streams);
    const stride = streamWords(nodeCount);
    for (let at = 0; at < words.length; at += blockLength * stride) {
      this.addBlock(words.subarray(at, at + blockLength * stride), (at / stride) | 0);
    }
  }

  private addBlock(words: Int32Array, firstRecord: number): void {
    const { timebase, groups, places, zoneCounts, longZoneTicks, shortZoneCycles } = this;
    const { streams, startTicks, endTicks, longestCycles } = groups;
    const { counter } = timebase.leading;
    const nodeCount = int32(zoneCounts.length);
    const stride = int32(streamWords(nodeCount));
    const zonePeriod = float64(timebase.zonePeriod);
    const longTicks = float64(timebase.longTicks);
    const cyclesPerTick = float64(timebase.cyclesPerTick);
    const isAnchored = this.isAnchored === true;
    const hasOverlaps = this.overlappingNodes.length > 0;
    const hasSteady = timebase.steady !== undefined;
    // A reading that is up to this many ticks before the last is a step back, and not nearly a wrap.
    const slack = int32(isAnchored ? 0 : counter.period / 8);
    const lowMask = int32(counter.lowMask);
    const highMask = int32(counter.highMask);
    const cycleLowMask = int32(timebase.cycle.counter.lowMask);
    const cycleHighMask = int32(timebase.cycle.counter.highMask);
    const width = int32(groups.width);
    const height = int32(groups.height);
    const depth = int32(groups.depth);
    // In a counter that never wraps, a life of more than half a period is a step back.
    const longestLife = float64(counter.widthBits > 48 ? counter.period / 2 : Infinity);
    // A stream that was preempted between its two reads is long on one clock only, and must not skew the rest.
    const longCycles = float64(4 * longTicks * cyclesPerTick);

    let originLow = this.origin[0];
    let originHigh = this.origin[1];
    let position = float64(this.position);
    let first = Infinity;
    let last = -Infinity;
    let allTicks = float64(0);
    let allCycles = float64(0);
    let shortStreams = float64(0);
    let shortTicks = float64(0);
    let shortCycles = float64(0);

    for (let at = 0, length = int32(words.length); at < length; at = (at + stride) | 0) {
      let cycles = (wordAt(words, at, cyclesAt) & cycleLowMask) >>> 0;
      if (cycleHighMask !== 0) cycles += ((wordAt(words, at, cyclesAt + 1) & cycleHighMask) >>> 0) * 2 ** 32;
      const entryLow = wordAt(words, at, entryAt);
      const exitLow = wordAt(words, at, exitAt);
      const claimLow = nodeCount > 0 ? entryLow : exitLow;
      let life = cycles;
      let sinceOrigin: number;
      if (highMask === 0) {
        if (hasSteady) life = lowElapsed(entryLow, exitLow, lowMask);
        sinceOrigin = lowElapsed(originLow, (claimLow + slack) | 0, lowMask) - slack;
      } else {
        const entryHigh = wordAt(words, at, entryAt + 1);
        const exitHigh = wordAt(words, at, exitAt + 1);
        const claimHigh = nodeCount > 0 ? entryHigh : exitHigh;
        if (hasSteady) life = wideElapsed(entryLow, entryHigh, exitLow, exitHigh, highMask);
        if (life >= longestLife) {
          this.backwards++;
          continue;
        }
        sinceOrigin = wideOffset(originLow, originHigh, claimLow, claimHigh, highMask);
        originHigh = claimHigh;
      }
      if (isAnchored) {
        position = sinceOrigin;
      } else {
        position += sinceOrigin;
        originLow = claimLow;
      }
      const start = nodeCount > 0 ? position : position - life;
      const end = start + life;
      if (start < first) first = start;
      if (end > last) last = end;

      if (life * cyclesPerTick >= zonePeriod || cycles >= zonePeriod) {
        // The cycles have wrapped, or the stream moved to a unit with another origin.
        this.overlongStreams++;
        cycles = life * cyclesPerTick;
        this.noteWraps(words, at + Stream.counters, cycles);
      } else if (hasOverlaps && this.noteUnknownTotals(words, at + Stream.counters)) {
        this.overlongStreams++;
      }
      const isShort = (life < longTicks && cycles < longCycles) || cycles === 0;
      allTicks += life;
      allCycles += cycles;
      if (isShort) {
        shortStreams++;
        shortTicks += life;
        shortCycles += cycles;
      }
      if (nodeCount > 0)
        addZones(
          words,
          at + Stream.counters,
          zoneCounts,
          isShort ? shortZoneCycles : longZoneTicks,
          isShort ? 1 : life / cycles,
        );

      const x = wordAt(words, at, groupAt);
      const y = wordAt(words, at, groupAt + 1);
      const z = wordAt(words, at, groupAt + 2);
      const row =
        x >>> 0 < width >>> 0 && y >>> 0 < height >>> 0 && z >>> 0 < depth >>> 0
          ? (x + Math.imul(width, y + Math.imul(height, z))) | 0
          : groups.rowOutsideGrid(x, y, z) | 0;
      if (streams[row]++ === 0) {
        startTicks[row] = start;
        endTicks[row] = end;
        longestCycles[row] = cycles;
      } else {
        if (start < startTicks[row]) startTicks[row] = start;
        if (end > endTicks[row]) endTicks[row] = end;
        if (cycles > longestCycles[row]) longestCycles[row] = cycles;
      }
      if (places === undefined) continue;
      const record = firstRecord + ((at / stride) | 0);
      places.row[record] = row;
      places.startTicks[record] = start;
      places.cycles[record] = cycles;
      places.ticksPerCycle[record] = isShort ? 0 : life / cycles;
    }

    this.origin[0] = originLow;
    this.origin[1] = originHigh;
    this.position = position;
    this.first = Math.min(this.first, first);
    this.last = Math.max(this.last, last);
    this.all.ticks += allTicks;
    this.all.cycles += allCycles;
    this.short.streams += shortStreams;
    this.short.ticks += shortTicks;
    this.short.cycles += shortCycles;
  }

  /** A total is sure only if one more period would not fit into the stream's life. */
  private noteWraps(words: Int32Array, at: number, cycles: number): void {
    for (let node = 0; node < this.zoneCounts.length; node++) {
      const total = words[at + 2 * node + 1] >>> 0;
      // The margin is for a core clock that ran above its calibrated rate.
      if (words[at + 2 * node] !== 0 && total + this.timebase.zonePeriod <= 1.1 * cycles)
        this.wrappedNodes.add(node);
    }
    for (const node of this.overlappingNodes) if (words[at + 2 * node] !== 0) this.wrappedNodes.add(node);
  }

  /** Says whether the stream has any. */
  private noteUnknownTotals(words: Int32Array, at: number): boolean {
    let hasAny = false;
    for (const node of this.overlappingNodes) {
      if (words[at + 2 * node + 1] >>> 0 !== unknownTotal) continue;
      this.wrappedNodes.add(node);
      hasAny = true;
    }
    return hasAny;
  }
}

function addZones(
  words: Int32Array,
  at: number,
  counts: Float64Array,
  totals: Float64Array,
  scale: number,
): void {
  for (let node = 0; node < counts.length; node++) {
    counts[node] += words[at + 2 * node] >>> 0;
    totals[node] += (words[at + 2 * node + 1] >>> 0) * scale;
  }
}
