/** A kernel's time by the number of the sub-group, and by role. */

import { formatRanges } from "../../base/quantities.js";
import type { Device } from "../../clocks/clock.js";
import type { Counter } from "../../clocks/counter.js";
import { Stream, streamWords } from "../../records/layout.js";
import type { Kernel } from "../../trace/schema.js";
import type { LaunchTimes } from "../launch/launch.js";
import { greatest, sum } from "../numbers.js";
import { type Activity, type RoleReport, type SubGroupReport, timed, type Unit } from "../report.js";
import { hasShare, isWait, selfTimesOf, totalTimesOf } from "./site-times.js";

/** What some sub-groups did, in all work-groups. The arrays are by site. */
export interface Team {
  readonly subGroups: number[];
  readonly streams: number;
  readonly life: number;
  readonly counts: Float64Array;
  readonly totals: Float64Array;
  readonly selves: Float64Array;
  readonly waiting: number;
}

/** A row has the streams, their lives, and then a count and a total for each node, as a record has. */
const [streamsAt, lifeAt, countersAt] = [0, 1, 2];

/** If sub-groups are alike for this long and never wait, nothing more will be learnt about them. */
const launchesSearched = 16;

export class SubGroupStatistics {
  private readonly rows: number[][] = [];
  private launches = 0;
  private isWanted: boolean;

  constructor(
    private kernel: Kernel,
    private readonly device: Device,
    private readonly isAskedFor: boolean,
  ) {
    this.isWanted = isAskedFor || kernel.nodes.length > 0;
  }

  grow(kernel: Kernel): void {
    this.kernel = kernel;
    this.isWanted = true;
  }

  add(records: Uint32Array, times: LaunchTimes, counter: Counter): void {
    if (!this.isWanted || times.backwards > 0) return;
    const cycles = cyclesBySubGroup(records, times, counter);
    // The scan has followed the core clock from stream to stream. Its totals are only shared out here.
    const totals = [
      times.streams,
      times.total,
      ...[...times.zoneCounts].flatMap((count, node) => [count, times.zoneTotals[node]]),
    ];
    const present = cycles.filter(Boolean);
    const wholes = totals.map((_, column) => sum(present, (row) => row[column]));
    cycles.forEach((row, subGroup) => {
      this.rows[subGroup] ??= [];
      const sums = this.rows[subGroup];
      for (const [column, whole] of wholes.entries()) {
        if (whole > 0) sums[column] = (sums[column] ?? 0) + row[column] * (totals[column] / whole);
      }
    });
    if (++this.launches % launchesSearched === 0 && !this.isAskedFor) {
      this.isWanted = this.roles().length > 1 || (this.hasWaits && this.members().length > 1);
    }
  }

  /** A device that runs sub-groups in turn spends the time of a wait on the others' work. */
  get hasWaits(): boolean {
    return !this.device.isCpu && this.kernel.sites.some(isWait);
  }

  /** One team for each sub-group. */
  members(): Team[] {
    return this.rows.flatMap((_, subGroup) => this.teamOf([subGroup]));
  }

  roles(): Team[] {
    const bySites = new Map<string, number[]>();
    for (const { subGroups, counts } of this.members()) {
      const visited = counts.map(Math.sign).join("");
      bySites.set(visited, [...(bySites.get(visited) ?? []), ...subGroups]);
    }
    return [...bySites.values()].map((subGroups) => this.teamOf(subGroups));
  }

  /** The longest of the sites that only this role visits, and best one in which it works. */
  nameOf(role: Team, roles: readonly Team[]): string | undefined {
    const { sites } = this.kernel;
    const own = [...sites.keys()].filter((site) =>
      roles.every((other) => other.counts[site] > 0 === (other === role)),
    );
    const working = own.filter((site) => !isWait(sites[site]));
    const chief = greatest(working.length > 0 ? working : own, (site) => role.totals[site]);
    return chief === undefined ? undefined : sites[chief].name;
  }

  /** Without `hasZoneTimes`, only lives and counts are known. */
  report(unit: Unit, hasZoneTimes: boolean): { roles: RoleReport[]; subGroups?: SubGroupReport[] } {
    const roles = this.roles();
    return {
      roles: (roles.length > 1 ? roles : []).map((role) => ({
        name: this.nameOf(role, roles) ?? listSubGroups(role.subGroups),
        subGroups: role.subGroups,
        ...this.activityOf(role, unit, hasZoneTimes),
      })),
      ...(this.isAskedFor && {
        subGroups: this.members().map((member) => ({
          subGroup: member.subGroups[0],
          ...this.activityOf(member, unit, hasZoneTimes),
        })),
      }),
    };
  }

  private teamOf(subGroups: number[]): Team {
    const { kernel } = this;
    const column = (at: number) => sum(subGroups, (subGroup) => this.rows[subGroup][at] ?? 0);
    const counts = new Float64Array(kernel.sites.length);
    for (const [node, { site }] of kernel.nodes.entries()) counts[site] += column(countersAt + 2 * node);
    const byNode = Float64Array.from(kernel.nodes.keys(), (node) => column(countersAt + 2 * node + 1));
    const selves = selfTimesOf(kernel, byNode);
    const waiting = sum(kernel.sites.entries(), ([index, site]) => (isWait(site) ? selves[index] : 0));
    const totals = totalTimesOf(kernel, byNode);
    return { subGroups, streams: column(streamsAt), life: column(lifeAt), counts, totals, selves, waiting };
  }

  private activityOf(
    { streams, life, counts, totals, selves, waiting }: Team,
    unit: Unit,
    hasZoneTimes: boolean,
  ): Activity {
    const known = (time: number, isKnown = true) => (hasZoneTimes && isKnown ? time : null);
    const { sites } = this.kernel;
    const zones = [...sites.keys()]
      .filter((site) => counts[site] > 0)
      .sort((a, b) => selves[b] - selves[a])
      .map((site) => ({
        ...sites[site],
        count: counts[site],
        ...timed("total", unit, known(totals[site], sites[site].kind !== "mark")),
        ...timed("self", unit, known(selves[site], hasShare(this.kernel, site))),
      }));
    return {
      streams,
      ...timed("total", unit, life),
      ...timed("busy", unit, known(Math.max(life - waiting, 0), sites.some(isWait))),
      ...timed("waiting", unit, known(waiting, this.hasWaits)),
      zones,
    };
  }
}

export function listSubGroups(subGroups: readonly number[]): string {
  return `${subGroups.length > 1 ? "sub-groups" : "sub-group"} ${formatRanges(subGroups)}`;
}

/** A sparse array of rows, with times in cycles. */
function cyclesBySubGroup(
  records: Uint32Array,
  { zoneCounts, moreVisits }: LaunchTimes,
  { lowMask, highMask }: Counter,
): Float64Array[] {
  const nodeCount = zoneCounts.length;
  const rows: Float64Array[] = [];
  const words = new Int32Array(records.buffer, records.byteOffset, records.length);
  for (let at = 0, stride = streamWords(nodeCount); at < words.length; at += stride) {
    const subGroup = words[at + Stream.subGroup] & 0xffff;
    rows[subGroup] ??= new Float64Array(countersAt + 2 * nodeCount);
    const row = rows[subGroup];
    const cycles = at + Stream.cycles;
    row[streamsAt]++;
    row[lifeAt] += ((words[cycles] & lowMask) >>> 0) + ((words[cycles + 1] & highMask) >>> 0) * 2 ** 32;
    for (let word = 0; word < 2 * nodeCount; word++)
      row[countersAt + word] += words[at + Stream.counters + word] >>> 0;
  }
  for (const [at, visits] of moreVisits) {
    const word = at % streamWords(nodeCount);
    rows[words[at - word + Stream.subGroup] & 0xffff][countersAt + word - Stream.counters] += visits;
  }
  return rows;
}
