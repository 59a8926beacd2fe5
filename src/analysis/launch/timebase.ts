/** How one kernel's readings become times. */

import { type Clock, type ClockScope, type Device, guaranteedBits } from "../../clocks/clock.js";
import { type Counter, counterOf, elapsedTicks } from "../../clocks/counter.js";
import { zoneBits } from "../../records/layout.js";
import type { Kernel, Launch } from "../../trace/schema.js";
import type { Unit } from "../report.js";

export interface Scale {
  readonly counter: Counter;
  /** In the timebase's unit. */
  readonly perTick: number;
  readonly stepTicks: number;
}

/** A CPU device wakes a thread for its work-groups, and the time that this takes varies by tens of microseconds. */
const wakeUpNs = 50_000;

export class Timebase {
  /** Ticks of the leading clock, where its rate is unknown. */
  readonly unit: Unit;
  readonly steady: Scale | undefined;
  /** Its `perTick` is the calibrated one. Where there is a steady clock, each launch finds its own. */
  readonly cycle: Scale;
  /** The clock that gives the lives of streams. */
  readonly leading: Scale;
  /** How many cycles a zone's total can hold. */
  readonly zonePeriod: number;
  /** Their totals may be longer than their stream's life. */
  readonly overlappingNodes: readonly number[];
  /** From this many ticks of the leading clock on, rounding costs an interval less than 1%. */
  readonly longTicks: number;
  /** How many cycles a tick of the leading clock has, by the calibration. */
  readonly cyclesPerTick: number;

  constructor(
    private readonly device: Device,
    private readonly kernel: Kernel,
    /** How many cycles a record counts as one. */
    readonly cyclesPerCount = 1,
  ) {
    const { clocks } = kernel;
    const clockOf = (scope: ClockScope) => device.clocks.find((clock) => clock.scope === scope);
    const leadingHertz = clockOf(clocks.steady ?? clocks.cycle)?.hertz ?? null;
    const scaleOf = (clock: Clock | undefined): Scale => ({
      counter: counterOf(clock?.widthBits ?? guaranteedBits),
      perTick: leadingHertz ? 1e9 / (clock?.hertz ?? leadingHertz) : 1,
      stepTicks: clock?.stepTicks ?? 1,
    });
    this.unit = leadingHertz ? "ns" : "ticks";
    this.steady = clocks.steady ? scaleOf(clockOf(clocks.steady)) : undefined;
    const { counter, perTick, stepTicks } = scaleOf(clockOf(clocks.cycle));
    this.cycle = { counter, perTick: perTick * cyclesPerCount, stepTicks: stepTicks / cyclesPerCount };
    this.leading = this.steady ?? this.cycle;
    this.zonePeriod = Math.min(this.cycle.counter.period, 2 ** zoneBits);
    this.overlappingNodes = kernel.nodes.flatMap(({ overlaps }, node) => (overlaps ? [node] : []));
    this.longTicks = 100 * this.leading.stepTicks;
    this.cyclesPerTick = this.leading.perTick / this.cycle.perTick;
  }

  /** A launch whose streams would outlast 32 bits of cycles may count them in larger units. */
  of({ cycleShift }: Launch): Timebase {
    return cycleShift ? new Timebase(this.device, this.kernel, 2 ** cycleShift) : this;
  }

  /** The time between the API's timestamps around a launch. */
  dispatchNs({ anchors }: Launch): number | null {
    const { anchorTickNs } = this.device;
    if (!anchors || !anchorTickNs) return null;
    return elapsedTicks(BigInt(anchors.start), BigInt(anchors.end), anchors.bits) * anchorTickNs;
  }

  /** A difference between launches that is smaller than this says nothing about the kernel. */
  get noise(): number {
    const rounding = 2 * this.leading.stepTicks * this.leading.perTick;
    return Math.max(rounding, this.device.isCpu ? wakeUpNs : 0);
  }

  /** How many work-groups a CPU device runs at once, if that is known. */
  get threads(): number | undefined {
    return (this.device.isCpu && this.device.units) || undefined;
  }

  /** The time in which the leading clock wraps. */
  get period(): number {
    return this.leading.counter.period * this.leading.perTick;
  }
}
