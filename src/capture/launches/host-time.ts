/**
 * Between which readings of the host's `CLOCK_MONOTONIC` a launch ran.
 *
 * It began after kclock had let it, and had ended when kclock heard of it. That holds on every device. A driver
 * for the CPU also stamps its launches with one of the host's own clocks, and those stamps are far closer.
 */

import { createRequire } from "node:module";
import type { Device } from "../../clocks/clock.js";
import type { Launch } from "../../trace/schema.js";

type Interval = readonly [from: bigint, to: bigint];

/** Node reads `CLOCK_MONOTONIC` for this. */
export const hostNow = (): bigint => process.hrtime.bigint();

/** `CLOCK_REALTIME`, `CLOCK_MONOTONIC_RAW` and `CLOCK_BOOTTIME`, as `<linux/time.h>` numbers them. */
const otherClocks = [0, 4, 7];

/** NTP slews the host's clocks against the raw one by at most 500 parts in a million (adjtimex(2)). */
const slewDivisor = 2000n;

let clockGettime: ((clock: number, time: BigInt64Array) => unknown) | undefined;

/** Only now, since a recording on a GPU has no other use for koffi. */
function loadClockGettime() {
  const koffi: typeof import("koffi") = createRequire(import.meta.url)("koffi");
  return koffi.load(null).func("int clock_gettime(int, void *)");
}

function read(clock: number): bigint {
  const time = new BigInt64Array(2);
  clockGettime?.(clock, time);
  return time[0] * 1_000_000_000n + time[1];
}

/** What two stamps of `clock` were on the monotonic one, at the widest. */
function translate([start, end]: Interval, clock: number): Interval {
  const [before, reading, after] = [hostNow(), read(clock), hostNow()];
  const slew = (reading - start) / slewDivisor;
  return [start - reading + before - slew, end - reading + after + slew];
}

export function hostInterval(
  { isCpu, anchorTickNs }: Device,
  anchors: Launch["anchors"],
  known: Interval,
): Interval {
  if (!isCpu || anchorTickNs !== 1 || anchors?.bits !== 64) return known;
  clockGettime ??= loadClockGettime();
  const stamps: Interval = [BigInt(anchors.start), BigInt(anchors.end)];
  // No API says which clock it uses, so the interval covers every one that it could be.
  const possible = [stamps, ...otherClocks.map((clock) => translate(stamps, clock))].filter(
    ([from, to]) => known[0] <= from && from <= to && to <= known[1],
  );
  if (possible.length === 0) return known;
  const edges = possible.flat().sort((a, b) => Number(a - b));
  return [edges[0], edges[edges.length - 1]];
}
