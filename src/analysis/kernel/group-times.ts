/** How long a kernel's work-groups take, and which are the slowest. */

import { Distribution } from "../distribution.js";
import type { GroupTable } from "../launch/groups.js";
import { blockLength } from "../launch/hot-loops.js";
import type { Scale } from "../launch/timebase.js";
import type { KernelReport, SlowGroup, Unit } from "../report.js";

const slowestKept = 10;
const histogramBins = 24;

type TimedGroup = Pick<SlowGroup, "id" | "launch"> & { readonly time: number };

export class GroupTimes {
  private readonly times = new Distribution();
  private readonly slowest: TimedGroup[] = [];

  get count(): number {
    return this.times.count;
  }

  /** Takes the work-groups of one launch that have at least `leastStreams`, and are not mixed. */
  add(
    groups: GroupTable,
    launch: number | null,
    steady: Scale | undefined,
    perCycle: number,
    leastStreams: number,
  ): void {
    for (let from = 0; from < groups.length; from += blockLength) {
      const { times, rows } = without(groups.mixed, groups.timesFrom(from, steady, perCycle, leastStreams));
      if (this.times.add(times) <= this.slowThreshold) continue;
      for (let index = 0, threshold = this.slowThreshold; index < times.length; index++) {
        if (times[index] <= threshold) continue;
        this.addSlow({ id: groups.idOf(rows[index]), launch, time: times[index] });
        threshold = this.slowThreshold;
      }
    }
  }

  report(unit: Unit): Pick<KernelReport, "groupNs" | "groupTicks" | "groupHistogram" | "slowestGroups"> {
    const spread = this.times.spread();
    return {
      groupNs: (unit === "ns" && spread) || { min: null, median: null, p99: null, max: null },
      ...(unit === "ticks" && { groupTicks: spread }),
      groupHistogram: this.times.histogram(histogramBins),
      slowestGroups: this.slowest.map(({ time, ...where }) =>
        unit === "ns" ? { ...where, ns: time } : { ...where, ns: null, ticks: time },
      ),
    };
  }

  private get slowThreshold(): number {
    return this.slowest.length < slowestKept ? -1 : this.slowest[slowestKept - 1].time;
  }

  private addSlow(group: TimedGroup): void {
    this.slowest.splice(this.slowest.findLastIndex(({ time }) => time >= group.time) + 1, 0, group);
    this.slowest.splice(slowestKept);
  }
}

function without(left: ReadonlySet<number>, block: ReturnType<GroupTable["timesFrom"]>): typeof block {
  if (left.size === 0) return block;
  const { times, rows } = block;
  return {
    times: times.filter((_, index) => !left.has(rows[index])),
    rows: rows.filter((row) => !left.has(row)),
  };
}
