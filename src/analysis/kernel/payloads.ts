/** A kernel's zones by their payloads, which name a tile, say, or a turn of a loop. */

import { detailOf, kindOf, Payload, payloadTag, RecordKind, Zone } from "../../records/layout.js";
import type { Kernel } from "../../trace/schema.js";
import { caveat } from "../findings/finding.js";
import type { LaunchTimes } from "../launch/launch.js";
import { type Finding, type PayloadReport, timed, type Unit } from "../report.js";
import { wrappedZonesOf } from "./site-times.js";
import { extendedEnds, visitCycles } from "./zones.js";

/** For each site. A payload may be different in every visit. */
const mostPayloads = 4096;

export class PayloadStatistics {
  private readonly bySite: Map<number | null, { count: number; total: number; max: number }>[] = [];
  /** Sites whose visits may have outlasted their counter. */
  private readonly wrapped = new Set<number>();

  constructor(private kernel: Kernel) {
    this.grow(kernel);
  }

  grow(kernel: Kernel): void {
    this.kernel = kernel;
    while (this.bySite.length < kernel.sites.length) this.bySite.push(new Map());
  }

  add(times: LaunchTimes, records: Uint32Array, zonePeriod: number): void {
    const { nodes } = this.kernel;
    for (const node of wrappedZonesOf(this.kernel, times)) this.wrapped.add(nodes[node].site);
    const extended = extendedEnds(records);
    for (let at = 0, next = Zone.words; next < records.length; at = next, next += Zone.words) {
      const node = detailOf(records[at]);
      // The high half of a tag is the capture's own.
      const hasPayload = (records[next + Payload.tag] & 0xffff) === payloadTag;
      if (!hasPayload || kindOf(records[at]) !== RecordKind.zone || node >= nodes.length) continue;
      const table = this.bySite[nodes[node].site];
      const payload = records[next + Payload.value];
      const key = table.size < mostPayloads || table.has(payload) ? payload : null;
      const sums = table.get(key) ?? { count: 0, total: 0, max: 0 };
      const time = visitCycles(records, at, extended, zonePeriod) * times.perCycle;
      if (sums.count++ === 0) table.set(key, sums);
      sums.total += time;
      sums.max = Math.max(sums.max, time);
    }
  }

  /** By site, and within each the largest total first. */
  report(unit: Unit): PayloadReport[] {
    return this.bySite.flatMap((table, site) =>
      [...table]
        .sort(([, a], [, b]) => b.total - a.total)
        .map(([payload, { count, total, max }]) => ({
          ...this.kernel.sites[site],
          payload,
          count,
          ...timed("total", unit, this.wrapped.has(site) ? null : total),
          ...timed("max", unit, this.wrapped.has(site) ? null : max),
        })),
    );
  }

  caveats(): Finding[] {
    if (this.bySite.some((table) => table.size > 0)) return [];
    const [message, advice] = whyNoPayloads(this.kernel);
    return [caveat({ code: "no-payloads", message, advice })];
  }
}

function whyNoPayloads({ timeline }: Kernel): [message: string, advice: string] {
  return timeline
    ? [
        "no visit to a zone had a payload",
        "give a zone one with KC_BEGIN_WITH, such as the number of its tile",
      ]
    : ["payloads belong to single visits, which this trace does not keep", "record again with --timeline"];
}
