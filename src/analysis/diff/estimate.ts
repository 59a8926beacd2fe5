/**
 * The ratio of two times, with a confidence interval over launches.
 *
 * One preempted launch would move a mean, and a median of five launches has no useful interval. So the centre is
 * the 20% trimmed mean, with the standard error and degrees of freedom of Yuen's test (Biometrika 61, 1974).
 */

import { totalOf } from "../numbers.js";

export const confidence = 0.95;

const trimmedShare = 0.2;

export interface Estimate {
  readonly centre: number;
  /** Of the centre. NaN from a single value. */
  readonly variance: number;
  readonly freedom: number;
}

export function estimate(values: readonly number[]): Estimate {
  const sorted = values.toSorted((a, b) => a - b);
  const cut = Math.floor(trimmedShare * sorted.length);
  const kept = sorted.slice(cut, sorted.length - cut);
  const winsorised = sorted.map((value) => Math.min(Math.max(value, kept[0]), kept[kept.length - 1]));
  const mean = totalOf(winsorised) / winsorised.length;
  const squares = totalOf(winsorised.map((value) => (value - mean) ** 2));
  const freedom = kept.length - 1;
  return {
    centre: totalOf(kept) / kept.length,
    variance: freedom > 0 ? squares / (kept.length * freedom) : Number.NaN,
    freedom,
  };
}

/** The weighted sum of independent estimates, with Welch and Satterthwaite's degrees of freedom. */
export function combine(parts: readonly Estimate[], weights: readonly number[]): Estimate {
  const variances = parts.map(({ variance }, index) => variance * weights[index] ** 2);
  const variance = totalOf(variances);
  return {
    centre: totalOf(parts.map(({ centre }, index) => centre * weights[index])),
    variance,
    freedom:
      variance > 0
        ? variance ** 2 / totalOf(variances.map((one, index) => one ** 2 / parts[index].freedom))
        : 1,
  };
}

/** Fractions: 0.1 is a tenth longer. */
export interface Change {
  /** Null where a time is unknown, or there was none before. */
  readonly change: number | null;
  /** Null too where either side has a single launch. */
  readonly interval: readonly [number, number] | null;
}

export function changeOf(before: Estimate, after: Estimate): Change {
  if (!(before.centre > 0 && after.centre >= 0)) return { change: null, interval: null };
  const ratio = after.centre / before.centre;
  // On a logarithmic scale, where a ratio is a difference and its interval cannot reach below zero.
  const { variance, freedom } = combine([before, after], [1 / before.centre, 1 / after.centre]);
  const factor = Math.exp(studentQuantile(freedom) * Math.sqrt(variance));
  return {
    change: ratio - 1,
    interval: Number.isFinite(factor) ? [ratio / factor - 1, ratio * factor - 1] : null,
  };
}

/** The 97.5th percentile of Student's t for 1 to 5 degrees of freedom, and of the normal distribution. */
const smallQuantiles = [12.706, 4.303, 3.182, 2.776, 2.571];
const z = 1.959964;

/** Beyond the table, by the series in Abramowitz and Stegun, 26.7.5. The degrees are rounded down, to be safe. */
function studentQuantile(freedom: number): number {
  const n = Math.max(Math.floor(freedom + 1e-9), 1);
  const terms = [
    (z ** 3 + z) / 4,
    (5 * z ** 5 + 16 * z ** 3 + 3 * z) / 96,
    (3 * z ** 7 + 19 * z ** 5 + 17 * z ** 3 - 15 * z) / 384,
  ];
  return smallQuantiles.at(n - 1) ?? z + totalOf(terms.map((term, index) => term / n ** (index + 1)));
}
