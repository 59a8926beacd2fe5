/**
 * The first index from `from` up to `to` whose value is above `bound`, or `to`. The values must not fall.
 * It gallops, so a painter that steps through a row pays for the distance that it skips, not for the row's length.
 */
export function firstAbove(values: ArrayLike<number>, bound: number, from = 0, to = values.length): number {
  let low = from;
  let stride = 1;
  for (; low + stride <= to && values[low + stride - 1] <= bound; stride *= 2) low += stride;
  let high = Math.min(low + stride - 1, to);
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] <= bound) low = middle + 1;
    else high = middle;
  }
  return low;
}

export const clamp = (value: number, least: number, most: number) => Math.max(Math.min(value, most), least);

/** The largest of the values, or `least`. Spreading a long column into `Math.max` would overflow the stack. */
export function largestOf(values: ArrayLike<number>, least = 0): number {
  let largest = least;
  for (let at = 0; at < values.length; at++) if (values[at] > largest) largest = values[at];
  return largest;
}
