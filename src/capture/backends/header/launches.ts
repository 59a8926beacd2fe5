/**
 * Sorts the streams of one kernel into launches, which nobody saw start.
 *
 * Where the language has a grid, a launch has each sub-group of it once, and on a GPU a number of its own. That
 * number alone will not do: it repeats when a graph is replayed. Elsewhere each run of a block is a work-group.
 */

import { listAt } from "../../../base/lists.js";
import { Cell } from "../../../records/header-buffer.js";
import type { Launch } from "../../../trace/schema.js";
import type { HeaderStream } from "./streams.js";

export interface InferredLaunch {
  readonly grid: Launch["grid"];
  readonly streams: HeaderStream[];
  /** The streams' work-groups, if they are runs. Otherwise their cells tell. */
  readonly numbers?: number[];
}

export function inferLaunches(streams: readonly HeaderStream[], everyGroup: number): InferredLaunch[] {
  const { cell } = streams[0];
  if (!cell[Cell.isRun]) return launchesOfGrids(streams);
  if (cell[Cell.index] > 0) {
    return atRepeats(streams).map((runs) =>
      launchOfRuns(runs, (run) => run.cell[Cell.index] - 1, everyGroup),
    );
  }
  const rounds = roundsOf(streams);
  if (rounds) return rounds.map((runs) => launchOfRuns(runs, ({ cell }) => placeOf(cell), everyGroup));
  return [launchOfRuns(streams, (_, order) => order, everyGroup)];
}

function launchesOfGrids(streams: readonly HeaderStream[]): InferredLaunch[] {
  const alike = new Map<string, HeaderStream[]>();
  for (const stream of streams) {
    const { cell } = stream;
    listAt(alike, `${cell[Cell.owner]} ${gridOf(cell)} ${cell[Cell.subGroup] >>> 16}`).push(stream);
  }
  return [...alike.values()]
    .flatMap((some) => byRepeats(some, ({ cell }) => placeOf(cell)))
    .map((some) => ({ grid: gridOf(some[0].cell), streams: some }));
}

function launchOfRuns(
  runs: readonly HeaderStream[],
  numberOf: (run: HeaderStream, order: number) => number,
  everyGroup: number,
): InferredLaunch {
  const all = runs.map(numberOf);
  const isSampled = (_: unknown, order: number) => all[order] % everyGroup === 0;
  const width = all.reduce((most, number) => Math.max(most, number + 1), 0);
  return { grid: [width, 1, 1], streams: runs.filter(isSampled), numbers: all.filter(isSampled) };
}

/** A later launch may have more runs than an earlier, so each ends where a number first comes again. */
function atRepeats(runs: readonly HeaderStream[]): HeaderStream[][] {
  const launches: HeaderStream[][] = [];
  const seen = new Set<number>();
  for (const run of runs) {
    if (seen.has(run.cell[Cell.index])) seen.clear();
    if (seen.size === 0) launches.push([]);
    seen.add(run.cell[Cell.index]);
    launches[launches.length - 1].push(run);
  }
  return launches;
}

/** How many streams the launch must have had that are not there. Only a grid can tell. */
export function missingFrom({ grid, streams, numbers }: InferredLaunch, everyGroup: number): number {
  if (numbers) return 0;
  const groups = Math.ceil((grid[0] * grid[1] * grid[2]) / everyGroup);
  return Math.max(groups * (streams[0].cell[Cell.subGroup] >>> 16) - streams.length, 0);
}

/** The nth stream with an id goes to the nth launch. */
function byRepeats(
  streams: readonly HeaderStream[],
  idOf: (stream: HeaderStream) => number,
): HeaderStream[][] {
  const repeats = new Map<number, number>();
  const launches: HeaderStream[][] = [];
  for (const stream of streams) {
    const id = idOf(stream);
    const repeat = repeats.get(id) ?? 0;
    repeats.set(id, repeat + 1);
    launches[repeat] ??= [];
    launches[repeat].push(stream);
  }
  return launches;
}

/**
 * A repeated OpenMP thread may only be the next turn of a loop. It is a new launch if every thread of every team
 * ran the block once, and all had left before any came again.
 */
function roundsOf(runs: readonly HeaderStream[]): HeaderStream[][] | undefined {
  const sizeOf = (cell: Uint32Array) =>
    gridOf(cell).reduce((size, axis) => size * axis, cell[Cell.subGroup] >>> 16);
  const size = sizeOf(runs[0].cell);
  if (size <= 1 || runs.some(({ cell }) => sizeOf(cell) !== size)) return undefined;
  const rounds = byRepeats(runs, ({ cell }) => placeOf(cell));
  const origin = runs[0].cell[Cell.steadyEntry + 1];
  const readings = (round: HeaderStream[], at: number) =>
    round.map(({ cell }) => (cell[at + 1] - origin) * 2 ** 32 + cell[at]);
  const follows = (round: HeaderStream[], index: number) => {
    const lastExit = readings(rounds[index], Cell.steadyExit).reduce((a, b) => Math.max(a, b));
    return readings(round, Cell.steadyEntry).every((entry) => entry >= lastExit);
  };
  return rounds.every((round) => round.length === size) && rounds.slice(1).every(follows)
    ? rounds
    : undefined;
}

function gridOf(cell: Uint32Array): Launch["grid"] {
  return [cell[Cell.grid], cell[Cell.grid + 1], cell[Cell.grid + 2]];
}

/** The sub-group's number in its whole launch. */
function placeOf(cell: Uint32Array): number {
  const row = cell[Cell.group + 2] * cell[Cell.grid + 1] + cell[Cell.group + 1];
  const group = row * cell[Cell.grid] + cell[Cell.group];
  return group * (cell[Cell.subGroup] >>> 16) + (cell[Cell.subGroup] & 0xffff);
}
