/**
 * Deals out the records of launches of one kernel that ran at once on different queues.
 *
 * Which launch a work-group belonged to cannot be known. What matters for its time is that its streams stay
 * together, and they start together: so the first of each sub-group to enter are one run of that work-group,
 * the second ones the next run, and so on.
 */

import { kindOf, RecordKind, Stream, slotWords, Zone } from "../../records/layout.js";

export interface Grid {
  readonly base: readonly number[];
  readonly grid: readonly number[];
}

/**
 * Chooses one run of each of the launch's work-groups, with its zones. Launches choose in the order in which
 * they ended. Records are given and returned as offsets into `words`, and the launch's lie before `end`.
 */
export function shareOf(
  launch: Grid & { readonly streamSlots: number },
  end: number,
  words: Uint32Array,
  candidates: readonly number[],
): number[] {
  const isStream = (at: number) => kindOf(words[at]) === RecordKind.stream;
  // The grid of an indirect launch comes from the device, where a rival may have cleared it.
  const isInGrid = (at: number) =>
    launch.grid.includes(0) ||
    launch.grid.every((size, axis) => (words[at + Stream.group + axis] - launch.base[axis]) >>> 0 < size);
  // The low word orders entries that are less than half its range apart, whatever the width above it.
  const entryOrder = (a: number, b: number) =>
    (words[a + Stream.steadyEntry] - words[b + Stream.steadyEntry]) | 0;

  const runsOfGroup = new Map<string, Map<number, number>[]>();
  for (const at of candidates.filter((at) => isStream(at) && isInGrid(at)).sort(entryOrder)) {
    const group = words.subarray(at + Stream.group, at + Stream.group + 3).join();
    const runs = runsOfGroup.get(group) ?? [];
    const subGroup = words[at + Stream.subGroup];
    const run = runs.find((known) => !known.has(subGroup)) ?? runs[runs.push(new Map()) - 1];
    run.set(subGroup, at);
    runsOfGroup.set(group, runs);
  }
  // Two runs that were side by side may have swapped streams, and then neither lies wholly before the end.
  const choose = (runs: number[][]) => runs.find((run) => run.every((at) => at < end)) ?? runs[0];
  const streams = [...runsOfGroup.values()]
    .flatMap((runs) => choose(runs.map((run) => [...run.values()])))
    .sort((a, b) => a - b);

  const hasZones = launch.streamSlots * slotWords > Stream.id;
  const ids = new Set(hasZones ? streams.map((at) => words[at + Stream.id]) : []);
  return [...streams, ...candidates.filter((at) => !isStream(at) && ids.has(words[at + Zone.stream]))];
}
