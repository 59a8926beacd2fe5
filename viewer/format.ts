/** Words for what the views show. */

import type { Unit } from "../src/analysis/report.js";
import { formatTime } from "../src/present/text.js";
import { formatCount, formatPercent } from "../src/quantities.js";
import type { GroupId } from "./launch.js";

export const unknown = formatTime(null);

export function timeIn(unit: Unit, time: number | null | undefined): string {
  return unit === "ns" ? formatTime(time) : formatTime(null, time);
}

/** With as many digits as it takes to tell times `step` apart. */
export function instantIn(unit: Unit, time: number, step: number): string {
  if (unit === "ticks" || time === 0) return formatCount(time);
  const power = Math.min(Math.max(Math.floor(Math.log10(Math.max(time, step)) / 3), 0), 3);
  const decimals = Math.min(Math.max(3 * power - Math.floor(Math.log10(step) + 1e-9), 0), 12);
  return `${(time / 1000 ** power).toFixed(decimals)} ${["ns", "µs", "ms", "s"][power]}`;
}

/** Without the axes that the grid does not use. */
export function formatId(id: GroupId, grid: readonly number[] | null): string {
  const axes = id.findLastIndex((value, axis) => axis === 0 || value > 0 || grid?.[axis] !== 1) + 1;
  return `(${id.slice(0, axes).join(", ")})`;
}

export const shareOf = (part: number | null, whole: number | null) =>
  part !== null && whole ? formatPercent(part / whole) : unknown;

export const sentence = (text: string) =>
  text.replace(/^[a-z]+\b(?![_(.])/, (word) => word[0].toUpperCase() + word.slice(1)) +
  (text.includes("\n") ? "" : ".");
