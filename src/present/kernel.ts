/** One kernel's part of the terminal report. */

import type { KernelReport, Spread, ZoneTreeRow } from "../analysis/report.js";
import { shortPlace } from "../probes/sites.js";
import { formatCount, formatNs, formatPercent, plural } from "../quantities.js";
import { bars, type Colours, inert, table } from "./text.js";

const slowestShown = 5;
const plotHeight = 3;
const labelWidth = 13;

/** A time that is in nanoseconds, or in ticks, or unknown. */
export function formatTime(ns: number | null | undefined, ticks?: number | null): string {
  if (typeof ns === "number") return formatNs(ns);
  return typeof ticks === "number" ? `${formatCount(ticks)} ticks` : "–";
}

export function formatGrid(grid: readonly number[]): string {
  return grid.slice(0, Math.max(grid.findLastIndex((size) => size !== 1) + 1, 1)).join("×");
}

function spreadOf(ns: KernelReport["groupNs"] | null, ticks: Spread | null | undefined) {
  return (key: keyof Spread) => formatTime(ns?.[key], ticks?.[key]);
}

export function formatKernel(kernel: KernelReport, colours: Colours): string[] {
  const labelled = (label: string, lines: string[]) =>
    lines.map(
      (line, index) => (index === 0 ? colours.dim(label.padEnd(labelWidth)) : " ".repeat(labelWidth)) + line,
    );
  const zones = zoneTable(kernel);
  return [
    ...labelled("launches", [launchLine(kernel)]),
    ...labelled("probes", slowdownLines(kernel)),
    ...labelled("work-groups", groupLines(kernel, colours)),
    ...labelled("slowest", slowestLines(kernel)),
    ...labelled("running", concurrencyLines(kernel, colours)),
    ...(zones.length > 0 ? ["", colours.dim(zones[0]), ...zones.slice(1)] : []),
  ];
}

function launchLine({ launches, grid, launchNs, launchTicks }: KernelReport): string {
  const size = grid ? `of ${formatGrid(grid)} work-groups` : "of several sizes (see --by grid)";
  const time = spreadOf(launchNs, launchTicks);
  const range =
    launches > 1 ? `median ${time("median")}, from ${time("min")} to ${time("max")}` : time("median");
  return `${formatCount(launches)} ${size}${(launchNs ?? launchTicks) ? `: ${range}` : ""}`;
}

function slowdownLines({ slowdown, slowdownRange }: KernelReport): string[] {
  if (slowdown === null || !slowdownRange) return [];
  const range = slowdownRange.map((ratio) => ratio.toFixed(2)).join(" to ");
  return [
    `launches take ${slowdown.toFixed(2)} times as long as without (median; pairs range from ${range})`,
  ];
}

function groupLines(
  { groups, groupNs, groupTicks, groupHistogram, dropped }: KernelReport,
  colours: Colours,
): string[] {
  const loss = dropped > 0 ? colours.yellow(` (${plural(dropped, "record")} dropped)`) : "";
  if (groups === 0) return [`none recorded${loss}`];
  const time = spreadOf(groupNs, groupTicks);
  const figures = (["min", "median", "p99", "max"] as const).map((key) => `${key} ${time(key)}`);
  const shape = `${time("min")} ${colours.cyan(`▕${bars(groupHistogram, 1)}▏`)} ${time("max")} ${colours.dim("(log scale)")}`;
  return [`${formatCount(groups)}${loss}: ${figures.join(", ")}`, ...(groups > 1 ? [shape] : [])];
}

function slowestLines({ slowestGroups, groupNs, groupTicks }: KernelReport): string[] {
  const median = groupNs.median ?? groupTicks?.median;
  const rows = slowestGroups.slice(0, slowestShown).map(({ id, launch, ns, ticks }) => {
    const multiple = median ? `${((ns ?? ticks ?? 0) / median).toFixed(1)} × median` : "";
    return [`(${id.join(", ")})`, `launch ${launch}`, formatTime(ns, ticks), multiple];
  });
  return table("llrr", rows);
}

function concurrencyLines({ concurrency, launchNs, launchTicks }: KernelReport, colours: Colours): string[] {
  if (!concurrency) return [];
  const peak = Math.max(...concurrency.groups);
  const scale = `${peak < 10 ? peak.toFixed(1) : formatCount(peak)} work-groups`;
  const [start, end] = [
    `launch ${concurrency.launch}, the longest`,
    formatTime(launchNs?.max, launchTicks?.max),
  ];
  const plot = bars(concurrency.groups, plotHeight).map((line) => colours.cyan(line));
  return [
    `${plot[0]} ${scale}`,
    ...plot.slice(1),
    colours.dim(start + end.padStart(concurrency.groups.length - start.length)),
  ];
}

function zoneTable(kernel: KernelReport): string[] {
  if (kernel.zoneTree.length === 0) return [];
  const hasVisits = kernel.zoneTree.some((zone) => zone.visitNs ?? zone.visitTicks);
  const all = kernel.totalNs ?? kernel.totalTicks;
  const times = (row: KernelReport | ZoneTreeRow) => [
    formatTime(row.totalNs, row.totalTicks),
    formatTime(row.selfNs, row.selfTicks),
    all ? formatPercent((row.selfNs ?? row.selfTicks ?? 0) / all) : "–",
  ];
  const zoneRow = (zone: ZoneTreeRow) => {
    const mean = (total: number | null | undefined) =>
      typeof total === "number" && zone.count ? total / zone.count : null;
    const visit = spreadOf(zone.visitNs, zone.visitTicks);
    return [
      "  ".repeat(zone.depth + 1) + inert(zone.name),
      formatCount(zone.count),
      ...times(zone),
      zone.belowResolution ? "< step" : formatTime(mean(zone.totalNs), mean(zone.totalTicks)),
      ...(hasVisits ? [visit("median"), visit("p99"), visit("max")] : []),
      shortPlace(zone),
    ];
  };
  return table(hasVisits ? "lrrrrrrrrl" : "lrrrrrl", [
    ["zone", "count", "total", "self", "self %", "mean", ...(hasVisits ? ["median", "p99", "max"] : [])],
    ["(kernel)", formatCount(kernel.streams), ...times(kernel)],
    ...kernel.zoneTree.map(zoneRow),
  ]);
}
