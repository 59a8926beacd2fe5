/** A trace as a diff needs it: a few numbers for each launch, under its kernel's name. */

import type { Device } from "../../clocks/clock.js";
import { noteOf } from "../../trace/notes.js";
import { type LaunchEvent, readTrace } from "../../trace/reader.js";
import type { Kernel, Note } from "../../trace/schema.js";
import { GroupTable } from "../groups.js";
import { type LaunchTimes, leastStreams, timeLaunch } from "../launch.js";
import type { Unit } from "../report.js";
import { wrappedZonesOf } from "../site-times.js";
import { Timebase } from "../timebase.js";

export interface ZoneSample {
  readonly name: string;
  readonly kind: Kernel["sites"][number]["kind"];
  count: number;
  /** NaN where it is unknown, and for a mark. */
  total: number;
}

/** One launch. Times are in `unit`, except that the API's are always nanoseconds. */
export interface LaunchSample {
  /** Its grid and specialisation. Launches that differ in these do different work. */
  readonly shape: string;
  readonly unit: Unit;
  readonly span: number | null;
  readonly dispatch: number | null;
  /** The lives of all its streams. */
  readonly total: number;
  /** By kind and name. */
  readonly zones: ReadonlyMap<string, ZoneSample>;
}

export type Gap = "zone-wraps" | "dropped";

/** All kernels of one name. */
export interface KernelSamples {
  readonly samples: LaunchSample[];
  /** Launches that lost streams, and so would look quicker than they were. */
  leftOut: number;
  /** Why the times of some zones are unknown. */
  readonly gaps: Set<Gap>;
  readonly devices: Set<Device>;
  readonly variants: Set<Kernel>;
}

export interface TraceSamples {
  readonly kernels: ReadonlyMap<string, KernelSamples>;
  readonly warnings: readonly Note[];
}

export function samplesOf(file: string): TraceSamples {
  const kernels = new Map<string, KernelSamples>();
  const warnings: Note[] = [];
  const groups = new GroupTable();
  for (const event of readTrace(file)) {
    const note = noteOf(event);
    if (note) warnings.push({ ...note, message: `${file}: ${note.message}` });
    if (event.type !== "launch" || event.launch.plain) continue;
    const { name } = event.kernel;
    const known = kernels.get(name) ?? {
      samples: [],
      leftOut: 0,
      gaps: new Set(),
      devices: new Set(),
      variants: new Set(),
    };
    const sample = sampleOf(event, groups, known.gaps);
    kernels.set(name, known);
    known.devices.add(event.device);
    known.variants.add(event.kernel);
    if (sample) known.samples.push(sample);
    else known.leftOut++;
  }
  return { kernels, warnings };
}

function sampleOf(
  { device, kernel, launch, records }: LaunchEvent,
  groups: GroupTable,
  gaps: Set<Gap>,
): LaunchSample | undefined {
  const timebase = new Timebase(device, kernel).of(launch);
  const times = timeLaunch(timebase, kernel.nodes.length, launch, records.streams, groups);
  if (times.streams === 0) return undefined;
  if (launch.dropped > 0) {
    // If only visits were dropped, the launch still has its length.
    const least = leastStreams(launch, records, times, groups);
    const whole = groups.streams.subarray(0, groups.length).filter((streams) => streams >= least).length;
    const [width, height, depth] = launch.grid;
    if (whole < Math.floor((width * height * depth) / kernel.everyGroup)) return undefined;
  }
  const wrapped = wrappedZonesOf(kernel, times);
  // Probes keep totals of their own, but the header's are added up from the visits that found room.
  const lacksVisits = launch.dropped > 0 && kernel.series !== undefined;
  if (wrapped.size > 0) gaps.add("zone-wraps");
  if (lacksVisits) gaps.add("dropped");
  const { extentTicks } = times;
  return {
    shape: JSON.stringify([launch.grid, kernel.specialisation]),
    unit: timebase.unit,
    span: extentTicks ? (extentTicks[1] - extentTicks[0]) * timebase.leading.perTick : null,
    dispatch: timebase.dispatchNs(launch),
    total: times.total,
    zones: zonesOf(kernel, times, (node) => !lacksVisits && !wrapped.has(node)),
  };
}

function zonesOf(
  { sites, nodes }: Kernel,
  { zoneCounts, zoneTotals }: LaunchTimes,
  isKnown: (node: number) => boolean,
): LaunchSample["zones"] {
  const zones = new Map<string, ZoneSample>();
  const keys = nodes.map(({ site }) => `${sites[site].kind} ${sites[site].name}`);
  const isInside = (node: number, key: string): boolean =>
    node >= 0 && (keys[node] === key || isInside(nodes[node].parent, key));
  for (const [node, { site, parent }] of nodes.entries()) {
    const { name, kind } = sites[site];
    const zone = zones.get(keys[node]) ?? { name, kind, count: 0, total: 0 };
    zones.set(keys[node], zone);
    zone.count += zoneCounts[node];
    // A zone inside one of the same name is already in that one's total.
    if (isInside(parent, keys[node])) continue;
    zone.total += kind !== "mark" && isKnown(node) ? zoneTotals[node] : Number.NaN;
  }
  return zones;
}
