/** What a reader must know about one kernel's numbers, in words. */

import type { Device } from "../clocks/clock.js";
import { listSites } from "../probes/sites.js";
import { formatCount, formatNs, formatSize, plural } from "../quantities.js";
import type { Kernel } from "../trace/schema.js";
import type { Finding, ZoneReport } from "./report.js";
import type { Timebase } from "./timebase.js";

/** Counted over a kernel's launches. */
export interface Caveats {
  dropped: number;
  /** The most buffer that one launch could have filled. */
  neededBytes: number;
  partialGroups: number;
  backwards: number;
  overlongStreams: number;
  overlongLaunches: number;
  serialised: number;
  firstSerialised: number[];
  ambiguous: number;
  inferred: number;
  /** Launches with fewer work-groups than their grid, for no known reason. */
  incomplete: number;
  /** Launches that lost work-groups to a full buffer. */
  cutShort: number;
  comparesFirstLaunches: boolean;
}

export function findingsOf(
  kernel: Kernel,
  device: Device,
  timebase: Timebase,
  caveats: Caveats,
  launches: number,
  zones: readonly ZoneReport[],
): Finding[] {
  const { unit, steady, cycle } = timebase;
  const time = (value: number) => (unit === "ns" ? formatNs(value) : `${formatCount(value)} ticks`);
  const some = (count: number) => `${formatCount(count)} of ${plural(launches, "launch", "launches")}`;
  const tiny = zones.filter((zone) => zone.belowResolution);
  const drowned = zones.filter((zone) => zone.mostlyProbe);
  const more = caveats.serialised > caveats.firstSerialised.length ? ", …" : "";
  const candidates: Record<string, string | false> = {
    dropped: caveats.dropped > 0 && describeDrops(kernel, caveats),
    "span-unknown":
      caveats.cutShort > 0 &&
      `${some(caveats.cutShort)} lost their later work-groups, so they have no span or plot; ` +
        "the kernel is ranked by the driver's timestamps, and its other figures cover the earlier work-groups",
    incomplete:
      caveats.incomplete > 0 &&
      `${some(caveats.incomplete)} lack work-groups, though nothing was dropped: conditional rendering skipped them, ` +
        "or the kernel ran on another queue at the same time",
    "clock-backwards":
      caveats.backwards > 0 &&
      `${plural(caveats.backwards, "stream")} ended before they began by the device's clock, and are left out with their work-groups`,
    "launch-wraps":
      caveats.overlongLaunches > 0 &&
      `${some(caveats.overlongLaunches)} outlasted the ${time(timebase.period)} in which the clock wraps; ` +
        "a work-group or a pause longer than that shows too short",
    "zone-wraps":
      caveats.overlongStreams > 0 &&
      zones.length > 0 &&
      `${plural(caveats.overlongStreams, "stream")} outlasted the ${time(timebase.zonePeriod * cycle.perTick)} that a zone can count; ` +
        "zone totals may be too small",
    "launches-ambiguous":
      caveats.ambiguous > 0 &&
      `${some(caveats.ambiguous)} overlapped another of this kernel on a second queue and cannot be told apart; ` +
        "work-group times hold, but launch numbers and launch times may be mixed",
    "launches-inferred":
      caveats.inferred > 0 &&
      `${some(caveats.inferred)} were inferred from their records; KC_LAUNCH() after each makes them exact`,
    serialised:
      caveats.serialised > 0 &&
      `${some(caveats.serialised)} (${caveats.firstSerialised.join(", ")}${more}) had no barrier after the dispatch before; ` +
        "they were serialised for recording, and may overlap it otherwise",
    sampled:
      kernel.everyGroup > 1 &&
      `one work-group in ${formatCount(kernel.everyGroup)} was recorded (--every-group); counts, totals and the plot cover only those`,
    "below-resolution":
      tiny.length > 0 &&
      `visits to ${listSites(tiny)} are shorter than the clock's step of ${time(cycle.stepTicks * cycle.perTick)}; ` +
        "they are below its resolution, not free",
    "mostly-probe":
      drowned.length > 0 &&
      `more than half of the time of ${listSites(drowned)} is that of probes, so even the corrected times are rough; ` +
        "time larger parts, or fewer with --sites",
    "cpu-barriers":
      device.isCpu &&
      zones.some(({ kind }) => kind === "barrier") &&
      "a CPU device runs a work-group's sub-groups one after another, so the time at a barrier is the others' work, " +
        "and no sign of imbalance",
    "first-launch":
      caveats.comparesFirstLaunches &&
      "the slowdown is that of the kernel's first launch, in which a driver may compile it; " +
        "launch it more than once for a figure that can be trusted",
    "no-rate":
      unit === "ticks" && "the clock's rate is unknown, so times are in ticks; try `kclock calibrate`",
    "no-common-timeline":
      !steady &&
      "the device has no clock that sub-groups share: a work-group's time is that of its longest sub-group, " +
        "at the calibrated clock rate",
  };
  const own = Object.entries(candidates).flatMap(([code, message]) => (message ? [{ code, message }] : []));
  return [...own, ...kernel.notes].map((note) => ({
    ...note,
    kind: "caveat",
    lostNs: null,
    share: null,
    advice: null,
    confirmed: true,
    upperBound: false,
    evidence: {},
  }));
}

function describeDrops(
  { bufferBytes, timeline }: Kernel,
  { dropped, neededBytes, partialGroups }: Caveats,
): string {
  const enough = 2 ** Math.ceil(Math.log2(Math.max(neededBytes, 2 * bufferBytes)));
  const less = `record less with --every-group, -k or -c${timeline ? ", or without --timeline" : ""}`;
  const partial =
    partialGroups > 0 ? `, and ${plural(partialGroups, "work-group")} that lost some are left out` : "";
  return (
    `${plural(dropped, "record")} found no room in the ${formatSize(bufferBytes)} buffer${partial}; ` +
    (enough <= 2 ** 30
      ? `try --buffer ${formatSize(enough)}, or ${less}`
      : `raise --buffer (up to 1G), and ${less}`)
  );
}
