/** The tables of a kernel's zones and of its hottest lines. Each begins with its heading. */

import {
  type KernelReport,
  type LineReport,
  type Spread,
  timeOf,
  type ZoneTreeRow,
} from "../../analysis/report.js";
import { formatCount, plural } from "../../base/quantities.js";
import { isNamed, shortPlace } from "../../planner/sites.js";
import { type Column, shareOf, tableOf, timeIn } from "./tables.js";
import { firstFew, formatTime, inert } from "./text.js";

const linesShown = 5;
const sourceWidth = 72;
const siteWidth = 48;
const foldedNames = 2;

export function zoneTable(kernel: KernelReport, isBrief: boolean): string[] {
  if (kernel.zoneTree.length === 0) return [];
  type Row = KernelReport | ZoneTreeRow;
  const ofZone = (cell: (zone: ZoneTreeRow) => string) => (row: Row) => ("depth" in row ? cell(row) : "");
  // A mark is an instant, and has only a count.
  const ofTime = (cell: (row: Row) => string) => (row: Row) =>
    "depth" in row && row.kind === "mark" ? "" : cell(row);
  const visit = (key: keyof Spread): Column<Row> => [
    key,
    "r",
    ofZone((zone) => formatTime(zone.visitNs?.[key], zone.visitTicks?.[key])),
  ];
  const corrections: Column<Row>[] = [
    ["probes", "r", (row) => timeIn(row, "probe") + ("depth" in row && row.mostlyProbe ? "!" : " ")],
    ["net total", "r", (row) => timeIn(row, "correctedTotal")],
    ["net self", "r", (row) => timeIn(row, "correctedSelf")],
  ];
  const hasVisits = kernel.zoneTree.some((zone) => zone.visitNs ?? zone.visitTicks);
  const times: Column<Row>[] = [
    ["total", "r", (row) => timeIn(row, "total")],
    ["self", "r", (row) => timeIn(row, "self")],
    [
      "self %",
      "r",
      (row) => ("overlaps" in row ? "" : shareOf(timeOf(row, "self"), timeOf(kernel, "total"))),
    ],
    ["mean", "r", ofZone((zone) => (zone.belowResolution ? "< step" : timeIn(zone, "total", zone.count)))],
    ...(hasVisits ? [visit("median"), visit("p99"), visit("max")] : []),
    ...(timeOf(kernel, "probe") === null ? [] : corrections),
  ];
  const isFolded = ({ count }: ZoneTreeRow) => isBrief && kernel.streams > 0 && count === 0;
  const folded = [...new Set(kernel.zoneTree.filter(isFolded).map(labelOf))];
  const rows = tableOf<Row>(
    [
      ["zone", "l", (row) => ("depth" in row ? "  ".repeat(row.depth + 1) + labelOf(row) : "(kernel)")],
      [
        "count",
        "r",
        (row) => (kernel.streams > 0 ? formatCount("depth" in row ? row.count : row.streams) : "–"),
      ],
      ...times.map(([heading, alignment, cell]): Column<Row> => [heading, alignment, ofTime(cell)]),
      ["", "l", ofZone(shortPlace)],
    ],
    [kernel, ...kernel.zoneTree.filter((zone) => !isFolded(zone))],
  );
  const count = kernel.zoneTree.filter(isFolded).length;
  if (count === 0) return rows;
  return [...rows, inert(`  (${plural(count, "row")} without a visit: ${firstFew(folded, foldedNames)})`)];
}

function labelOf(zone: ZoneTreeRow): string {
  const { name, kind, overlaps } = zone;
  const label = isNamed(zone) ? name : shorten(name, siteWidth);
  return label + (kind === "mark" ? " (mark)" : overlaps ? " (overlaps)" : "");
}

/** Named zones alone need none: their lines say only `KC_BEGIN`. */
export function lineTable(kernel: KernelReport): string[] {
  if (kernel.lines.length === 0 || kernel.zones.every(isNamed)) return [];
  const isCorrected = timeOf(kernel, "probe") !== null;
  const [self, total] = isCorrected
    ? (["correctedSelf", "correctedTotal"] as const)
    : (["self", "total"] as const);
  return tableOf<LineReport>(
    [
      ["hottest lines", "l", shortPlace],
      [isCorrected ? "net self" : "self", "r", (line) => timeIn(line, self)],
      [
        isCorrected ? "net share" : "share",
        "r",
        (line) => shareOf(timeOf(line, self), timeOf(kernel, total)),
      ],
      ["", "l", ({ text, sites }) => shorten(text ?? sites.join(", "), sourceWidth)],
    ],
    kernel.lines.slice(0, linesShown),
  );
}

function shorten(source: string, width: number): string {
  const characters = [...source.trim().replaceAll("\t", " ")];
  return characters.length > width ? `${characters.slice(0, width - 1).join("")}…` : characters.join("");
}
