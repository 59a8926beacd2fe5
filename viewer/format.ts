/** Words for what the views show. */

import type { Unit } from "../src/analysis/report.js";
import { formatCount, formatPercent, plural } from "../src/base/quantities.js";
import type { GroupId } from "../src/present/page/group-ids.js";
import { formatTime } from "../src/present/terminal/text.js";

export const unknown = formatTime(null);

/** NaN is how a column says that a time is unknown. */
export function timeIn(unit: Unit, time: number | null | undefined): string {
  if (time === null || time === undefined || Number.isNaN(time)) return unknown;
  return unit === "ns" ? formatTime(time) : formatTicks(time);
}

/** For a row of any kernel or device, which has one or the other. */
export const timeInEither = (ns: number | null, ticks?: number | null) =>
  ns === null ? timeIn("ticks", ticks) : timeIn("ns", ns);

/** Large counts get three digits, as nanoseconds do, or no table would have room for them. */
function formatTicks(ticks: number): string {
  const rounded = Number(ticks.toPrecision(3));
  const power = Math.min(Math.floor(Math.log10(rounded) / 3), 4);
  if (power < 2) return plural(Math.round(ticks), "tick");
  return `${(rounded / 1000 ** power).toPrecision(3)} ${"MGT"[power - 2]} ticks`;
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
