/**
 * Calibration: works out each clock's width, rate, step and read cost from readings. It knows no API: a
 * launcher supplies the `Sampler`, and tests supply one with a virtual clock.
 */

import { type Clock, type ClockScope, claimedClock, guaranteedBits } from "./clock.js";
import { elapsedTicks } from "./counter.js";

/** A sample is this many reads in a row. A varying amount of other work separates samples. */
export const readsPerSample = 17;

/** The first and the last reading of a sample. */
export type Sample = readonly [first: bigint, last: bigint];

/** One launch of the calibration kernel, which takes its samples in one invocation. */
export interface Burst {
  /** The host's clock before the launch was submitted, and after it was seen to have finished. */
  readonly beforeNs: number;
  readonly afterNs: number;
  readonly samples: ReadonlyMap<ClockScope, readonly Sample[]>;
}

export interface Sampler {
  /** A padded burst has many times more work between its samples. */
  burst(sampleCount: number, isPadded?: boolean): Burst;
  sleep(ms: number): void;
}

/** One clock's view of a burst. */
interface Run {
  readonly hostNs: readonly [before: number, after: number];
  readonly samples: readonly Sample[];
}

export const longBurst = 2048;
const repeats = 15;
const pauseMs = 20;
/** Enough to see a 32-bit counter of nanoseconds wrap, whenever we start. */
const patienceNs = 5.5e9;
/** The measuring goes on until the host's clock bounds the rate to within this fraction. */
const rateTolerance = 2e-4;

export function measureClocks(scopes: readonly ClockScope[], sampler: Sampler): Clock[] {
  if (scopes.length === 0) return [];
  // The first launch pays for compiling.
  sampler.burst(longBurst);
  const bursts = [longBurst, 1].flatMap((size) => Array.from({ length: repeats }, () => sampler.burst(size)));
  const runsOf = (scope: ClockScope, some = bursts): Run[] =>
    some.map((burst) => ({
      hostNs: [burst.beforeNs, burst.afterNs],
      samples: burst.samples.get(scope) ?? [],
    }));
  const refusals = new Map(scopes.map((scope) => [scope, refusalOf(runsOf(scope))]));
  const usable = scopes.filter((scope) => refusals.get(scope) === null);

  const isSettled = (scope: ClockScope, leftNs: number) => {
    const runs = runsOf(scope);
    const width = widthOf(runs);
    if (width.widthFrom === "guarantee" && mayWrapWithin(runs, leftNs)) return false;
    return scope !== "device" || uncertainty(rateBounds(runs, width.widthBits)) < rateTolerance;
  };
  for (let leftNs = patienceNs; leftNs > 0 && !usable.every((scope) => isSettled(scope, leftNs)); ) {
    for (let pause = 0; pause < 10; pause++) {
      sampler.sleep(pauseMs);
      // The second finds the device awake, and so is bracketed more tightly.
      bursts.push(sampler.burst(1), sampler.burst(1));
    }
    leftNs = bursts[0].beforeNs + patienceNs - bursts[bursts.length - 1].afterNs;
  }

  const steadyRuns = runsOf("device");
  const steady = usable.includes("device")
    ? describe("device", steadyRuns, (bits) => steadyRate(steadyRuns, bits))
    : undefined;
  return scopes.map((scope) => {
    const refusal = refusals.get(scope);
    if (refusal) return { ...claimedClock(scope), refusal };
    if (scope === "device" && steady) return steady;
    const runs = runsOf(scope);
    return describe(scope, runs, (bits) => {
      if (steady?.hertz) return steady.hertz * ratioOf(runs, bits, steadyRuns, steady.widthBits ?? 64);
      const padded = Array.from({ length: repeats }, () => sampler.burst(longBurst, true));
      return rateAgainstHost(runs.filter(isLong), runsOf(scope, padded), bits);
    });
  });
}

function describe(scope: ClockScope, runs: Run[], rateAt: (bits: number) => number): Clock {
  const width = widthOf(runs);
  const bits = width.widthBits;
  const rate = rateAt(bits);
  const hertz = Number.isFinite(rate) && rate > 0 ? rate : null;
  const inNs = (ticks: number) => (hertz && ticks > 0 ? (ticks * 1e9) / hertz : null);
  const stepTicks = stepOf(runs, bits);
  return {
    scope,
    ...width,
    hertz,
    hertzFrom: hertz ? "measured" : null,
    stepTicks,
    stepNs: inNs(stepTicks),
    readNs: inNs(readTicks(runs, bits)),
    refusal: null,
  };
}

const readingsOf = (run: Run) => run.samples.flat();
const isLong = (run: Run) => run.samples.length > 1;
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

function differences(run: Run, bits: number): number[] {
  const readings = readingsOf(run);
  return readings.slice(1).map((reading, index) => elapsedTicks(readings[index], reading, bits));
}

/** From the end of each sample to the start of the next. */
function gapsOf(run: Run, bits: number): number[] {
  return differences(run, bits).filter((_, index) => index % 2 === 1);
}

function refusalOf(runs: Run[]): string | null {
  if (new Set(runs.flatMap(readingsOf)).size <= 1) return "it always gives the same reading";
  // Time between samples varies with the work between them. A count of reads does not.
  const gaps = runs.flatMap((run) => gapsOf(run, 16));
  if (new Set(gaps).size > 1) return null;
  return gaps[0] === 0 ? "it stands still while a kernel runs" : "it counts its own reads, not time";
}

/** Too narrow a width is still right for short intervals, and too wide a one never is. */
function widthOf(runs: Run[]): { widthBits: number; widthFrom: Clock["widthFrom"] } {
  const readings = runs.flatMap(readingsOf);
  const bits = readings.reduce((all, reading) => all | reading, 0n).toString(2).length;
  if (bits > 32) return { widthBits: 64, widthFrom: "high-word" };
  const half = 1n << BigInt(bits - 1);
  const wraps = readings.some((reading, index) => index > 0 && readings[index - 1] - reading > half);
  return wraps
    ? { widthBits: bits, widthFrom: "wrap" }
    : { widthBits: guaranteedBits, widthFrom: "guarantee" };
}

/** Whether the low word, at about its present rate, either wraps or carries within `ns`. */
function mayWrapWithin(runs: Run[], ns: number): boolean {
  const rates = runs.filter(isLong).map((run) => sum(differences(run, 32)) / (run.hostNs[1] - run.hostNs[0]));
  const latest = Number(runs[runs.length - 1].samples[0][1]);
  // The host's interval includes the launch itself, so the true rate is higher, on a GPU several times.
  return latest + 4 * Math.max(...rates) * ns >= 2 ** 32;
}

/**
 * The rates, in ticks per nanosecond, that agree with every pair of launches: a reading was taken at some
 * time between the host's two, so each pair gives a least and a greatest rate.
 */
function rateBounds(runs: Run[], bits: number): [least: number, greatest: number] {
  const ticks = [0];
  for (let index = 1; index < runs.length; index++) {
    ticks.push(
      ticks[index - 1] + elapsedTicks(runs[index - 1].samples[0][0], runs[index].samples[0][0], bits),
    );
  }
  let [least, greatest] = [0, Infinity];
  for (let late = 1; late < runs.length; late++) {
    for (let early = 0; early < late; early++) {
      const between = ticks[late] - ticks[early];
      const shortestNs = runs[late].hostNs[0] - runs[early].hostNs[1];
      const longestNs = runs[late].hostNs[1] - runs[early].hostNs[0];
      // Close pairs say little, and a coarse step would make them say something false.
      if (shortestNs < 5 * pauseMs * 1e6) continue;
      least = Math.max(least, between / longestNs);
      greatest = Math.min(greatest, between / shortestNs);
    }
  }
  return [least, greatest];
}

/** Bounds that cross mean that the rate changed. */
function uncertainty([least, greatest]: [number, number]): number {
  return Number.isFinite(greatest) && least > 0 ? Math.abs(greatest - least) / (greatest + least) : Infinity;
}

/** NaN if the clock has no one rate. */
function steadyRate(runs: Run[], bits: number): number {
  const bounds = rateBounds(runs, bits);
  return uncertainty(bounds) < 0.01 ? (1e9 * (bounds[0] + bounds[1])) / 2 : Number.NaN;
}

/** From a run's first sample to its last, at the same point in each, so that all clocks cover equal intervals. */
function lengthOf(run: Run, bits: number): number {
  return sum(differences(run, bits).slice(0, -1));
}

/** Readings from different launches may come from different units, so only those of one launch are compared. */
function ratioOf(runs: Run[], bits: number, steadyRuns: Run[], steadyBits: number): number {
  const steady = steadyRuns.filter(isLong);
  return median(
    runs.filter(isLong).map((run, index) => lengthOf(run, bits) / lengthOf(steady[index], steadyBits)),
  );
}

/** A launch costs the host a fixed time beyond its kernel's, which the least disturbed of each kind cancel. */
function rateAgainstHost(shorter: Run[], longer: Run[], bits: number): number {
  const hostNs = (run: Run) => run.hostNs[1] - run.hostNs[0];
  const [short, long] = [shorter, longer].map((runs) =>
    runs.reduce((best, run) => (hostNs(run) < hostNs(best) ? run : best)),
  );
  return (1e9 * (lengthOf(long, bits) - lengthOf(short, bits))) / (hostNs(long) - hostNs(short));
}

function stepOf(runs: Run[], bits: number): number {
  const all = runs.filter(isLong).flatMap((run) => differences(run, bits));
  const moves = all.filter((ticks) => ticks > 0);
  const smallest = moves.reduce((least, ticks) => Math.min(least, ticks));
  const gaps = runs
    .filter(isLong)
    .flatMap((run) => gapsOf(run, bits))
    .slice(-4096);
  const typical = median(gaps);
  // A clock that mostly repeats itself moves by one step when it does move.
  if (typical === 0) return median(moves.filter((ticks) => ticks < 1.5 * smallest));
  // Otherwise every difference is a multiple of the step. In a counter that is scaled from a coarser one it is
  // only nearly so, and less nearly the longer it is, so gaps of about equal length are compared.
  const near = gaps.filter((ticks) => ticks <= 2 * typical);
  const offBy = (ticks: number, step: number) => Math.abs(ticks - step * Math.round(ticks / step));
  const fits = (step: number, slack: number) =>
    offBy(typical, step) <= slack * (1 + typical / 200) &&
    near.filter((ticks) => offBy(ticks - typical, step) <= slack).length >= 0.95 * near.length;
  for (let step = Math.min(smallest + 1, 1 << 14); step > 1; step--) {
    if (fits(step, 0) || (step >= 8 && fits(step, 1) && !fits(step - 1, 0))) return step;
  }
  return 1;
}

/** A mean within each launch, which averages a coarse step out; a median over them, which drops preemptions. */
function readTicks(runs: Run[], bits: number): number {
  const mean = ({ samples }: Run) =>
    sum(samples.map(([first, last]) => elapsedTicks(first, last, bits))) / samples.length;
  return median(runs.filter(isLong).map(mean)) / (readsPerSample - 1);
}
