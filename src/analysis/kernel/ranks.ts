/**
 * A kernel's time in each rank of a job, and `rank-imbalance`. Only durations are compared, since different hosts
 * share no timeline.
 */

import { formatNs, plural } from "../../base/quantities.js";
import { confirmingLaunches, costIn } from "../findings/finding.js";
import { greatest, sum } from "../numbers.js";
import type { Finding, RankReport } from "../report.js";

/** A rank is slow from this multiple of the mean on. */
const slowRatio = 1.1;
const mostSizes = 64;

export interface Rank {
  readonly rank: number;
  readonly host: string | null;
}

export class RankTime {
  launches = 0;
  /** Null once a launch has had no time. */
  ns: number | null = 0;
  private readonly bySize = new Map<string, { launches: number; leastNs: number }>();
  private otherSizesNs = 0;

  constructor(readonly who: Rank) {}

  add(grid: readonly number[], ns: number | null): void {
    this.launches++;
    this.ns = ns === null || this.ns === null ? null : this.ns + ns;
    if (ns === null) return;
    const size = grid.join();
    const { launches, leastNs } = this.bySize.get(size) ?? { launches: 0, leastNs: ns };
    if (launches === 0 && this.bySize.size === mostSizes) this.otherSizesNs += ns;
    else this.bySize.set(size, { launches: launches + 1, leastNs: Math.min(leastNs, ns) });
  }

  /** The time if every launch had been as quick as the quickest of its size. Noise adds nothing to that. */
  get quietNs(): number {
    return this.otherSizesNs + sum(this.bySize.values(), ({ launches, leastNs }) => launches * leastNs);
  }

  report(): RankReport {
    return { ...this.who, launches: this.launches, ns: this.ns };
  }
}

/** The parts of each rank, added up. */
function byRank(parts: readonly RankTime[]) {
  return [...new Map(parts.map(({ who }) => [who.rank, who])).values()].map((who) => {
    const own = parts.filter((part) => part.who.rank === who.rank);
    return {
      who,
      launches: sum(own, ({ launches }) => launches),
      ns: sum(own, ({ ns }) => ns ?? 0),
      quietNs: sum(own, ({ quietNs }) => quietNs),
    };
  });
}

/** `parts` are those of one kernel, in the ranks that ran it. `noiseNs` is that of a launch. */
export function rankImbalanceOf(parts: readonly RankTime[], noiseNs: number): Finding | undefined {
  const times = byRank(parts);
  if (times.length < 2 || parts.some(({ ns }) => ns === null)) return undefined;
  const meanOf = (of: (time: (typeof times)[number]) => number) => sum(times, of) / times.length;
  const [mean, quietMean] = [meanOf(({ ns }) => ns), meanOf(({ quietNs }) => quietNs)];
  const slowest = greatest(
    times.filter(({ quietNs }) => quietNs >= slowRatio * quietMean),
    ({ ns }) => ns,
  );
  const ns = slowest?.ns ?? 0;
  if (!slowest || ns < slowRatio * mean || ns - mean <= noiseNs * slowest.launches) return undefined;

  const { rank, host } = slowest.who;
  const where = host !== null && times.some(({ who }) => who.host !== host) ? ` on ${host}` : "";
  const launchesMore = slowest.launches >= slowRatio * meanOf(({ launches }) => launches);
  return costIn("ns", {
    code: "rank-imbalance",
    message:
      `rank ${rank}${where} spends ${formatNs(ns)} in this kernel, ${(ns / mean).toFixed(2)} times the mean of ` +
      `${times.length} ranks${launchesMore ? `, in ${plural(slowest.launches, "launch", "launches")}` : ""}; ` +
      `with even work, each would spend ${formatNs(mean)}`,
    lost: ns - mean,
    share: (ns - mean) / ns,
    advice: `give rank ${rank} less work; if it has no more than the others, see whether its device is shared or throttled`,
    confirmed: slowest.launches >= confirmingLaunches,
    // The others may have something else to do meanwhile.
    upperBound: true,
    evidence: { rank, ratio: ns / mean },
  });
}
