/**
 * Sorts the streams of one kernel into launches, which nobody saw start.
 *
 * Where the language has a grid, a launch has each sub-group of it once, and on a GPU a number of its own. That
 * number alone will not do: it repeats when a graph is replayed. Elsewhere each run of a block is a work-group.
 */

import { listAt } from "../../../base/lists.js";
import { Cell } from "../../../records/header-buffer.js";
import type { Launch } from "../../../trace/schema.js";

/** `rows` are those of `Streams`, in the order of their entries. */
export interface InferredLaunch {
  readonly grid: Launch["grid"];
  readonly rows: number[];
  /** The streams' work-groups, if they are runs. Otherwise their cells tell. */
  readonly numbers?: number[];
}

export function inferLaunches(words: Uint32Array, rows: number[]): InferredLaunch[] {
  if (!words[rows[0] + Cell.isRun]) return launchesOfGrids(words, rows);
  if (words[rows[0] + Cell.index] > 0)
    return atRepeats(words, rows).map((runs) => launchOfRuns(runs, (run) => words[run + Cell.index] - 1));
  const rounds = roundsOf(words, rows);
  if (rounds) return rounds.map((runs) => launchOfRuns(runs, (run) => placeOf(words, run)));
  return [launchOfRuns(rows, (_, order) => order)];
}

function only(launch: InferredLaunch, isKept: (order: number) => boolean): InferredLaunch {
  const kept = (all: number[]) => all.filter((_, order) => isKept(order));
  return { ...launch, rows: kept(launch.rows), ...(launch.numbers && { numbers: kept(launch.numbers) }) };
}

/** For `--every-group`, which the device could not apply to runs without a number. */
export function sampled(launch: InferredLaunch, everyGroup: number): InferredLaunch {
  const { numbers } = launch;
  return numbers && everyGroup > 1 ? only(launch, (order) => numbers[order] % everyGroup === 0) : launch;
}

/** The most that any of its streams met. */
export const thinningOf = (words: Uint32Array, { rows }: InferredLaunch) =>
  rows.reduce((most, row) => Math.max(most, words[row + Cell.thinning]), 0);

/** Its early work-groups had room that the later ones lacked. Keeping them all would give them too much weight. */
export function thinned(words: Uint32Array, launch: InferredLaunch, thinning: number): InferredLaunch {
  if (thinning === 0) return launch;
  return only(launch, (order) => Math.clz32(words[launch.rows[order] + Cell.lot]) >= thinning);
}

function launchesOfGrids(words: Uint32Array, rows: readonly number[]): InferredLaunch[] {
  const alike = new Map<string, number[]>();
  for (const row of rows)
    listAt(alike, `${words[row + Cell.owner]} ${gridOf(words, row)} ${subGroupsOf(words, row)}`).push(row);
  return [...alike.values()]
    .flatMap((some) => byRepeats(words, some))
    .map((some) => ({ grid: gridOf(words, some[0]), rows: some }));
}

function launchOfRuns(rows: number[], numberOf: (row: number, order: number) => number): InferredLaunch {
  const numbers = rows.map(numberOf);
  const width = numbers.reduce((most, number) => Math.max(most, number + 1), 0);
  return { grid: [width, 1, 1], rows, numbers };
}

/** A later launch may have more runs than an earlier, so each ends where a number first comes again. */
function atRepeats(words: Uint32Array, runs: readonly number[]): number[][] {
  const launches: number[][] = [];
  // A bit for each number, since a set of millions is slow.
  const seen = new Map<number, number>();
  for (const run of runs) {
    const key = words[run + Cell.index] >>> 4;
    const bit = 1 << (words[run + Cell.index] & 15);
    if ((seen.get(key) ?? 0) & bit) seen.clear();
    if (seen.size === 0) launches.push([]);
    seen.set(key, (seen.get(key) ?? 0) | bit);
    launches[launches.length - 1].push(run);
  }
  return launches;
}

/** How many streams the launch must have had that are not there. Only a grid can tell. */
export function missingFrom(words: Uint32Array, { grid, rows, numbers }: InferredLaunch, everyGroup: number) {
  if (numbers) return 0;
  const groups = Math.ceil((grid[0] * grid[1] * grid[2]) / everyGroup);
  return Math.max(groups * subGroupsOf(words, rows[0]) - rows.length, 0);
}

/** The nth stream in a place goes to the nth launch. */
function byRepeats(words: Uint32Array, rows: readonly number[]): number[][] {
  const repeats = new Map<number, number>();
  const launches: number[][] = [];
  for (const row of rows) {
    const place = placeOf(words, row);
    const repeat = repeats.get(place) ?? 0;
    repeats.set(place, repeat + 1);
    launches[repeat] ??= [];
    launches[repeat].push(row);
  }
  return launches;
}

/**
 * A repeated OpenMP thread may only be the next turn of a loop. It is a new launch if every thread of every team
 * ran the block once, and all had left before any came again.
 */
function roundsOf(words: Uint32Array, runs: readonly number[]): number[][] | undefined {
  const sizeOf = (run: number) =>
    gridOf(words, run).reduce((size, axis) => size * axis, subGroupsOf(words, run));
  const size = sizeOf(runs[0]);
  if (size <= 1 || runs.some((run) => sizeOf(run) !== size)) return undefined;
  const rounds = byRepeats(words, runs);
  const origin = words[runs[0] + Cell.steadyEntry + 1];
  const readings = (round: number[], at: number) =>
    round.map((run) => (words[run + at + 1] - origin) * 2 ** 32 + words[run + at]);
  const follows = (round: number[], index: number) => {
    const lastExit = readings(rounds[index], Cell.steadyExit).reduce((a, b) => Math.max(a, b));
    return readings(round, Cell.steadyEntry).every((entry) => entry >= lastExit);
  };
  return rounds.every((round) => round.length === size) && rounds.slice(1).every(follows)
    ? rounds
    : undefined;
}

function gridOf(words: Uint32Array, row: number): Launch["grid"] {
  return [words[row + Cell.grid], words[row + Cell.grid + 1], words[row + Cell.grid + 2]];
}

const subGroupsOf = (words: Uint32Array, row: number) => words[row + Cell.subGroup] >>> 16;

/** The sub-group's number in its whole launch. */
function placeOf(words: Uint32Array, row: number): number {
  const line = words[row + Cell.group + 2] * words[row + Cell.grid + 1] + words[row + Cell.group + 1];
  const group = line * words[row + Cell.grid] + words[row + Cell.group];
  return group * subGroupsOf(words, row) + (words[row + Cell.subGroup] & 0xffff);
}
