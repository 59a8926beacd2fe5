/**
 * A launch that lost work-groups and has no timestamps took an unknown time. Only timed launches of the same size
 * can stand in for it: until a device is full, more work-groups take no longer.
 */
export class UntimedLaunches {
  count = 0;
  private readonly bySize = new Map<
    number,
    { untimed: number; atMost: number; timed: number; time: number }
  >();

  /** `time` is null if it is unknown. `atMost` is then a bound on it, or 0, which is good only for ranking. */
  add(groups: number, time: number | null, atMost: number): void {
    const alike = this.bySize.get(groups) ?? { untimed: 0, atMost: 0, timed: 0, time: 0 };
    this.bySize.set(groups, alike);
    alike[time === null ? "untimed" : "timed"]++;
    if (time === null) this.count++;
    alike[time === null ? "atMost" : "time"] += time ?? atMost;
  }

  /** Their estimated sum, which is not `isWhole` if some have nothing to stand in for them. */
  estimate(): { time: number; isWhole: boolean } {
    const estimate = { time: 0, isWhole: true };
    for (const { untimed, atMost, timed, time } of this.bySize.values()) {
      estimate.time += timed > 0 ? (untimed * time) / timed : atMost;
      estimate.isWhole &&= timed > 0;
    }
    return estimate;
  }
}
