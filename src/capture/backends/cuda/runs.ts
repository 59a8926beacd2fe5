/**
 * Finds the runs of kernels in the lines of a CUDA context's buffer, from the records alone.
 *
 * Records with one kernel and one stamp are of one run, except in a graph, whose replays repeat `%gridid`. Replays
 * of a graph never overlap, so there a run ends where, in the order of entries, a warp comes for the second time.
 */

import { Stamp } from "../../../records/cuda-buffer.js";
import { detailOf, kernelOf, kindOf, RecordKind, Stream, slotWords, Zone } from "../../../records/layout.js";
import { Words } from "../../launches/words.js";

export interface Run {
  readonly kernel: number;
  readonly gridId: number;
  readonly grid: [number, number, number];
  /** The `%globaltimer` of its first record, to order it among others. */
  readonly entry: bigint;
  readonly streams: Uint32Array;
  readonly streamCount: number;
  /** The most that any of its blocks was seen to have. */
  readonly warps: number;
}

export type RunStamp = Pick<Run, "kernel" | "gridId" | "grid">;

/** The records of one kernel with one stamp, in the order in which they came. */
interface Pile extends RunStamp {
  readonly recordWords: number;
  words: Words;
  /** How many of the words came before the latest round. */
  aged: number;
}

const warpMask = 0xffff;

export class RunFinder {
  /** Records of warps that never left their kernel, and zone records that no stream owned. */
  orphans = 0;
  private readonly piles = new Map<string, Pile>();
  private latest: Pile | undefined;
  /** The start of a record that the end of a message has cut. */
  private cut = new Uint32Array();
  /** By the round in which they came, the latest first. */
  private zones = [new Words()];

  add(bytes: Uint8Array): void {
    const words = new Uint32Array(this.cut.length + bytes.length / 4);
    words.set(this.cut);
    new Uint8Array(words.buffer).set(bytes, this.cut.byteLength);
    let at = 0;
    while (at < words.length) {
      const kind = kindOf(words[at]);
      const length = kind === RecordKind.stream ? detailOf(words[at]) * slotWords + Stamp.words : slotWords;
      if (at + length > words.length) break;
      if (kind === RecordKind.stream) this.addStream(words, at, length - Stamp.words);
      else if (kind !== RecordKind.free) this.zones[0].copy(words, at, Zone.words);
      at += length;
    }
    this.cut = words.slice(at);
  }

  /**
   * Ends a round. Gives the runs that had begun in an earlier one, which are whole by now, or all if `isQuiet`.
   * With `endsAtGaps`, a kernel's run also ends at a time when none of its recorded warps was running.
   */
  takeRuns(isQuiet: boolean, endsAtGaps: (kernel: number) => boolean): Run[] {
    const runs: Run[] = [];
    for (const [key, pile] of this.piles) {
      const ripeWords = isQuiet ? Infinity : pile.aged;
      if (ripeWords > 0) {
        const words = pile.words.view();
        pile.words = new Words(0);
        for (const offsets of split(pile, words, endsAtGaps(pile.kernel))) {
          if (offsets.some((at) => at < ripeWords)) runs.push(runOf(pile, words, offsets));
          else for (const at of offsets) pile.words.copy(words, at, pile.recordWords);
        }
      }
      pile.aged = pile.words.length;
      if (pile.aged === 0) this.piles.delete(key);
    }
    this.latest = undefined;
    return runs;
  }

  /** The stamps of the records that no run has taken yet. */
  get pending(): RunStamp[] {
    return [...this.piles.values()];
  }

  /** Deals the zone records out to `runs`, and keeps those whose streams may still come. */
  takeZones(runs: readonly Run[], isQuiet: boolean): Map<Run, Uint32Array> {
    const owners = new Map<number, Words>();
    const dealt = new Map<Run, Words>();
    for (const run of this.zones.some(({ length }) => length > 0) ? runs : []) {
      const [step, own] = [run.streams.length / run.streamCount, new Words(0)];
      dealt.set(run, own);
      for (let at = 0; step > Stream.id && at < run.streams.length; at += step) {
        owners.set(run.streams[at + Stream.id], own);
      }
    }
    // The oldest first, since a visit must come before what lengthens it.
    for (const round of this.zones.toReversed()) {
      const [words, end] = [round.all, round.length];
      round.length = 0;
      for (let at = 0; at < end; at += Zone.words) {
        (owners.get(words[at + Zone.stream]) ?? round).copy(words, at, Zone.words);
      }
    }
    // A stream's record can come a round after its zones, and its run is taken a round after that.
    for (const round of this.zones.splice(isQuiet ? 0 : 2)) this.orphans += round.length / Zone.words;
    this.zones.unshift(new Words());
    return new Map([...dealt].map(([run, words]) => [run, words.view()]));
  }

  private addStream(words: Uint32Array, at: number, recordWords: number): void {
    if (words[at + Stream.steadyExit] === 0 && words[at + Stream.steadyExit + 1] === 0) {
      this.orphans++;
      return;
    }
    const kernel = kernelOf(words[at]);
    const stamp = at + recordWords;
    const gridId = words[stamp + Stamp.gridId];
    const x = words[stamp + Stamp.grid];
    const y = words[stamp + Stamp.grid + 1];
    const z = words[stamp + Stamp.grid + 2];
    let pile = this.latest;
    if (pile?.gridId !== gridId || pile.kernel !== kernel || !isGrid(pile.grid, x, y, z)) {
      const key = `${kernel} ${gridId} ${x} ${y} ${z}`;
      pile = this.piles.get(key) ?? {
        kernel,
        gridId,
        grid: [x, y, z],
        recordWords,
        words: new Words(0),
        aged: 0,
      };
      this.piles.set(key, pile);
      this.latest = pile;
    }
    pile.words.copy(words, at, pile.recordWords);
  }
}

const isGrid = (grid: readonly number[], x: number, y: number, z: number) =>
  grid[0] === x && grid[1] === y && grid[2] === z;

/** Which warps a run has had: a bit for each, in a word for each block. */
class WarpSet {
  private readonly masks: Record<number, number>;

  constructor(
    private readonly grid: Pile["grid"],
    private readonly words: Uint32Array,
  ) {
    const blocks = grid[0] * grid[1] * grid[2];
    // With `--every-group`, a grid can be far larger than its records.
    this.masks = blocks <= words.length ? new Uint32Array(blocks) : {};
  }

  /** False if it has that record's warp already. */
  add(at: number): boolean {
    const block = this.blockOf(at);
    const earlier = this.masks[block];
    const bit = 1 << (this.words[at + Stream.subGroup] & warpMask);
    this.masks[block] = earlier | bit;
    return (earlier & bit) === 0;
  }

  clear(offsets: Uint32Array): void {
    for (const at of offsets) this.masks[this.blockOf(at)] = 0;
  }

  private blockOf(at: number): number {
    const { words, grid } = this;
    return (
      words[at + Stream.group] +
      grid[0] * (words[at + Stream.group + 1] + grid[1] * words[at + Stream.group + 2])
    );
  }
}

/** Gives the offsets of each run's records. Most piles are one run, and need no sorting. */
function split({ grid, recordWords }: Pile, words: Uint32Array, endsAtGaps: boolean): Uint32Array[] {
  const offsets = new Uint32Array(words.length / recordWords).map((_, index) => index * recordWords);
  const warps = new WarpSet(grid, words);
  if (!endsAtGaps && offsets.every((at) => warps.add(at))) return [offsets];
  warps.clear(offsets);

  const timeAt = (at: number) => (words[at + 1] - words[Stream.steadyEntry + 1]) * 2 ** 32 + words[at];
  // An array's sort, unlike a typed array's, gains from the records being nearly in order.
  offsets.set([...offsets].sort((a, b) => timeAt(a + Stream.steadyEntry) - timeAt(b + Stream.steadyEntry)));
  const runs: Uint32Array[] = [];
  let [start, lastExit] = [0, Infinity];
  for (let index = 0; index < offsets.length; index++) {
    const at = offsets[index];
    if (!warps.add(at) || (endsAtGaps && timeAt(at + Stream.steadyEntry) > lastExit)) {
      runs.push(offsets.subarray(start, index));
      warps.clear(offsets.subarray(start, index + 1));
      warps.add(at);
      start = index;
    }
    lastExit = Math.max(index === start ? -Infinity : lastExit, timeAt(at + Stream.steadyExit));
  }
  return [...runs, offsets.subarray(start)];
}

function runOf({ kernel, gridId, grid, recordWords }: Pile, words: Uint32Array, offsets: Uint32Array): Run {
  const streams = offsets.length * recordWords === words.length ? words : gather(words, offsets, recordWords);
  let warps = 0;
  for (const at of offsets) warps = Math.max(warps, (words[at + Stream.subGroup] & warpMask) + 1);
  const entry = (BigInt(streams[Stream.steadyEntry + 1]) << 32n) | BigInt(streams[Stream.steadyEntry]);
  return { kernel, gridId, grid, entry, streams, streamCount: offsets.length, warps };
}

function gather(words: Uint32Array, offsets: Uint32Array, recordWords: number): Uint32Array {
  const gathered = new Words(offsets.length * recordWords);
  for (const at of offsets) gathered.copy(words, at, recordWords);
  return gathered.all;
}

/** Probes leave it to us to say how many warps a block has. */
export function withWarpCount({ streams, streamCount }: Run, warps: number): Uint32Array {
  for (let at = Stream.subGroup; at < streams.length; at += streams.length / streamCount) {
    streams[at] = (streams[at] & warpMask) | (warps << 16);
  }
  return streams;
}
