/**
 * Decides what a page keeps of a launch that is too large. Work-groups come first, since every view rests on them,
 * then their totals, and then what is inside them. A work-group has all of its zones or none, so that a gap between
 * zones is always a true one. The exception is a single work-group that is too large by itself.
 */

import type { Timeline } from "../../analysis/timeline/timeline.js";
import { formatCount, plural } from "../../base/quantities.js";
import { spreadOrder } from "./choose.js";

export const Keep = { nothing: 0, group: 1, inside: 2 } as const;

export interface Kept {
  /** A `Keep` for each work-group. */
  readonly groups: Uint8Array;
  readonly groupCount: number;
  readonly hasTotals: boolean;
  /** Zones no longer than this are left out. */
  readonly shortest: number;
  /** What was done, for the reader. */
  readonly sentences: string[];
}

/** More of them would bend the histogram of a sample. */
const slowestAtMost = 1000;

/** All the work-groups: the cited ones, then the slowest and an even spread in turns, then the spread alone. */
function byPriority({ groups }: Timeline, cited: readonly number[]): Int32Array {
  const { length, duration } = groups;
  const all = new Int32Array(length).map((_, group) => group);
  const bound = duration.slice(0, length).sort()[Math.max(length - slowestAtMost, 0)];
  const slowest = all.filter((group) => duration[group] >= bound).sort((a, b) => duration[b] - duration[a]);
  const order = new Int32Array(length);
  const isListed = new Uint8Array(length);
  let count = 0;
  const list = (group: number) => {
    if (isListed[group] === 0) order[count++] = group;
    isListed[group] = 1;
  };
  cited.forEach(list);
  const spread = spreadOrder(length);
  for (let rank = 0; rank < length; rank++) {
    if (rank < slowestAtMost) list(slowest[rank]);
    list(spread(rank));
  }
  return order;
}

/** `cited` are the work-groups that findings are about, the chief ones first. They may take half of the room. */
export function thin(timeline: Timeline, nodeCount: number, rows: number, cited: readonly number[]): Kept {
  const { groups, streams, zones } = timeline;
  const keep = new Uint8Array(groups.length);
  if (groups.length * (1 + nodeCount) + streams.length + zones.length <= rows)
    return {
      groups: keep.fill(Keep.inside),
      groupCount: groups.length,
      hasTotals: true,
      shortest: -1,
      sentences: [],
    };

  const mostGroups = Math.ceil(0.75 * rows);
  const order = byPriority(timeline, cited.slice(0, mostGroups / 2)).subarray(0, mostGroups);
  const hasTotals = order.length * nodeCount <= (rows - order.length) / 2;
  let free = rows - order.length * (hasTotals ? 1 + nodeCount : 1);
  let [filled, shortest] = [0, -1];
  for (const group of order) keep[group] = Keep.group;
  for (const group of order) {
    const [from, to] = [groups.firstStream[group], groups.firstStream[group + 1]];
    const [firstZone, endZone] = [streams.firstZone[from], streams.firstZone[to]];
    free -= to - from + endZone - firstZone;
    if (free < 0 && (filled > 0 || -free >= endZone - firstZone)) break;
    keep[group] = Keep.inside;
    filled++;
    if (free >= 0) continue;
    shortest = zones.end
      .slice(firstZone, endZone)
      .map((end, at) => end - zones.start[firstZone + at])
      .sort()[-free - 1];
    break;
  }

  const inside = zones.length > 0 ? "Sub-groups and zones" : "Sub-groups";
  const how = "those that findings name, the slowest, and an even spread of the rest";
  const sentences = [
    order.length < groups.length &&
      `${formatCount(order.length)} of ${plural(groups.length, "work-group")} are drawn: ${how}. The curve of those in flight counts all.`,
    filled < order.length &&
      `${inside} are drawn for ${formatCount(filled)} of ${plural(groups.length, "work-group")}${filled > 1 ? `: ${how}` : ""}.`,
    shortest >= 0 && "One work-group alone has too many zones, so only its longest are drawn.",
    !hasTotals && "The zone totals of single work-groups are left out.",
  ].filter((sentence) => sentence !== false);
  return { groups: keep, groupCount: order.length, hasTotals, shortest, sentences };
}
