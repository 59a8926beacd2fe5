/**
 * Whether the readings of a launch can be trusted, if it outlasted the period in which its clock wraps.
 *
 * A stream that lives longer than a period looks shorter by whole periods, and nothing in its record shows that.
 * But it has kept a thread of a CPU device busy for a whole period in which it does not appear. So the readings
 * hold if no period went by without all the device's threads accounted for.
 */

import type { Launch } from "../../trace/schema.js";
import type { GroupTable } from "./groups.js";
import type { Scan } from "./scan.js";
import type { Timebase } from "./timebase.js";

const partsPerPeriod = 16;
/** A launch of so many periods is not worth the memory. */
const mostPeriods = 1 << 12;

export function mayHideWraps(
  timebase: Timebase,
  launch: Launch,
  { first, last }: Scan,
  groups: GroupTable,
): boolean {
  const { steady, leading, unit, threads } = timebase;
  const { period } = leading.counter;
  const span = steady && first <= last ? last - first : 0;
  const stamped = unit === "ns" ? (timebase.dispatchNs(launch) ?? 0) / leading.perTick : 0;
  if (launch.streams === 0 || Math.max(span, stamped) < period) return false;
  if (threads === undefined || span === 0 || span > mostPeriods * period) return true;
  // One short stream would make its work-group cover the time in which a long one hides.
  if (longestGroup(groups) >= period) return true;

  const parts = Math.ceil((partsPerPeriod * span) / period);
  const thinParts = longestRun(
    groups.concurrency(first, last, parts),
    (running) => running <= threads - 1 + 1e-6,
  );
  // A hidden stream may reach into the part on either side, and into the time that has no records.
  return (thinParts + 2) * (span / parts) + Math.max(stamped - span, 0) >= period;
}

function longestGroup({ length, streams, startTicks, endTicks }: GroupTable): number {
  let longest = 0;
  for (let row = 0; row < length; row++)
    if (streams[row] > 0) longest = Math.max(longest, endTicks[row] - startTicks[row]);
  return longest;
}

function longestRun(values: readonly number[], test: (value: number) => boolean): number {
  let [run, longest] = [0, 0];
  for (const value of values) {
    run = test(value) ? run + 1 : 0;
    longest = Math.max(longest, run);
  }
  return longest;
}
