/**
 * A launch that lost work-groups and has no timestamps took an unknown time. Only whole launches of the same size
 * can stand in for it: until a device is full, more work-groups take no longer.
 */
export class UntimedLaunches {
  count = 0;
  private readonly bySize = new Map<number, { untimed: number; timed: number; time: number }>();

  /** `time` is null if it is unknown. */
  add(groups: number, time: number | null): void {
    const alike = this.bySize.get(groups) ?? { untimed: 0, timed: 0, time: 0 };
    this.bySize.set(groups, alike);
    alike[time === null ? "untimed" : "timed"]++;
    if (time === null) this.count++;
    alike.time += time ?? 0;
  }

  /** Their estimated sum, which is not `isWhole` if some have nothing to stand in for them. */
  estimate(): { time: number; isWhole: boolean } {
    const estimate = { time: 0, isWhole: true };
    for (const { untimed, timed, time } of this.bySize.values()) {
      if (timed > 0) estimate.time += (untimed * time) / timed;
      else estimate.isWhole = false;
    }
    return estimate;
  }
}
