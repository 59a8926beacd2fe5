/** From the totals of a kernel's nodes to the times of its sites. */

import type { Site } from "../../planner/sites.js";
import type { Kernel } from "../../trace/schema.js";
import type { LaunchTimes } from "../launch/launch.js";

/** A barrier, or a zone whose author says so: `wait for tile`, `producerStall`. */
export function isWait({ kind, name }: Site): boolean {
  if (kind !== "zone") return kind === "barrier";
  const words = name.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").split(/\P{L}+/u);
  return words.some((word) => /^(a?wait(s|ing)?|stall(s|ed)?|m?barrier)$/i.test(word));
}

/** The nodes whose time in a launch is unknown. A mark has none to lose. */
export function wrappedZonesOf({ sites, nodes }: Kernel, { wrappedNodes }: LaunchTimes): Set<number> {
  return new Set([...wrappedNodes].filter((node) => sites[nodes[node].site].kind !== "mark"));
}

/** Whether a site's self time is a part of its streams' lives. That of a mark or an overlapping zone is not. */
export function hasShare({ sites, nodes }: Kernel, site: number): boolean {
  return sites[site].kind !== "mark" && !nodes.some((node) => node.site === site && node.overlaps);
}

/** By site. A zone that overlaps the others has no part in the stream's time, and so none here. */
export function selfTimesOf({ sites, nodes }: Kernel, totals: Float64Array): Float64Array {
  const byNode = totals.slice();
  for (const [node, { parent, overlaps }] of nodes.entries()) {
    if (parent >= 0 && !overlaps) byNode[parent] -= totals[node];
  }
  const bySite = new Float64Array(sites.length);
  for (const [node, { site, overlaps }] of nodes.entries()) {
    if (!overlaps) bySite[site] += Math.max(byNode[node], 0);
  }
  return bySite;
}

/** By site. A zone inside one of the same site is already in that one's total. */
export function totalTimesOf({ sites, nodes }: Kernel, totals: Float64Array): Float64Array {
  const bySite = new Float64Array(sites.length);
  for (const [node, { site, parent }] of nodes.entries()) {
    let outer = parent;
    while (outer >= 0 && nodes[outer].site !== site) outer = nodes[outer].parent;
    if (outer < 0) bySite[site] += totals[node];
  }
  return bySite;
}
