/**
 * Deals out the records of launches of one kernel that ran at once on different queues.
 *
 * Which launch a work-group belonged to cannot be known. What matters for its time is that its streams are of one
 * _run_: the same work-group of the same launch. Where neither their positions nor their times prove that, the
 * streams are marked as mixed, and the work-group gets no time.
 */

import { kindOf, mixedBit, RecordKind, Stream, slotWords, Zone } from "../../records/layout.js";

export interface Grid {
  readonly base: readonly number[];
  readonly grid: readonly number[];
}

/** Records are given as offsets into `words`, in their order there. */
interface Contest {
  readonly words: Uint32Array;
  /** Those of the kernel that no launch has taken, up to the end of the last rival. */
  readonly records: readonly number[];
  /** The launch's own lie between these two. */
  readonly from: number;
  readonly to: number;
  /** Runs may lack streams, so a stream of one launch can seem to complete the run of another. */
  readonly hasGaps: boolean;
}

type Run = readonly number[];
/** Runs so close in time that they may have swapped streams. */
type Burst = readonly Run[];

const subGroupOf = (at: number, words: Uint32Array) => words[at + Stream.subGroup] & 0xffff;

/** Chooses one run of each of the launch's work-groups, with its zones. Launches choose in the order of their ends. */
export function shareOf(
  launch: Grid & { readonly streamSlots: number; readonly everyGroup: number },
  contest: Contest,
): number[] {
  const { words, records } = contest;
  const isStream = (at: number) => kindOf(words[at]) === RecordKind.stream;
  const isGridKnown = !launch.grid.includes(0);

  const streamsOfGroup = new Map<string, number[]>();
  for (const at of records.filter(isStream)) {
    const id = words.subarray(at + Stream.group, at + Stream.group + 3);
    if (isGridKnown && !isRecordedIn(launch, id)) continue;
    const key = id.join();
    const known = streamsOfGroup.get(key);
    if (known) known.push(at);
    else streamsOfGroup.set(key, [at]);
  }
  const streams = [...streamsOfGroup.values()]
    .flatMap((ofGroup) => chooseRun(ofGroup, contest))
    .sort((a, b) => a - b);

  const hasZones = launch.streamSlots * slotWords > Stream.id;
  const ids = new Set(hasZones ? streams.map((at) => words[at + Stream.id]) : []);
  return [...streams, ...records.filter((at) => !isStream(at) && ids.has(words[at + Zone.stream]))];
}

/** Probes number a work-group in the same way for `--every-group`. */
function isRecordedIn({ base, grid, everyGroup }: Grid & { everyGroup: number }, id: Uint32Array): boolean {
  const index = (id[0] + Math.imul(grid[0], id[1] + Math.imul(grid[1], id[2]))) >>> 0;
  return index % everyGroup === 0 && grid.every((size, axis) => (id[axis] - base[axis]) >>> 0 < size);
}

/** `streams` are those of one work-group, from all launches. */
function chooseRun(streams: readonly number[], { words, from, to, hasGaps }: Contest): Run {
  const isWithin = (at: number) => at >= from && at < to;
  const [first = [], second] = dealRuns(streams.filter(isWithin), words);
  const isOneSubGroup = streams.every((at) => subGroupOf(at, words) === subGroupOf(streams[0], words));
  if (first.length === 0 || isOneSubGroup || (!second && !hasGaps)) return first;

  const bursts = hasGaps ? [[streams]] : burstsOf(streams, words);
  const isCertain = ([run, other]: Burst) =>
    !hasGaps && !other && run.every((at) => (words[at + Stream.subGroup] & mixedBit) === 0);
  const foreign = bursts.filter((burst) => isCertain(burst) && !burst[0].every(isWithin)).flat(2);
  const open = streams.filter((at) => isWithin(at) && !foreign.includes(at));
  const placeOf = (at: number) => bursts.findIndex((burst) => burst.some((run) => run.includes(at)));
  const burst = bursts[placeOf(open[0])];
  if (burst && isCertain(burst)) return burst[0];

  // Taking the earliest leaves the launches that end later a stream for each of their sub-groups.
  const [earliest = first] = dealRuns(open, words);
  const places = earliest.map(placeOf);
  for (const at of bursts.slice(Math.min(...places), Math.max(...places) + 1).flat(2))
    words[at + Stream.subGroup] |= mixedBit;
  return earliest;
}

/**
 * Deals the streams into runs by their entries. A run begins a new burst if all of the run before had entered by
 * then, and some had left. The two then swapped no stream, since a device starts sub-groups in order or at once.
 */
function burstsOf(streams: readonly number[], words: Uint32Array): Burst[] {
  // The low word orders readings that are less than half its range apart, whatever the width above it.
  const entryOf = (at: number) =>
    (words[at + Stream.steadyEntry] - words[streams[0] + Stream.steadyEntry]) | 0;
  const exitOf = (at: number) =>
    entryOf(at) + ((words[at + Stream.steadyExit] - words[at + Stream.steadyEntry]) >>> 0);
  const precedes = (run: Run, entry: number) =>
    run.every((at) => entryOf(at) < entry) && run.some((at) => exitOf(at) <= entry);

  const byEntry = streams.toSorted((a, b) => entryOf(a) - entryOf(b));
  const bursts: Run[][] = [];
  for (const [rank, run] of dealRuns(byEntry, words).entries()) {
    const latest = bursts[bursts.length - 1];
    if (rank === 0 || precedes(latest[latest.length - 1], entryOf(run[0]))) bursts.push([run]);
    else latest.push(run);
  }
  return bursts;
}

/** The first stream of each sub-group goes to the first run, the second to the second, and so on. */
function dealRuns(streams: readonly number[], words: Uint32Array): Run[] {
  const runs: number[][] = [];
  const counts: number[] = [];
  for (const at of streams) {
    const subGroup = subGroupOf(at, words);
    const rank = counts[subGroup] ?? 0;
    counts[subGroup] = rank + 1;
    runs[rank] ??= [];
    runs[rank].push(at);
  }
  return runs;
}
