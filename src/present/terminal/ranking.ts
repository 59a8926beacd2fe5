/** The table of kernels, the costliest first. */

import { sum } from "../../analysis/numbers.js";
import type { KernelReport } from "../../analysis/report.js";
import { formatCount, formatPercent } from "../../base/quantities.js";
import { kernelTime } from "../kernel-time.js";
import { type Colours, formatTime, table } from "./text.js";

const briefRows = 12;

export function formatRanking(
  kernels: readonly KernelReport[],
  titles: readonly string[],
  colours: Colours,
  isBrief: boolean,
): string[] {
  const shown = isBrief && kernels.length > briefRows ? briefRows - 1 : kernels.length;
  const rest = kernels.slice(shown);
  const [heading, ...rows] = table("rrrrrrl", [
    ["share", "time", "launches", "groups", "median", "max", "kernel"],
    ...kernels.slice(0, shown).map((kernel, rank) => rowOf([kernel], titles[rank])),
    ...(rest.length > 0 ? [rowOf(rest, `(${formatCount(rest.length)} others)`)] : []),
  ]);
  return [colours.dim(heading), ...rows];
}

/** Several kernels have sums, and no median. Ticks of different devices do not add up. */
function rowOf(kernels: readonly KernelReport[], title: string): string[] {
  const [one] = kernels.length === 1 ? kernels : [];
  const totalOf = (of: (kernel: KernelReport) => number | null | undefined) =>
    kernels.every((kernel) => typeof of(kernel) === "number")
      ? sum(kernels, (kernel) => of(kernel) ?? 0)
      : null;
  const [share, dropped] = [totalOf((kernel) => kernel.share), sum(kernels, (kernel) => kernel.dropped)];
  return [
    share === null ? "–" : formatPercent(share),
    one ? formatTime(...kernelTime(one)) : formatTime(totalOf((kernel) => kernelTime(kernel)[0])),
    formatCount(sum(kernels, ({ launches }) => launches)),
    formatCount(sum(kernels, ({ groups }) => groups)),
    one ? formatTime(one.groupNs.median, one.groupTicks?.median) : "",
    one ? formatTime(one.groupNs.max, one.groupTicks?.max) : "",
    title + (dropped > 0 ? ` (${formatCount(dropped)} dropped)` : ""),
  ];
}
