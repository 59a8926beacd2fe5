/**
 * Which work-groups are slow, as against unlucky. An interruption can make any of them the slowest of a launch,
 * and strikes another in the next. So only those count that are slow in every launch.
 */

import { Stream, streamWords } from "../../records/layout.js";
import type { Kernel } from "../../trace/schema.js";
import { isWait, selfTimesOf } from "../kernel/site-times.js";
import type { GroupTable } from "../launch/groups.js";
import { inBlocks } from "../launch/hot-loops.js";
import { greatest, sum, totalOf } from "../numbers.js";
import type { Schedule } from "./samples.js";

/** A work-group is slow from this multiple of the mean on. */
const slowRatio = 1.1;

/** Times are in ticks. */
export interface Unevenness {
  /** Each work-group's median over the launches. */
  readonly usual: Float64Array;
  readonly mean: number;
  readonly slowRows: number[];
  /** By how much work-groups exceed the mean, in sum: the slow ones, and all. */
  readonly slowExcess: number;
  readonly excess: number;
}

export function unevennessOf(launches: readonly Schedule[]): Unevenness {
  const usual = usualTimes(launches);
  const mean = totalOf(usual) / usual.length;
  // Noise raises a launch's own mean, and a launch with less to do lowers it.
  const limits = launches.map(
    ({ starts, ends }) => slowRatio * Math.min((totalOf(ends) - totalOf(starts)) / usual.length, mean),
  );
  const slowRows: number[] = [];
  let excess = 0;
  for (let row = 0; row < usual.length; row++) {
    if (usual[row] <= mean) continue;
    excess += usual[row] - mean;
    let at = 0;
    while (at < limits.length && launches[at].ends[row] - launches[at].starts[row] >= limits[at]) at++;
    if (at === limits.length) slowRows.push(row);
  }
  return { usual, mean, slowRows, slowExcess: sum(slowRows, (row) => usual[row] - mean), excess };
}

/** Each work-group's least time. Time slices recur, and can strike one work-group in most launches. */
export function leastTimes(launches: readonly Schedule[]): Float64Array {
  const least = new Float64Array(launches[0].starts.length).fill(Infinity);
  for (const { starts, ends } of launches) {
    for (let row = 0; row < least.length; row++) least[row] = Math.min(least[row], ends[row] - starts[row]);
  }
  return least;
}

function usualTimes(launches: readonly Schedule[]): Float64Array {
  const usual = new Float64Array(launches[0].starts.length);
  const sorted = new Float64Array(launches.length);
  inBlocks(usual.length, (from, to) => {
    for (let row = from; row < to; row++) {
      for (let count = 0; count < sorted.length; count++) {
        const time = launches[count].ends[row] - launches[count].starts[row];
        let at = count;
        for (; at > 0 && sorted[at - 1] > time; at--) sorted[at] = sorted[at - 1];
        sorted[at] = time;
      }
      usual[row] = sorted[(sorted.length - 1) >> 1];
    }
  });
  return usual;
}

/** The site that has most of the time by which one launch's slow work-groups exceed the others. */
export function slowSiteOf(kernel: Kernel, records: Uint32Array, groups: GroupTable): number | undefined {
  const { nodes, sites } = kernel;
  if (nodes.length === 0) return undefined;
  const cycles = groups.longestCycles.subarray(0, groups.length);
  const present = cycles.filter((_, row) => groups.streams[row] > 0);
  const limit = (slowRatio * totalOf(present)) / present.length;
  const [slow, others] = [1, 2].map(() => ({ streams: 0, life: 0, totals: new Float64Array(nodes.length) }));
  for (let at = 0, stride = streamWords(nodes.length); at < records.length; at += stride) {
    const id = at + Stream.group;
    const row = groups.rowOf(records[id] | 0, records[id + 1] | 0, records[id + 2] | 0);
    const side = cycles[row] >= limit ? slow : others;
    side.streams++;
    side.life += cycles[row];
    for (let node = 0; node < nodes.length; node++)
      side.totals[node] += records[at + Stream.counters + 2 * node + 1];
  }
  if (slow.streams === 0 || others.streams === 0) return undefined;

  const [slowSelf, otherSelf] = [slow, others].map(({ totals }) => selfTimesOf(kernel, totals));
  const extraOf = (site: number) => slowSelf[site] / slow.streams - otherSelf[site] / others.streams;
  // Longer waits follow from longer work elsewhere.
  const working = [...sites.keys()].filter((site) => !isWait(sites[site]));
  const waits = sum(sites.keys(), (site) => (isWait(sites[site]) ? extraOf(site) : 0));
  const extra = slow.life / slow.streams - others.life / others.streams - waits;
  const chief = greatest(working, extraOf);
  return chief !== undefined && extraOf(chief) > Math.max(extra / 2, 0) ? chief : undefined;
}
