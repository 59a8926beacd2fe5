/**
 * What a kernel loses to the way in which its work-groups fill the device: `imbalance`, `tail` and `waves`.
 *
 * Each kept launch is replayed, and the one in the middle says what share of a launch is lost.
 */

import { formatCount, plural } from "../../base/quantities.js";
import type { Device } from "../../clocks/clock.js";
import { listSites } from "../../planner/sites.js";
import type { Kernel } from "../../trace/schema.js";
import type { Timebase } from "../launch/timebase.js";
import { greatest, middle, sum, totalOf } from "../numbers.js";
import type { Evidence } from "../report.js";
import { keepCulprits } from "./culprits.js";
import { type Cost, confirmingLaunches, formatIn, leastShare } from "./finding.js";
import { Replay } from "./replay.js";
import type { KeptLaunch, Sample } from "./samples.js";
import { leastTimes, type Unevenness, unevennessOf } from "./slow-groups.js";

const groupsNamed = 10;

export interface Setting {
  readonly kernel: Kernel;
  readonly device: Device;
  readonly timebase: Timebase;
}

/** One launch that stands for all. `gain` is in ticks, and `share` is its part of the span. */
interface Verdict {
  readonly launch: KeptLaunch;
  readonly replay: Replay;
  readonly gain: number;
  readonly share: number;
}

/** The costs in the launches of one size. Their shares are of those launches alone. */
export function scheduleCostsOf(sample: Sample, setting: Setting): Cost[] {
  return new Review(sample, setting).costs();
}

/** Adds up the costs of several sizes or ranks, each under the words of its largest part. */
export function mergeCosts(costs: readonly Cost[], time: number | null, ranks: number): Cost[] {
  return ["imbalance", "tail", "waves"].flatMap((code) => {
    const all = costs.filter((cost) => cost.code === code);
    const lostIn = (some: readonly Cost[]) => sum(some, ({ lost }) => lost ?? 0);
    const matters = (some: readonly Cost[]) =>
      some.some(({ lost }) => lost === null) || lostIn(some) >= leastShare * (time ?? 0);
    const parts =
      [all.filter(({ confirmed }) => confirmed), all].find((some) => some.length > 0 && matters(some)) ?? [];
    const chief = greatest(parts, ({ lost }) => lost ?? 0);
    if (!chief || chief.lost === null) return chief ? [chief] : [];
    return {
      ...chief,
      lost: lostIn(parts) / ranks,
      share: time ? lostIn(parts) / time : null,
      confirmed: parts.every(({ confirmed }) => confirmed),
      upperBound: parts.some(({ upperBound }) => upperBound),
    };
  });
}

class Review {
  private readonly uneven: Unevenness;
  private readonly perTick: number;
  /** The least loss in a launch that can be told from noise, in ticks. */
  private readonly noise: number;
  /** The span of a launch, in ticks. */
  private readonly span: number;
  private least: Float64Array | undefined;
  private replays: Replay[] | undefined;

  constructor(
    private readonly sample: Sample,
    private readonly setting: Setting,
  ) {
    this.uneven = unevennessOf(sample.kept);
    this.perTick = setting.timebase.leading.perTick;
    this.noise = setting.timebase.noise / this.perTick;
    this.span = middle(sample.kept.map(spanOf), (span) => span);
  }

  costs(): Cost[] {
    const { kernel, timebase, device } = this.setting;
    if (!timebase.steady || kernel.everyGroup > 1) return this.unpriced();
    const uneven = this.uneven.slowExcess >= this.leastLoss ? [...this.imbalance(), ...this.tail()] : [];
    const units = device.units ?? 0;
    if (this.sample.groupCount < units) return [...uneven, ...this.tooFew(units)];
    // A last wave loses less than the time of one work-group.
    return uneven.length > 0 || this.uneven.mean < this.leastLoss / 2 ? uneven : this.lastWave();
  }

  private get leastLoss(): number {
    return Math.max(leastShare * this.span, this.noise);
  }

  /** Slow work-groups explain no more than this. Whatever else a launch lost was noise. */
  private get explained(): number {
    return (this.uneven.excess + this.uneven.mean) / this.span;
  }

  private imbalance(): Cost[] {
    const verdict = this.judge(({ span, even }) => Math.min(span - even, this.explained * span));
    if (!verdict) return [];
    const { words, evidence } = this.blame(verdict.launch, this.uneven.slowRows);
    return this.cost(verdict, evidence, {
      code: "imbalance",
      message: `${words}; ${this.change(verdict, "with even work")}`,
      advice: "give all work-groups equal work: split the long ones, or pair long items with short ones",
    });
  }

  private tail(): Cost[] {
    const verdict = this.judge((replay) =>
      Math.min(replay.span - replay.longestFirst(), this.explained * replay.span),
    );
    if (!verdict) return [];
    const { launch, replay, gain } = verdict;
    const { slowRows } = this.uneven;
    const late = slowRows.filter((row) => launch.ends[row] - replay.start > replay.drainsFrom);
    const { words, evidence } = this.blame(launch, late.length > 0 ? late : slowRows);
    // If a queue would have avoided most of it, the device has none.
    const isDealtAhead = replay.span - replay.inOrder() > gain / 2;
    return this.cost(verdict, evidence, {
      code: "tail",
      message: `the device drains while ${words}; ${this.change(verdict, "with the longest first")}`,
      advice: isDealtAhead
        ? "this device divides the grid in advance, so spread the long ones evenly over it, " +
          "or let work-groups take their items from an atomic counter, longest first"
        : "start the long work-groups first: give them the lowest ids, or sort the items by size",
    });
  }

  private lastWave(): Cost[] {
    const { groupCount } = this.sample;
    const seats = Math.max(...this.replayed().map((replay) => replay.seats));
    const last = groupCount % seats;
    if (last === 0 || last > seats / 2) return [];
    const verdict = this.judge((replay) =>
      replay.seats === seats ? Math.min(replay.span, replay.even) - replay.packed : 0,
    );
    if (!verdict) return [];
    const { ends } = verdict.launch;
    const rows = [...ends.keys()].sort((a, b) => ends[b] - ends[a]).slice(0, last);
    const waves = plural(Math.ceil(groupCount / seats), "wave");
    return this.cost(verdict, this.name(verdict.launch, rows), {
      code: "waves",
      message:
        `${formatCount(groupCount)} work-groups run in ${waves} of ${formatCount(seats)}, and the last has only ` +
        `${formatCount(last)}; ${this.change(verdict, "with full waves")}`,
      advice:
        `divide the work among a multiple of ${formatCount(seats)} work-groups, such as ${formatCount(groupCount - last)} ` +
        `or ${formatCount(groupCount - last + seats)}, or among many smaller ones`,
    });
  }

  private tooFew(units: number): Cost[] {
    const verdict = this.judge(({ span, even, work }) => Math.min(span, even) - work / units);
    if (!verdict) return [];
    const { groupCount, kept } = this.sample;
    const evidence = {
      ...this.name(verdict.launch, [...kept[0].ends.keys()]),
      slots: units,
      during: [0, 1] as const,
    };
    const [cost] = this.cost(verdict, evidence, {
      code: "waves",
      message:
        `${plural(groupCount, "work-group")} cannot fill the device's ${formatCount(units)} units; ` +
        this.change(verdict, "spread over all"),
      advice: `divide the work among at least ${formatCount(units)} work-groups, or run other kernels beside this one`,
    });
    // Not all work can be divided.
    return [{ ...cost, upperBound: true }];
  }

  /** Without the whole schedule, slow work-groups can be named but not priced. */
  private unpriced(): Cost[] {
    const { usual, mean, slowRows, slowExcess } = this.uneven;
    if (slowExcess <= Math.max(leastShare * mean * usual.length, this.noise)) return [];
    const launch = middle(this.sample.kept, spanOf);
    const { words, evidence } = this.blame(launch, slowRows);
    return [
      {
        code: "imbalance",
        message: `${words}; without the whole schedule, what that costs is unknown`,
        lost: null,
        share: null,
        advice: "give all work-groups equal work, or start the long ones first",
        confirmed: this.sample.kept.length >= confirmingLaunches,
        upperBound: false,
        evidence: { launch: launch.launch, ...evidence },
      },
    ];
  }

  private replayed(): Replay[] {
    this.replays ??= this.sample.kept.map((launch) => new Replay(launch));
    return this.replays;
  }

  private judge(gainOf: (replay: Replay) => number): Verdict | undefined {
    const verdicts = this.replayed().map((replay, at) => {
      const gain = gainOf(replay);
      return { launch: this.sample.kept[at], replay, gain, share: replay.span > 0 ? gain / replay.span : 0 };
    });
    const verdict = middle(verdicts, ({ share }) => share);
    return verdict.share >= leastShare && verdict.gain >= this.noise ? verdict : undefined;
  }

  private cost(
    { launch, replay, gain, share }: Verdict,
    evidence: Evidence,
    words: Pick<Cost, "code" | "message" | "advice">,
  ): Cost[] {
    const { kept, time, isSerialised } = this.sample;
    const during = [replay.drainsFrom / replay.span, 1] as const;
    return [
      {
        ...words,
        lost: (gain * time) / replay.span,
        share,
        confirmed: kept.length >= confirmingLaunches,
        // Left to itself, the next dispatch may have used the empty seats.
        upperBound: isSerialised,
        evidence: { launch: launch.launch, during, slots: replay.seats, ...evidence },
      },
    ];
  }

  private change({ replay, gain }: Verdict, how: string): string {
    const time = (ticks: number) => formatIn(this.setting.timebase.unit, ticks * this.perTick);
    return `${how}, a launch would take ${time(replay.span - gain)} instead of ${time(replay.span)}`;
  }

  private get quiet(): Float64Array {
    this.least ??= leastTimes(this.sample.kept);
    return this.least;
  }

  /** Of some slow work-groups, those that matter beside the slowest. */
  private blame(launch: KeptLaunch, slowRows: readonly number[]): { words: string; evidence: Evidence } {
    const times = this.quiet;
    const mean = totalOf(times) / times.length;
    const slowest = slowRows.reduce((most, row) => Math.max(most, times[row]), 0);
    const rows = slowRows.filter((row) => times[row] >= Math.min(mean + (slowest - mean) / 4, slowest));
    const median = times.toSorted()[(times.length - 1) >> 1];
    // Where most work-groups are slow, the median is one of them.
    const [base, baseName] = median > 0 && median <= mean ? [median, "median"] : [mean, "mean"];
    const least = rows.reduce((least, row) => Math.min(least, times[row]), Infinity);
    const multiples = new Set([least, slowest].map((time) => (time / base).toFixed(1)));
    const sites = launch.slowSite === undefined ? [] : [this.setting.kernel.sites[launch.slowSite]];
    return {
      words:
        `${formatCount(rows.length)} of ${formatCount(times.length)} work-groups ${rows.length > 1 ? "take" : "takes"} ` +
        `${[...multiples].join(" to ")} times the ${baseName}${sites.length > 0 ? `, mostly in ${listSites(sites)}` : ""}`,
      evidence: { ...this.name(launch, rows), ...(sites.length > 0 && { sites }) },
    };
  }

  private name({ launch, starts, ends, idOf }: KeptLaunch, rows: readonly number[]): Evidence {
    const { quiet } = this;
    const sorted = rows.toSorted((a, b) => quiet[b] - quiet[a]);
    const groups = sorted.slice(0, groupsNamed).map((row) => {
      const time = (ends[row] - starts[row]) * this.perTick;
      const times = this.setting.timebase.unit === "ns" ? { ns: time } : { ns: null, ticks: time };
      return { id: idOf(row), launch, ...times };
    });
    keepCulprits(groups, { rows: Uint32Array.from(sorted), idOf });
    return { groups, groupCount: rows.length };
  }
}

function spanOf({ starts, ends }: KeptLaunch): number {
  let [first, last] = [Infinity, -Infinity];
  for (let row = 0; row < starts.length; row++) {
    if (starts[row] < first) first = starts[row];
    if (ends[row] > last) last = ends[row];
  }
  return last - first;
}
