/** Places the launches of one trace against one another, device by device, as far as the clocks allow. */

import type { Device } from "../../clocks/clock.js";
import type { LaunchEvent } from "../../trace/reader.js";
import type { Kernel, Launch } from "../../trace/schema.js";
import { Timebase } from "../launch/timebase.js";
import { type Outline, type Timeline, TimelineBuilder } from "./timeline.js";

export interface PlacedLaunch<Detail extends Outline = Timeline> {
  /** Valid until the next launch is placed. */
  readonly timeline: Detail;
  /** Where the timeline's 0 lies, from that of the device's first launch in the trace. It can be negative. */
  readonly start: number;
  /**
   * What gave its distance from the launch before. `clock`: the steady clock. `anchors`: the API's timestamps.
   * `order`: nothing did, so it simply follows, and the gap is not a measurement. The first launch has `first`.
   */
  readonly placedBy: "first" | "clock" | "anchors" | "order";
}

/** What the next launch of a device is placed from. */
interface Last {
  readonly start: number;
  /** Of all launches so far. */
  readonly end: number;
  readonly reading: bigint | null;
  readonly anchors: Launch["anchors"];
}

/** From this width on, a counter wraps in no less than days. */
const wideBits = 48;

export class LaunchPlacer {
  private readonly builder = new TimelineBuilder();
  private readonly timebases = new WeakMap<Kernel, Timebase>();
  private readonly lasts = new WeakMap<Device, Last>();

  /** Takes the launches of one trace or several, in their order. Plain ones have nothing to place. */
  place(event: LaunchEvent): PlacedLaunch {
    const timebase = this.timebaseOf(event);
    return this.follow(
      event,
      timebase,
      this.builder.build(timebase, event.kernel, event.launch, event.records),
    );
  }

  /** In place of `place`, for a pass that needs only the launches' own times. */
  placeOutline(event: LaunchEvent): PlacedLaunch<Outline> {
    const timebase = this.timebaseOf(event);
    return this.follow(
      event,
      timebase,
      this.builder.outline(timebase, event.kernel, event.launch, event.records),
    );
  }

  private timebaseOf({ device, kernel, launch }: LaunchEvent): Timebase {
    const timebase = this.timebases.get(kernel) ?? new Timebase(device, kernel);
    this.timebases.set(kernel, timebase);
    return timebase.of(launch);
  }

  private follow<Detail extends Outline>(
    { device, launch }: LaunchEvent,
    timebase: Timebase,
    timeline: Detail,
  ): PlacedLaunch<Detail> {
    // An API that gives only a launch's length has its anchors start at 0.
    const anchors = launch.anchors?.start === "0" ? null : launch.anchors;
    const now = { reading: timeline.originReading, anchors };
    const last = this.lasts.get(device);
    const [start, placedBy] = last ? startAfter(last, now, timebase, device) : [0, "first" as const];
    const end = Math.max(start + timeline.extent, last?.end ?? 0);
    // A launch whose records were all dropped must not break the chain of readings.
    if (!timeline.isEmpty) this.lasts.set(device, { ...now, start, end });
    return { timeline, start, placedBy };
  }
}

function startAfter(
  last: Last,
  { reading, anchors }: Pick<Last, "reading" | "anchors">,
  { unit, leading }: Timebase,
  { anchorTickNs }: Device,
): [number, PlacedLaunch["placedBy"]] {
  const { widthBits, period } = leading.counter;
  const byAnchors =
    anchors && last.anchors && anchorTickNs && unit === "ns"
      ? signedTicks(BigInt(last.anchors.start), BigInt(anchors.start), anchors.bits) * anchorTickNs
      : undefined;
  if (reading !== null && last.reading !== null && (widthBits > wideBits || byAnchors !== undefined)) {
    const ticks = signedTicks(last.reading, reading, widthBits);
    // The anchors tell how often a narrow clock has wrapped in between.
    const wraps =
      widthBits > wideBits ? 0 : Math.round(((byAnchors ?? 0) / leading.perTick - ticks) / period);
    return [last.start + (ticks + wraps * period) * leading.perTick, "clock"];
  }
  return byAnchors === undefined ? [Math.ceil(last.end), "order"] : [last.start + byAnchors, "anchors"];
}

function signedTicks(from: bigint, to: bigint, widthBits: number): number {
  return Number(BigInt.asIntN(widthBits, to - from));
}
