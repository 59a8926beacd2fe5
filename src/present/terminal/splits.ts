/** The tables that divide a kernel's time by role, sub-group, payload and rank. Each begins with its heading. */

import { isWait } from "../../analysis/kernel/site-times.js";
import { greatest, sum } from "../../analysis/numbers.js";
import {
  type Activity,
  type KernelReport,
  type PayloadReport,
  type RankReport,
  type RoleReport,
  type SiteTime,
  type SubGroupReport,
  timeOf,
} from "../../analysis/report.js";
import { formatCount, formatRanges } from "../../base/quantities.js";
import { type Column, shareOf, tableOf, timeIn } from "./tables.js";
import { formatTime } from "./text.js";

const payloadsShown = 16;

function activityColumns(rows: readonly Activity[]): Column<Activity>[] {
  const part = (name: "busy" | "waiting"): Column<Activity>[] =>
    rows.some((row) => timeOf(row, name) !== null)
      ? [[name, "r", (row) => shareOf(timeOf(row, name), timeOf(row, "total"))]]
      : [];
  return [
    ["mean life", "r", (row) => timeIn(row, "total", row.streams)],
    ...part("busy"),
    ...part("waiting"),
  ];
}

export function roleTable({ roles }: KernelReport): string[] {
  if (roles.length === 0) return [];
  const chief = (heading: string, isAmong: (zone: SiteTime) => boolean): Column<RoleReport> => [
    heading,
    "l",
    (role) => {
      const zone = greatest(role.zones.filter(isAmong), (zone) => timeOf(zone, "self") ?? 0);
      return zone ? `${zone.name} (${shareOf(timeOf(zone, "self"), timeOf(role, "total"))})` : "";
    },
  ];
  return tableOf<RoleReport>(
    [
      ["role", "l", ({ name }) => name],
      ["sub-groups", "l", ({ subGroups }) => formatRanges(subGroups)],
      ...activityColumns(roles),
      chief("mostly in", (zone) => !isWait(zone)),
      ...(timeOf(roles[0], "waiting") === null ? [] : [chief("waits at", isWait)]),
    ],
    roles,
  );
}

export function subGroupTable({ subGroups = [] }: KernelReport): string[] {
  if (subGroups.length === 0) return [];
  const lives = tableOf<SubGroupReport>(
    [
      ["sub-group", "r", ({ subGroup }) => String(subGroup)],
      ["streams", "r", ({ streams }) => formatCount(streams)],
      ...activityColumns(subGroups),
    ],
    subGroups,
  );
  const rows = subGroups
    .flatMap(({ subGroup, zones }) => zones.map((zone) => ({ ...zone, subGroup })))
    .sort((a, b) => a.name.localeCompare(b.name, "en") || a.subGroup - b.subGroup);
  const zones = tableOf<(typeof rows)[number]>(
    [
      ["zone", "l", ({ name }) => name],
      ["sub-group", "r", ({ subGroup }) => String(subGroup)],
      ["count", "r", ({ count }) => formatCount(count)],
      ["total", "r", (row) => timeIn(row, "total")],
      ["self", "r", (row) => timeIn(row, "self")],
      ["mean", "r", (row) => timeIn(row, "total", row.count)],
    ],
    rows,
  );
  return rows.length > 0 ? [...lives, "", ...zones] : lives;
}

export function payloadTable({ payloads = [] }: KernelReport): string[] {
  if (payloads.length === 0) return [];
  const isAlike = (a: PayloadReport, b: PayloadReport | undefined) =>
    a.name === b?.name && a.file === b.file && a.line === b.line;
  // A site's rows are together, the longest first.
  const shown = payloads.filter((row, at) => !isAlike(row, payloads[at - payloadsShown]));
  const lines = tableOf<PayloadReport>(
    [
      ["zone", "l", ({ name }) => name],
      ["payload", "r", ({ payload }) => String(payload ?? "others")],
      ["count", "r", ({ count }) => formatCount(count)],
      ["total", "r", (row) => timeIn(row, "total")],
      ["mean", "r", (row) => timeIn(row, "total", row.count)],
      ["max", "r", (row) => timeIn(row, "max")],
    ],
    shown,
  );
  const more = payloads.length - shown.length;
  return more > 0 ? [...lines, `and ${formatCount(more)} shorter ones, which --json has`] : lines;
}

export function rankTable({ ranks }: KernelReport): string[] {
  if (ranks.length < 2) return [];
  const mean = ranks.some(({ ns }) => ns === null) ? 0 : sum(ranks, ({ ns }) => ns ?? 0) / ranks.length;
  return tableOf<RankReport>(
    [
      ["rank", "r", ({ rank }) => String(rank)],
      ["launches", "r", ({ launches }) => formatCount(launches)],
      ["time", "r", ({ ns }) => formatTime(ns)],
      ["÷ mean", "r", ({ ns }) => (ns !== null && mean > 0 ? (ns / mean).toFixed(2) : "–")],
      ["host", "l", ({ host }) => host ?? ""],
    ],
    ranks,
  );
}
