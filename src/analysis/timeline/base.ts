/**
 * The time base of one device's launches in one trace: the host's where that is known, and never by a guess.
 *
 * Each launch is known to have run between two readings of the host's clock. The device's own clock spaces the
 * launches far better than those do, so all of them together give one offset between the two clocks. A launch
 * that the offset would put outside its own readings, as the clocks drift, is moved just inside them.
 */

import { guaranteedBits } from "../../clocks/clock.js";
import type { LaunchEvent } from "../../trace/reader.js";
import type { PlacedLaunch } from "./launches.js";
import type { Outline } from "./timeline.js";

/**
 * `host`: `CLOCK_MONOTONIC`, to within `errorNs`. `device`: the device's clock, from the first launch. `launch`:
 * times within a launch are true, and the gaps between launches are not. `none`: only durations are true.
 */
export type TimeBase =
  | { readonly kind: "host"; readonly errorNs: number }
  | { readonly kind: "device" | "launch" | "none"; readonly errorNs: null };

/** Of a calibrated rate against the host's clock: calibration's tolerance, and as much again for NTP's steering. */
const drift = 4e-4;

/** An offset that is less sure than this lines nothing up. */
const largestErrorNs = 10e6;

/** A reading of another clock falls into a window this narrow only by rare chance. */
const tellingWindowNs = 1e6;

/** From `least` to `most`, both included. */
class Range {
  least = Infinity;
  most = -Infinity;

  add(value: number): void {
    this.least = Math.min(this.least, value);
    this.most = Math.max(this.most, value);
  }
}

/** It must `observe` all launches before it can give the start of any. */
export class BaseFinder {
  private hasSharedClock = true;
  private hasGaps = true;
  private hasHostTimes = true;
  /** Every first entry was a reading of the host's clock itself, as in lavapipe. */
  private readsHostClock = true;
  /** Host times are kept from this one on, so that doubles hold them. */
  private reference: bigint | undefined;
  private readonly starts = new Range();
  private readonly spans = new Range();
  private readonly windows = new Range();
  private readonly earliestStarts = new Range();
  /** Of the host's clock over the device's, as each launch bounds it. */
  private readonly leastOffsets = new Range();
  private readonly greatestOffsets = new Range();
  private endOfLast = 0;

  observe(event: LaunchEvent, { timeline, start, placedBy }: PlacedLaunch<Outline>): void {
    this.hasSharedClock &&= timeline.isPlaced;
    this.hasGaps &&= placedBy !== "order";
    this.hasHostTimes &&= timeline.unit === "ns" && event.launch.hostNs !== undefined;
    this.starts.add(start);
    if (!this.hasHostTimes) return;
    const [earliest, latest] = this.windowOf(event, timeline.span);
    this.readsHostClock &&= hostReadingOf(event, timeline.originReading) !== undefined;
    this.spans.add(timeline.span);
    this.windows.add(latest - earliest);
    this.earliestStarts.add(earliest);
    this.leastOffsets.add(earliest - start);
    this.greatestOffsets.add(latest - start);
  }

  get base(): TimeBase {
    if (!this.hasSharedClock) return { kind: "none", errorNs: null };
    if (!this.hasGaps) return { kind: "launch", errorNs: null };
    const errorNs = this.hasHostTimes ? Math.ceil(this.errorNs()) : Infinity;
    return errorNs <= largestErrorNs ? { kind: "host", errorNs } : { kind: "device", errorNs: null };
  }

  /** No launch starts before this. */
  get earliest(): bigint {
    return this.base.kind === "host" ? this.hostTime(this.earliestStarts.least) : 0n;
  }

  /** Takes the launches once more, in their order. */
  startOf(event: LaunchEvent, { timeline, start }: PlacedLaunch): bigint {
    const { kind } = this.base;
    if (kind === "none") {
      const follows = this.endOfLast;
      this.endOfLast += Math.ceil(timeline.extent);
      return BigInt(follows);
    }
    if (kind !== "host") return BigInt(Math.round(start - this.starts.least));
    const reading = this.isHostClock ? hostReadingOf(event, timeline.originReading) : undefined;
    const [earliest, latest] = this.windowOf(event, timeline.span);
    const offset = (this.leastOffsets.most + this.greatestOffsets.least) / 2;
    return reading ?? this.hostTime(Math.min(Math.max(start + offset, earliest), latest));
  }

  private get isHostClock(): boolean {
    return this.readsHostClock && this.windows.least < tellingWindowNs;
  }

  private errorNs(): number {
    const withinLaunch = drift * this.spans.most;
    if (this.isHostClock) return withinLaunch;
    const drifted = drift * (this.starts.most - this.starts.least) + withinLaunch;
    const leeway = this.greatestOffsets.least - this.leastOffsets.most;
    // Bounds that cross by more than the drift allows say that no one offset holds.
    const byOffset = leeway >= -drifted ? Math.abs(leeway) / 2 + drifted : Infinity;
    return Math.min(byOffset, this.windows.most + withinLaunch);
  }

  /** When the launch can have started. */
  private windowOf({ launch }: LaunchEvent, span: number): [earliest: number, latest: number] {
    const [from, to] = (launch.hostNs ?? []).map(BigInt);
    this.reference ??= from;
    const earliest = Number(from - this.reference);
    return [earliest, earliest + Math.max(Number(to - from) - span, 0)];
  }

  private hostTime(sinceReference: number): bigint {
    return (this.reference ?? 0n) + BigInt(Math.round(sinceReference));
  }
}

/** The host time whose low bits the reading has, if the launch was running then. */
function hostReadingOf({ device, kernel, launch }: LaunchEvent, reading: bigint | null): bigint | undefined {
  const clock = device.clocks.find(({ scope }) => scope === kernel.clocks.steady);
  const countsNs = Math.abs((clock?.hertz ?? 0) / 1e9 - 1) < 0.01;
  if (!device.isCpu || !countsNs || reading === null || !launch.hostNs) return undefined;
  const [from, to] = launch.hostNs.map(BigInt);
  const time = from + BigInt.asUintN(clock?.widthBits ?? guaranteedBits, reading - from);
  return time <= to ? time : undefined;
}
