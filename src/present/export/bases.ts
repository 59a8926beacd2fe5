/** Fits the time bases of all devices onto the one axis that a viewer has, and says what each is. */

import { formatNs } from "../../base/quantities.js";
import { formatRank } from "../terminal/text.js";
import type { Source } from "./survey.js";

/** Host times can be compared only within one boot of one host. */
const machineOf = ({ file, program }: Source) => JSON.stringify([program?.host ?? file, program?.boot]);

const isOnHost = ({ finder }: Source) => finder.base.kind === "host";

export function titleOf({ file, program, device }: Source, withFile: boolean): string {
  return [formatRank(program ?? {}) ?? (withFile && file), device.name].filter(Boolean).join(": ");
}

export function describeBase({ finder: { base }, unit }: Source): string {
  const kinds = {
    host: `the host's CLOCK_MONOTONIC ± ${formatNs(base.errorNs ?? 0)}`,
    device: "the device's own time, from its first launch",
    launch: "the gaps between launches are not measured",
    none: "no shared clock: only durations are measured",
  };
  return kinds[base.kind] + (unit === "ticks" ? "; in ticks, not ns" : "");
}

export class Axis {
  /** Its times are those of one host's clock. */
  readonly isHostClock: boolean;
  /** The earliest time on each machine whose clock is known. */
  private readonly earliest = new Map<string, bigint>();

  constructor(sources: readonly Source[]) {
    const onHost = sources.filter(isOnHost).sort((a, b) => Number(b.finder.earliest - a.finder.earliest));
    for (const source of onHost) this.earliest.set(machineOf(source), source.finder.earliest);
    this.isHostClock = this.earliest.size === 1;
  }

  /** What to add to a source's times. Whatever shares no clock starts together, so that all is in view. */
  shiftOf(source: Source): bigint {
    const [zero] = this.isHostClock ? this.earliest.values() : [0n];
    return zero - (isOnHost(source) ? (this.earliest.get(machineOf(source)) ?? 0n) : 0n);
  }

  describe(source: Source): string {
    const isShifted = isOnHost(source) && !this.isHostClock;
    return describeBase(source) + (isShifted ? ", moved to 0: hosts share no timeline" : "");
  }
}
