/** How much of each zone's time is its probes', by the device's calibration. */

import type { Device } from "../../clocks/clock.js";
import { kernelNode } from "../../planner/tree.js";
import type { Kernel } from "../../trace/schema.js";

/**
 * The probes' cycles in the self time of each node, and of `kernelNode`: a part of each visit falls inside its zone,
 * and the rest into the one around it. Undefined unless the cost was measured for such probes, and on their clock.
 */
export function probeCyclesOf(
  { probeCost }: Device,
  { sites, nodes, clocks, timeline, traits }: Kernel,
  visits: readonly number[],
): Map<number, number> | undefined {
  if (!traits.hasProbeCost || probeCost?.scope !== clocks.cycle) return undefined;
  const costs = timeline ? probeCost.timeline : probeCost.summary;
  // A mark is one reading and a record in a timeline, and otherwise only an addition.
  const { insideTicks: readTicks, wholeTicks: summaryTicks } = probeCost.summary.together;
  const recordTicks = Math.max(costs.together.wholeTicks - summaryTicks, 0);
  const mark = { insideTicks: 0, wholeTicks: timeline ? readTicks + recordTicks : 0 };
  const cycles = new Map([[kernelNode, 0]]);
  for (const [node, { site, parent, endsApart }] of nodes.entries()) {
    const { insideTicks, wholeTicks } =
      sites[site].kind === "mark" ? mark : endsApart ? costs.apart : costs.together;
    cycles.set(node, visits[node] * insideTicks);
    cycles.set(parent, (cycles.get(parent) ?? 0) + visits[node] * (wholeTicks - insideTicks));
  }
  return cycles;
}
