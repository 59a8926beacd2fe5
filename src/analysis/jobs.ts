/** Whether the traces of ranks make up a job: each rank once, and none from elsewhere. */

import { grouped } from "../base/lists.js";
import { formatRanges, plural } from "../base/quantities.js";
import type { Note, Program } from "../trace/schema.js";

export interface JobTrace {
  readonly file: string;
  readonly program: Program | undefined;
}

/** The traces of jobs of one size. */
export interface Roll<Trace extends JobTrace> {
  /** Undefined if the launcher did not say. */
  readonly size: number | undefined;
  /** In the order of the ranks. A rank has a trace from each job. */
  readonly byRank: ReadonlyMap<number, readonly Trace[]>;
}

/** Traces that name no rank are in none. */
export function rollsOf<Trace extends JobTrace>(traces: readonly Trace[]): Roll<Trace>[] {
  const rankOf = ({ program }: Trace) => program?.rank ?? -1;
  const ofRanks = traces.filter((trace) => rankOf(trace) >= 0).sort((a, b) => rankOf(a) - rankOf(b));
  return [...grouped(ofRanks, ({ program }) => program?.ranks)].map(([size, alike]) => ({
    size,
    byRank: grouped(alike, rankOf),
  }));
}

/** For those who take all the traces as one job. */
export function jobWarningsOf(traces: readonly JobTrace[]): Note[] {
  const rolls = rollsOf(traces);
  return [...rolls.flatMap(missingRanksOf), ...rolls.flatMap(repeatedRanksOf), ...mixtureOf(rolls)];
}

/** Whether a rank's time may be held against the others': each has as many traces, from jobs of one size. */
export function areRanksComparable(traces: readonly JobTrace[]): boolean {
  const rolls = rollsOf(traces);
  return rolls.length <= 1 && rolls.every((roll) => ranksByCount(roll).size === 1);
}

/** The ranks that have so many traces. */
export function ranksByCount({ byRank }: Roll<JobTrace>): Map<number, number[]> {
  return grouped(byRank.keys(), (rank) => byRank.get(rank)?.length ?? 0);
}

export const nameRanks = (ranks: readonly number[]) =>
  `${ranks.length === 1 ? "rank" : "ranks"} ${formatRanges(ranks)}`;

export function missingRanksOf({ size, byRank }: Roll<JobTrace>): Note[] {
  // By gaps, since the size is only a trace's word, and may be any number.
  const ranks = [...byRank.keys()];
  const gaps = [...ranks, size ?? 0]
    .map((next, at) => [at === 0 ? 0 : ranks[at - 1] + 1, next - 1])
    .filter(([first, last]) => first <= last);
  if (gaps.length === 0) return [];
  const names = gaps.map(([first, last]) => (first === last ? first : `${first}–${last}`)).join(", ");
  const isOne = gaps.length === 1 && gaps[0][0] === gaps[0][1];
  const job = size === undefined ? "the job" : `the job's ${plural(size, "rank")}`;
  const message = `of ${job}, ${isOne ? `rank ${names} is` : `ranks ${names} are`} missing from the traces`;
  return [{ code: "ranks-missing", message }];
}

function repeatedRanksOf({ size, byRank }: Roll<JobTrace>): Note[] {
  const repeated = [...byRank].filter(([, traces]) => traces.length > 1);
  // A job of one rank is a plain run, and several of those are often read together.
  if (repeated.length === 0 || size === 1) return [];
  const ranks = nameRanks(repeated.map(([rank]) => rank));
  const [first, second] = repeated[0][1];
  const message = `there are several traces of ${ranks}, as ${first.file} and ${second.file}; give those of one job, each once`;
  return [{ code: "ranks-repeated", message }];
}

export function mixtureOf(rolls: readonly Roll<JobTrace>[]): Note[] {
  if (rolls.length < 2) return [];
  const examples = rolls.map(({ size, byRank }) => {
    const [[{ file }]] = byRank.values();
    return `${file} is of a job of ${size === undefined ? "unknown size" : plural(size, "rank")}`;
  });
  return [{ code: "jobs-mixed", message: `the traces are of several jobs: ${examples.join(", and ")}` }];
}
