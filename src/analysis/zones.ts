/** A kernel's zones, summed over its launches. */

import { detailOf, kindOf, RecordKind, Zone } from "../probes/layout.js";
import { kernelNode } from "../probes/tree.js";
import type { Kernel } from "../trace/schema.js";
import { Distribution } from "./distribution.js";
import type { LaunchTimes } from "./launch.js";
import { timed, type Unit, type ZoneReport, type ZoneTreeRow } from "./report.js";

interface Sums {
  count: number;
  total: number;
  self: number;
}

const batchLength = 512;

export class ZoneStatistics {
  private readonly sums: Omit<Sums, "self">[];
  private readonly visits: Distribution[];
  private batches: Float64Array[] | undefined;

  constructor(private readonly kernel: Pick<Kernel, "sites" | "nodes">) {
    this.sums = kernel.nodes.map(() => ({ count: 0, total: 0 }));
    this.visits = kernel.nodes.map(() => new Distribution());
  }

  add({ zoneCounts, zoneTotals, perCycle }: LaunchTimes, records: Uint32Array, zonePeriod: number): void {
    for (const [node, sums] of this.sums.entries()) {
      sums.count += zoneCounts[node];
      sums.total += zoneTotals[node];
    }
    if (records.length > 0) this.addVisits(records, zonePeriod, perCycle);
  }

  /** What is left of `total` beside the zones directly inside `node`. */
  selfTime(node: number, total: number): number {
    const inner = this.childrenOf(node).reduce((sum, child) => sum + this.sums[child].total, 0);
    // Zones on the two sides of a branch can overlap, since the lanes of one wait inside it for the other.
    return Math.max(total - inner, 0);
  }

  report(unit: Unit, step: number, isKnown: boolean): { zones: ZoneReport[]; zoneTree: ZoneTreeRow[] } {
    const { sites, nodes } = this.kernel;
    const describe = (site: number, { count, total, self }: Sums): ZoneReport => ({
      ...sites[site],
      count,
      ...timed("total", unit, isKnown ? total : null),
      ...timed("self", unit, isKnown ? self : null),
      belowResolution: total < count * step,
    });
    const bySite: Sums[] = sites.map(() => ({ count: 0, total: 0, self: 0 }));
    const zoneTree: ZoneTreeRow[] = [];
    const visit = (node: number, outerSites: readonly number[]) => {
      const { site } = nodes[node];
      const sums = { ...this.sums[node], self: this.selfTime(node, this.sums[node].total) };
      bySite[site].count += sums.count;
      bySite[site].self += sums.self;
      // A zone inside one of the same name is already in that one's total.
      if (!outerSites.includes(site)) bySite[site].total += sums.total;
      const visits = timed("visit", unit, this.visits[node].spread());
      zoneTree.push({ ...describe(site, sums), depth: outerSites.length, ...visits });
      for (const child of this.childrenOf(node)) visit(child, [...outerSites, site]);
    };
    for (const node of this.childrenOf(kernelNode)) visit(node, []);
    const ranked = [...bySite.entries()].sort(([, a], [, b]) => b.self - a.self);
    return { zones: ranked.map(([site, sums]) => describe(site, sums)), zoneTree };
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
      const end =
        (extended.size > 0 ? extended.get(visitKey(records, at)) : undefined) ?? records[at + Zone.end];
      const cycles = end - records[at + Zone.begin];
      batches[node][filled[node]++] = (cycles < 0 ? cycles + zonePeriod : cycles) * perCycle;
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

function visitKey(records: Uint32Array, at: number): string {
  return `${records[at + Zone.stream]} ${detailOf(records[at])} ${records[at + Zone.begin]}`;
}

/** The last end of each visit that its lanes left at different times. Most kernels have none. */
function extendedEnds(records: Uint32Array): Map<string, number> {
  const ends = new Map<string, number>();
  for (let at = 0; at < records.length; at += Zone.words) {
    if (kindOf(records[at]) !== RecordKind.zoneExtension) continue;
    const key = visitKey(records, at);
    ends.set(key, Math.max(ends.get(key) ?? 0, records[at + Zone.end]));
  }
  return ends;
}
