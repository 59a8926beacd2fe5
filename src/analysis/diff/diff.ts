/** Two traces, compared kernel by kernel and zone by zone. It is plain data, which `kclock diff --json` prints. */

import { KclockError } from "../../diagnostic.js";
import { formatPercent } from "../../quantities.js";
import type { Note } from "../../trace/schema.js";
import { totalOf } from "../numbers.js";
import { type Timed, timed, type Unit } from "../report.js";
import { type Change, changeOf, combine, confidence, estimate } from "./estimate.js";
import { type KernelSamples, type LaunchSample, samplesOf, type ZoneSample } from "./samples.js";
import { differencesOf } from "./warnings.js";

export interface DiffOptions {
  /** In percent. A kernel fails if it got slower by more, unless its interval allows for no slowdown at all. */
  readonly failAbove?: number | undefined;
  /** For kernels that were renamed: the name after, by the name before. */
  readonly match?: Readonly<Record<string, string>> | undefined;
}

/** The times are those of one launch, as trimmed means. */
type Compared = Timed<"before"> & Timed<"after"> & Change;

/** Summed over a launch's streams. What a side does not have is null. */
export type ZoneDiff = Pick<ZoneSample, "name" | "kind"> &
  Compared & { readonly beforeCount: number | null; readonly afterCount: number | null };

export type KernelDiff = Compared & {
  readonly name: string;
  readonly afterName: string;
  /** The first that both sides have: the span, the time between the API's timestamps, or the lives of all streams. */
  readonly measure: Measure | null;
  readonly beforeLaunches: number;
  readonly afterLaunches: number;
  readonly failed: boolean;
  /** The largest difference first. */
  readonly zones: ZoneDiff[];
};

export interface Diff {
  readonly version: 1;
  /** Of every interval. */
  readonly confidence: number;
  readonly failAbove: number | null;
  /** With `failAbove`, false if a kernel failed, or if none could be compared. */
  readonly passed: boolean;
  /** The largest difference first. */
  readonly kernels: KernelDiff[];
  readonly onlyBefore: string[];
  readonly onlyAfter: string[];
  readonly warnings: Note[];
}

const measures = ["span", "dispatch", "total"] as const;
type Measure = (typeof measures)[number];

type Sides<T> = readonly [before: T, after: T];

/** How far the plain mean may stray beyond the interval before that is worth saying. */
const strayChange = 0.1;

export function diff(
  beforeTrace: string,
  afterTrace: string,
  { failAbove, match = {} }: DiffOptions = {},
): Diff {
  if (failAbove !== undefined && !(failAbove >= 0 && Number.isFinite(failAbove))) {
    throw usage(`--fail-above is ${failAbove}`, "give a percentage of at least 0");
  }
  const [before, after] = [beforeTrace, afterTrace].map(samplesOf);
  const warnings = [...before.warnings, ...after.warnings];
  const afterNames = pairNames(
    [...before.kernels.keys()],
    [...after.kernels.keys()],
    new Map(Object.entries(match)),
  );
  const kernels = [...before.kernels].flatMap(([name, was]) => {
    const afterName = afterNames.get(name);
    const is = afterName === undefined ? undefined : after.kernels.get(afterName);
    if (afterName === undefined || !is) return [];
    const compared = new KernelComparison(name, [was, is], warnings).result();
    return [
      { name, afterName, ...compared, failed: failAbove !== undefined && exceeds(compared, failAbove / 100) },
    ];
  });
  const paired = new Set(afterNames.values());
  if (kernels.length === 0) {
    const message = "the traces have no kernel of the same name; --match BEFORE=AFTER pairs two that differ";
    warnings.push({ code: "nothing-compared", message });
  }
  const isJudged = kernels.some(({ change }) => change !== null);
  return {
    version: 1,
    confidence,
    failAbove: failAbove ?? null,
    passed: failAbove === undefined || (isJudged && !kernels.some(({ failed }) => failed)),
    kernels: kernels.sort((a, b) => weightOf(b) * b.afterLaunches - weightOf(a) * a.afterLaunches),
    onlyBefore: [...before.kernels.keys()].filter((name) => !afterNames.has(name)),
    onlyAfter: [...after.kernels.keys()].filter((name) => !paired.has(name)),
    warnings: [...new Map(warnings.map((warning) => [warning.message, warning])).values()],
  };
}

function usage(message: string, help: string): KclockError {
  return new KclockError({ code: "usage", message, help });
}

/** The name after, for each kernel from before that has a partner. */
function pairNames(before: string[], after: string[], given: Map<string, string>): Map<string, string> {
  for (const [was, is] of given) {
    const [name, names] = before.includes(was) ? [is, after] : [was, before];
    if (!names.includes(name)) {
      throw usage(
        `--match names no kernel ${JSON.stringify(name)}`,
        `that trace has: ${names.join(", ") || "none"}`,
      );
    }
  }
  const taken = new Set(given.values());
  const there = new Set(after);
  const alike = before.filter((name) => there.has(name) && !taken.has(name));
  return new Map([...alike.map((name) => [name, name] as const), ...given]);
}

function exceeds({ change, interval }: Change, limit: number): boolean {
  // Rounding must not make a change of exactly the limit pass it.
  return change !== null && change > limit + 1e-12 && (interval === null || interval[0] > 0);
}

function weightOf({ beforeNs, afterNs, beforeTicks, afterTicks }: Compared): number {
  return Math.abs((afterNs ?? afterTicks ?? 0) - (beforeNs ?? beforeTicks ?? 0));
}

class KernelComparison {
  private readonly samples: Sides<LaunchSample[]>;
  /** Launches that do the same work are compared with each other. Each such part has its weight. */
  private readonly parts: Sides<LaunchSample[][]>;
  private readonly weights: number[];
  /** Undefined if the sides' times are not in the same one. */
  private readonly unit: Unit | undefined;

  constructor(
    private readonly name: string,
    sides: Sides<KernelSamples>,
    private readonly warnings: Note[],
  ) {
    this.samples = [sides[0].samples, sides[1].samples];
    warnings.push(...differencesOf(name, ...sides));
    const all = this.samples.flat();
    this.unit = all.every(({ unit }) => unit === all[0].unit) ? all.at(0)?.unit : undefined;
    this.parts = this.divide();
    this.weights = this.parts[0].map(
      (part, index) => (part.length + this.parts[1][index].length) / all.length,
    );
  }

  result(): Omit<KernelDiff, "name" | "afterName" | "failed"> {
    const [beforeLaunches, afterLaunches] = this.samples.map(({ length }) => length);
    const isKnown = (measure: Measure) =>
      beforeLaunches * afterLaunches > 0 &&
      (measure === "dispatch" || this.unit !== undefined) &&
      this.samples.flat().every((sample) => sample[measure] !== null);
    const measure = measures.find(isKnown) ?? null;
    const timeOf = (sample: LaunchSample) => (measure && sample[measure]) ?? Number.NaN;
    const compared = this.compare(timeOf, measure === "dispatch" ? "ns" : this.unit);
    if (this.unit === undefined && beforeLaunches * afterLaunches > 0) {
      this.warn("no-rate", "has some times in ticks and some in nanoseconds, and those are not compared");
    }
    if (compared.change !== null) this.checkTrust(compared, timeOf);
    return { measure, beforeLaunches, afterLaunches, ...compared, zones: this.zones() };
  }

  private divide(): Sides<LaunchSample[][]> {
    const [before, after] = this.samples.map((samples) => {
      const byShape = new Map<string, LaunchSample[]>(samples.map(({ shape }) => [shape, []]));
      for (const sample of samples) byShape.get(sample.shape)?.push(sample);
      return byShape;
    });
    const shapes = [...before.keys()];
    const areAlike = before.size === after.size && shapes.every((shape) => after.has(shape));
    if (!areAlike && before.size * after.size > 0) {
      this.warn(
        "launches-differ",
        "has other grids or specialisations after than before, so its work may differ",
      );
    }
    // A part of one launch would leave the whole without an interval.
    const isDivisible = areAlike && [...before.values(), ...after.values()].every(({ length }) => length > 1);
    if (!isDivisible) return [[this.samples[0]], [this.samples[1]]];
    return [[...before.values()], shapes.map((shape) => after.get(shape) ?? [])];
  }

  /** `isKnown` tells which sides have the time at all. */
  private compare(
    timeOf: (sample: LaunchSample) => number,
    unit: Unit | undefined,
    isKnown = [true, true],
  ): Compared {
    const [before, after] = this.parts.map((parts, side) =>
      combine(
        parts.map((part) => estimate(unit && isKnown[side] ? part.map(timeOf) : [])),
        this.weights,
      ),
    );
    const known = (time: number) => (Number.isNaN(time) ? null : time);
    return {
      ...timed("before", unit ?? "ns", known(before.centre)),
      ...timed("after", unit ?? "ns", known(after.centre)),
      ...changeOf(before, after),
    };
  }

  private zones(): ZoneDiff[] {
    const sides = this.samples.map((samples) => new Map(samples.flatMap(({ zones }) => [...zones])));
    const rows = [...new Map([...sides[0], ...sides[1]])].map(([key, { name, kind }]) => {
      const isIn = sides.map((zones) => zones.has(key));
      const [beforeCount, afterCount] = this.samples.map((samples, side) =>
        isIn[side] ? totalOf(samples.map(({ zones }) => zones.get(key)?.count ?? 0)) / samples.length : null,
      );
      const timeOf = ({ zones }: LaunchSample) => zones.get(key)?.total ?? 0;
      const isKnown = this.samples.map(
        (samples, side) => isIn[side] && !samples.map(timeOf).some(Number.isNaN),
      );
      const times = this.compare(timeOf, this.unit, isKnown);
      return { name, kind, beforeCount, afterCount, ...times };
    });
    return rows.sort((a, b) => weightOf(b) - weightOf(a));
  }

  private checkTrust({ interval }: Change, timeOf: (sample: LaunchSample) => number): void {
    if (!interval) {
      this.warn("few-launches", "has a single launch on one side, so its change cannot be told from noise");
      return;
    }
    const [before, after] = this.parts.map((parts) =>
      totalOf(parts.map((part, index) => (this.weights[index] * totalOf(part.map(timeOf))) / part.length)),
    );
    const change = after / before - 1;
    if (change > interval[0] - strayChange && change < interval[1] + strayChange) return;
    const moved = `${change > 0 ? "rose" : "fell"} by ${formatPercent(Math.abs(change))}`;
    this.warn(
      "outliers",
      `has a few launches far from the rest; with those counted in full, its mean ${moved}`,
    );
  }

  private warn(code: string, predicate: string): void {
    this.warnings.push({ code, message: `${this.name} ${predicate}` });
  }
}
