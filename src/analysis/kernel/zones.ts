/** A kernel's zones, summed over its launches. */

import type { Device } from "../../clocks/clock.js";
import { kernelNode } from "../../planner/tree.js";
import { hasUntakenProbes } from "../../planner/untaken.js";
import { detailOf, kindOf, RecordKind, Zone } from "../../records/layout.js";
import type { Kernel } from "../../trace/schema.js";
import { Distribution } from "../distribution.js";
import type { LaunchTimes } from "../launch/launch.js";
import { timed, type Unit, type ZoneReport, type ZoneTimes, type ZoneTreeRow } from "../report.js";
import { linesOf } from "./lines.js";
import { probeCyclesOf } from "./probe-cost.js";
import { hasShare, wrappedZonesOf } from "./site-times.js";

interface Sums {
  count: number;
  total: number;
  self: number;
  /** The same two without probes. */
  netTotal: number;
  netSelf: number;
  /** A counter wrapped in this zone, or in one directly inside. */
  lacksTotal: boolean;
  lacksSelf: boolean;
}

/** What the zones are to be reported against. */
export interface Whole {
  readonly unit: Unit;
  /** The lives of all streams, or null if none was recorded. */
  readonly total: number | null;
  readonly perCycle: number;
  readonly stepCycles: number;
}

const batchLength = 512;

export class ZoneStatistics {
  private readonly sums: Pick<Sums, "count" | "total">[] = [];
  private readonly visits: Distribution[] = [];
  private readonly wrapped = new Set<number>();
  private batches: Float64Array[] | undefined;

  constructor(
    private kernel: Kernel,
    private readonly device: Device,
  ) {
    this.grow(kernel);
  }

  grow(kernel: Kernel): void {
    this.kernel = kernel;
    this.batches = undefined;
    while (this.sums.length < kernel.nodes.length) {
      this.sums.push({ count: 0, total: 0 });
      this.visits.push(new Distribution());
    }
  }

  get hasWrapped(): boolean {
    return this.wrapped.size > 0;
  }

  add(times: LaunchTimes, records: Uint32Array, zonePeriod: number): void {
    const { zoneCounts, zoneTotals, perCycle } = times;
    for (const node of wrappedZonesOf(this.kernel, times)) this.wrapped.add(node);
    for (const [node, count] of zoneCounts.entries()) {
      this.sums[node].count += count;
      this.sums[node].total += zoneTotals[node];
    }
    if (records.length > 0) this.addVisits(records, zonePeriod, perCycle);
  }

  /** The kernel's own times, and those of its zones by site, as a tree and by line. */
  report(whole: Whole) {
    const { unit } = whole;
    const { sites, nodes, sources = [] } = this.kernel;
    const { byNode, hasCost } = this.sumsOf(whole);
    // Probes that run uncounted leave only a lower bound on their cost.
    const isCorrected = hasCost && !hasUntakenProbes(this.kernel.notes);
    const isMostlyProbe = ({ lacksSelf, netTotal, total }: Sums) => {
      if (!hasCost || lacksSelf) return null;
      return netTotal < total / 2 || (isCorrected ? false : null);
    };
    const timesOf = ({ total, self, netTotal, netSelf, lacksTotal, lacksSelf }: Sums): ZoneTimes => {
      const known = (time: number, isKnown = true) => (whole.total !== null && isKnown ? time : null);
      return {
        ...timed("total", unit, known(total, !lacksTotal)),
        ...timed("self", unit, known(self, !lacksSelf)),
        ...timed("probe", unit, known(total - netTotal, isCorrected && !lacksSelf)),
        ...timed("correctedTotal", unit, known(netTotal, isCorrected && !lacksSelf)),
        ...timed("correctedSelf", unit, known(netSelf, isCorrected && !lacksSelf)),
      };
    };
    const describe = (site: number, sums: Sums): ZoneReport => ({
      ...sites[site],
      count: sums.count,
      ...timesOf(sums),
      belowResolution:
        sites[site].kind !== "mark" &&
        !sums.lacksTotal &&
        sums.total < sums.count * whole.stepCycles * whole.perCycle,
      mostlyProbe: isMostlyProbe(sums),
    });

    const bySite: Sums[] = sites.map(() => ({
      count: 0,
      total: 0,
      self: 0,
      netTotal: 0,
      netSelf: 0,
      lacksTotal: false,
      lacksSelf: false,
    }));
    const zoneTree: ZoneTreeRow[] = [];
    const visit = (node: number, outerSites: readonly number[]) => {
      const { site } = nodes[node];
      const sums = byNode(node);
      // A zone inside one of the same site is already in that one's total.
      const totals = outerSites.includes(site) ? [] : (["total", "netTotal"] as const);
      for (const field of ["count", "self", "netSelf", ...totals] as const)
        bySite[site][field] += sums[field];
      bySite[site].lacksTotal ||= sums.lacksTotal;
      bySite[site].lacksSelf ||= sums.lacksSelf;
      const visits = timed("visit", unit, sums.lacksTotal ? null : this.visits[node].spread());
      zoneTree.push({
        ...describe(site, sums),
        depth: outerSites.length,
        ...(nodes[node].overlaps && { overlaps: true }),
        ...visits,
      });
      for (const child of this.childrenOf(node)) visit(child, [...outerSites, site]);
    };
    for (const node of this.childrenOf(kernelNode)) visit(node, []);
    const order = [...sites.keys()].sort((a, b) => bySite[b].self - bySite[a].self);
    const zones = order.map((site) => describe(site, bySite[site]));
    const sharing = new Set(zones.filter((_, at) => hasShare(this.kernel, order[at])));
    return { ...timesOf(byNode(kernelNode)), zones, zoneTree, lines: linesOf(zones, sharing, sources, unit) };
  }

  /** A corrected total is a sum of corrected self times, so these add up as the raw ones do. */
  private sumsOf({ total, perCycle }: Whole): { byNode: (node: number) => Sums; hasCost: boolean } {
    const probeCycles = probeCyclesOf(
      this.device,
      this.kernel,
      this.sums.map(({ count }) => count),
    );
    const all: Sums[] = [];
    const byNode = (node: number) => all[node - kernelNode];
    for (let node = this.sums.length - 1; node >= kernelNode; node--) {
      const own = node === kernelNode ? { count: 0, total: total ?? 0 } : this.sums[node];
      const inside = this.childrenOf(node).filter((child) => !this.kernel.nodes[child].overlaps);
      const inner = (field: "total" | "netTotal") =>
        inside.reduce((sum, child) => sum + byNode(child)[field], 0);
      // Zones on the two sides of a branch can overlap, since the lanes of one wait inside it for the other.
      const self = Math.max(own.total - inner("total"), 0);
      const netSelf = Math.max(self - (probeCycles?.get(node) ?? 0) * perCycle, 0);
      all[node - kernelNode] = {
        ...own,
        self,
        netSelf,
        netTotal: Math.min(netSelf + inner("netTotal"), own.total),
        lacksTotal: this.wrapped.has(node),
        lacksSelf: [node, ...inside].some((some) => this.wrapped.has(some)),
      };
    }
    return { byNode, hasCost: probeCycles !== undefined };
  }

  private addVisits(records: Uint32Array, zonePeriod: number, perCycle: number): void {
    const extended = extendedEnds(records);
    // A batch for each node, which goes to its distribution whenever it is full.
    this.batches ??= this.visits.map(() => new Float64Array(batchLength));
    const { batches, visits } = this;
    const filled = new Int32Array(visits.length);
    for (let at = 0; at < records.length; at += Zone.words) {
      const node = detailOf(records[at]);
      if (kindOf(records[at]) !== RecordKind.zone || node >= visits.length) continue;
      batches[node][filled[node]++] = visitCycles(records, at, extended, zonePeriod) * perCycle;
      if (filled[node] < batchLength) continue;
      visits[node].add(batches[node]);
      filled[node] = 0;
    }
    for (const [node, batch] of batches.entries()) visits[node].add(batch.subarray(0, filled[node]));
  }

  private childrenOf(node: number): number[] {
    return this.kernel.nodes.flatMap(({ parent }, index) => (parent === node ? [index] : []));
  }
}

/** The length of the visit whose record is at `at`. */
export function visitCycles(
  records: Uint32Array,
  at: number,
  extended: Map<string, number>,
  zonePeriod: number,
) {
  const extension = extended.size > 0 ? extended.get(visitKey(records, at)) : undefined;
  const end = Math.max(extension ?? 0, records[at + Zone.end]);
  const cycles = end - records[at + Zone.begin];
  return cycles < 0 ? cycles + zonePeriod : cycles;
}

function visitKey(records: Uint32Array, at: number): string {
  return `${records[at + Zone.stream]} ${detailOf(records[at])} ${records[at + Zone.begin]}`;
}

/** The last end of each visit that its lanes left at different times. Most kernels have none. */
export function extendedEnds(records: Uint32Array): Map<string, number> {
  const ends = new Map<string, number>();
  for (let at = 0; at < records.length; at += Zone.words) {
    if (kindOf(records[at]) !== RecordKind.zoneExtension) continue;
    const key = visitKey(records, at);
    ends.set(key, Math.max(ends.get(key) ?? 0, records[at + Zone.end]));
  }
  return ends;
}
