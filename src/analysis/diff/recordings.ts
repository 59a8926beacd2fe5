/** The traces of each side, as recordings. The ranks of a job ran together, so their traces are one recording. */

import { usage } from "../../base/diagnostic.js";
import { extend, grouped } from "../../base/lists.js";
import { plural } from "../../base/quantities.js";
import { progressOver } from "../../trace/progress.js";
import type { Note } from "../../trace/schema.js";
import { missingRanksOf, mixtureOf, nameRanks, type Roll, ranksByCount, rollsOf } from "../jobs.js";
import type { Sides } from "./estimate.js";
import { type KernelSamples, keyOf, merged, samplesOf, type TraceSamples } from "./samples.js";

/** Its kernels, in the order of their first launches. */
export type Recording = readonly KernelSamples[];

const sideNames = ["before", "after"] as const;

export function recordingsOf(
  files: Sides<readonly string[]>,
  warnings: Note[],
  onProgress?: (fraction: number) => void,
): Sides<Recording[]> {
  const onRead = progressOver(files.flat(), onProgress);
  const traces = files.map((some, side) => {
    const first = side * files[0].length;
    const read = some.map((file, index) => samplesOf(file, (endByte) => onRead(first + index, endByte)));
    return distinct(read, sideNames[side], warnings);
  });
  const rolls = traces.map((some, side) => wholeJobs(rollsOf(some), sideNames[side], warnings));
  const isCompared = commonRanks(rolls[0], rolls[1], warnings);
  const [before, after] = traces.map((some, side) => {
    const ofRanks = [...(rolls[side]?.byRank ?? [])].filter(([rank]) => isCompared(rank)).map(([, of]) => of);
    const jobs = (ofRanks.at(0) ?? []).map((_, job) => ofRanks.map((ofRank) => ofRank[job]));
    const alone = some.filter(({ program }) => program?.rank === undefined).map((trace) => [trace]);
    return [...jobs, ...alone].map(together);
  });
  return [before, after];
}

function together(traces: readonly TraceSamples[]): Recording {
  const all = traces.flatMap(({ kernels }) => kernels);
  return [...grouped(all, keyOf).values()].map(merged);
}

/** A recording that counted twice would seem to show that there is no noise. */
function distinct(traces: readonly TraceSamples[], side: string, warnings: Note[]): TraceSamples[] {
  if (traces.length === 0) throw usage(`there is no trace ${side}`, "give at least one on each side");
  return [...grouped(traces, ({ identity }) => identity).values()].map(([first, ...copies]) => {
    for (const { file } of copies) {
      const what = file === first.file ? "is given twice" : `is the same recording as ${first.file}`;
      warnings.push({ code: "trace-repeated", message: `${file} ${what}, and counts once` });
    }
    extend(warnings, first.warnings);
    return first;
  });
}

/** The first trace of each rank is taken as the first job's, and so on. That needs as many of each. */
function wholeJobs(rolls: readonly Roll<TraceSamples>[], side: string, warnings: Note[]) {
  const help = "give each rank's trace of each job, and only jobs of one size on a side";
  if (rolls.length > 1) throw usage(`${side}, ${mixtureOf(rolls)[0].message}`, help);
  const roll = rolls.at(0);
  if (!roll) return undefined;
  const counts = [...ranksByCount(roll)].map(
    ([count, ranks]) => `${plural(count, "trace")} of ${nameRanks(ranks)}`,
  );
  if (counts.length > 1) throw usage(`the traces ${side} are not of whole jobs: ${counts.join("; ")}`, help);
  for (const note of missingRanksOf(roll)) warnings.push({ ...note, message: `${note.message} ${side}` });
  return roll;
}

/** A rank that one side lacks would pass for a change. Sides with no rank in common are meant to compare ranks. */
function commonRanks(
  before: Roll<TraceSamples> | undefined,
  after: Roll<TraceSamples> | undefined,
  warnings: Note[],
): (rank: number) => boolean {
  if (!before || !after || before.size === undefined || before.size !== after.size) return () => true;
  const isCommon = (rank: number) => before.byRank.has(rank) && after.byRank.has(rank);
  const all = [...before.byRank.keys(), ...after.byRank.keys()].sort((a, b) => a - b);
  if (!all.some(isCommon)) return () => true;
  const lone = all.filter((rank) => !isCommon(rank));
  const message = `the comparison leaves out ${nameRanks(lone)}, which only one side has`;
  if (lone.length > 0) warnings.push({ code: "ranks-missing", message });
  return isCommon;
}
