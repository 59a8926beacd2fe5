/** When a number is not the kernel's own: the probes changed it, or the clock cannot see it. */

import { formatPercent } from "../../base/quantities.js";
import type { Device } from "../../clocks/clock.js";
import { listSites } from "../../planner/sites.js";
import type { Kernel } from "../../trace/schema.js";
import type { Distribution } from "../distribution.js";
import { isWait } from "../kernel/site-times.js";
import type { Timebase } from "../launch/timebase.js";
import { type Finding, timeOf, type ZoneReport, type ZoneTimes } from "../report.js";
import { caveat, confirmingLaunches, formatIn, siteOf } from "./finding.js";

/** Probes that change a launch's time by this factor, either way, have made another kernel of it. */
const perturbingRatio = 1.25;

/** A zone is empty if it lasts less than this multiple of a zone with nothing in it. */
const emptyRatio = 1.5;

export interface Measured {
  readonly kernel: Kernel;
  readonly device: Device;
  readonly timebase: Timebase;
  readonly times: ZoneTimes & { readonly zones: readonly ZoneReport[] };
  readonly slowdowns: Distribution;
  /** The median span, if it is known. */
  readonly span: number | undefined;
}

export function doubtsAbout(measured: Measured): Finding[] {
  const { zones } = measured.times;
  const { unit, cycle } = measured.timebase;
  const about = (code: string, some: ZoneReport[], say: (names: string) => string, advice: string) =>
    some.length > 0
      ? [caveat({ code, message: say(listSites(some)), advice, evidence: { sites: some.map(siteOf) } })]
      : [];
  const step = formatIn(unit, cycle.stepTicks * cycle.perTick);
  return [
    ...perturbation(measured),
    ...about(
      "below-resolution",
      zones.filter((zone) => zone.belowResolution),
      (names) =>
        `visits to ${names} are shorter than the clock's step of ${step}; they are below its resolution, not free`,
      "put the zone around a loop of such visits",
    ),
    ...about(
      "empty-zone",
      zones.filter((zone) => isEmpty(zone, measured)),
      (names) =>
        `visits to ${names} take no longer than a zone with nothing in it, so the compiler may have moved the work out`,
      "load the zone's input and store its result inside it, or pass the result to KC_KEEP",
    ),
    ...about(
      "mostly-probe",
      zones.filter((zone) => zone.mostlyProbe),
      (names) =>
        `more than half of the time of ${names} is that of probes, so even the corrected times are rough`,
      timeLess(measured.kernel),
    ),
  ];
}

function timeLess({ given }: Kernel): string {
  const narrow = given?.includes("--sites")
    ? "narrow the pattern of --sites"
    : "narrow --probes with --sites";
  return `time larger parts, or fewer: remove zones, or ${narrow}`;
}

function isEmpty(zone: ZoneReport, { kernel, device }: Measured): boolean {
  const total = timeOf(zone, "total");
  // A wait that nobody needs is as it should be.
  if (zone.kind !== "zone" || isWait(zone) || zone.belowResolution || !total) return false;
  const probes = timeOf(zone, "probe");
  // With zones inside, the probes' time is theirs too.
  if (timeOf(zone, "self") !== total) return false;
  // Where the probes were not calibrated, a zone holds at least one read of the clock.
  const readNs = device.clocks.find(({ scope }) => scope === kernel.clocks.cycle)?.readNs ?? 0;
  return total < emptyRatio * (probes ?? (zone.totalNs === null ? 0 : readNs * zone.count));
}

function perturbation({ kernel, slowdowns, span, timebase, times }: Measured): Finding[] {
  const advice = timeLess(kernel);
  const slowdown = slowdowns.spread()?.median;
  if (slowdown === undefined) {
    const [probes, total] = [timeOf(times, "probe") ?? 0, timeOf(times, "total") ?? 0];
    const isSaid = times.zones.some((zone) => zone.mostlyProbe);
    if (isSaid || total <= perturbingRatio * (total - probes)) return [];
    const message = `by their calibrated cost, probes are ${formatPercent(probes / total)} of the kernel's time, so its work-groups and launches show too long`;
    return [caveat({ code: "perturbed", message, advice })];
  }
  const confirmed = slowdowns.count >= confirmingLaunches;
  const isSlower = slowdown > 1;
  // Noise scatters the pairs to both sides, so three quarters of them must agree.
  const factor = isSlower ? slowdowns.quantile(0.25) : 1 / slowdowns.quantile(0.75);
  const change = span === undefined ? Infinity : Math.abs(span - span / slowdown);
  const isClear = Math.max(slowdown, 1 / slowdown) >= perturbingRatio && factor >= (confirmed ? 1.1 : 2);
  if (!isClear || change < timebase.noise) return [];
  const effect = isSlower
    ? "so these times are not those of the plain kernel"
    : "so they changed how it was compiled";
  const message = `with probes, launches take ${slowdown.toFixed(2)} times as long as without, ${effect}`;
  return [caveat({ code: "perturbed", message, advice, confirmed })];
}
