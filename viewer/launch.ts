/** One launch, unpacked, with what the views derive from it. */

import type { LaunchColumns, PageKernel, PageLaunch } from "../src/present/page/data.js";
import { firstAbove, largestOf } from "../src/present/page/numbers.js";
import { Occupancy } from "../src/present/page/occupancy.js";
import { HeatScale, stepOf } from "./heat-scale.js";

export type GroupId = readonly [x: number, y: number, z: number];

export class Launch {
  readonly groupCount: number;
  /** The end of the time axis. */
  readonly extent: number;
  readonly heat: HeatScale;
  /** The step of heat of each work-group. */
  readonly heats: Float64Array;
  readonly hasUnits: boolean;
  /** Absent without a shared clock. */
  readonly flight: Occupancy | undefined;

  constructor(
    readonly kernel: PageKernel,
    readonly facts: PageLaunch,
    readonly columns: LaunchColumns,
  ) {
    const { groups, flight } = columns;
    this.groupCount = groups.time.length;
    this.extent = largestOf(groups.end, facts.span ?? 0) || 1;
    this.heat = new HeatScale(groups.time);
    this.heats = groups.time.map((time) => stepOf(this.heat.heatOf(time)));
    this.hasUnits = kernel.hasSharedClock && groups.unit.some((unit) => unit >= 0);
    if (flight.mean.length > 0) this.flight = Occupancy.ofMeans(flight.mean, facts.span ?? this.extent);
    else if (kernel.hasSharedClock) this.flight = Occupancy.ofIntervals(groups.start, groups.end);
  }

  idOf(group: number): GroupId {
    const { x, y, z } = this.columns.groups;
    return [x[group], y[group], z[group]];
  }

  /** Those of the work-groups that this launch has, in the order given. */
  groupsWith(ids: readonly GroupId[]): number[] {
    const xs = new Set(ids.map(([x]) => x));
    const found = new Map<string, number>();
    this.columns.groups.x.forEach((x, group) => {
      if (xs.has(x)) found.set(String(this.idOf(group)), group);
    });
    return ids.flatMap((id) => found.get(String(id)) ?? []);
  }

  streamsOf(group: number): [from: number, to: number] {
    const owners = this.columns.streams.group;
    return [firstAbove(owners, group - 1), firstAbove(owners, group)];
  }

  /** Over a work-group's streams. Undefined if the page has no room for it. */
  totalOf(group: number, node: number): { count: number; time: number } | undefined {
    const { count, time } = this.columns.totals;
    const row = node * this.groupCount + group;
    return row < time.length ? { count: count[row], time: time[row] } : undefined;
  }

  /** Each work-group's time in a site, over its streams. */
  timesIn(site: number): Float64Array | undefined {
    const { groupCount, kernel, columns } = this;
    if (columns.totals.time.length === 0) return undefined;
    const isWithin = (node: number): boolean =>
      node >= 0 && (kernel.nodes[node].site === site || isWithin(kernel.nodes[node].parent));
    const times = new Float64Array(groupCount);
    for (const [node, { site: own, parent }] of kernel.nodes.entries()) {
      // A zone inside one of the same site is already in that one's total.
      if (own !== site || isWithin(parent)) continue;
      columns.totals.time.subarray(node * groupCount, (node + 1) * groupCount).forEach((time, group) => {
        times[group] += time;
      });
    }
    return times;
  }
}
