/** Tables made from columns, and the cells that they have in common. */

import { type Timed, timeOf } from "../../analysis/report.js";
import { formatPercent } from "../../base/quantities.js";
import { formatTime, table } from "./text.js";

export type Column<Row> = readonly [heading: string, alignment: "l" | "r", cell: (row: Row) => string];

export function tableOf<Row>(columns: readonly Column<Row>[], rows: readonly Row[]): string[] {
  const cells = rows.map((row) => columns.map(([, , cell]) => cell(row)));
  return table(columns.map(([, alignment]) => alignment).join(""), [
    columns.map(([heading]) => heading),
    ...cells,
  ]);
}

export function timeIn<Name extends string>(row: Timed<Name>, name: Name, divisor = 1): string {
  const time = divisor > 0 ? timeOf(row, name) : null;
  if (time === null) return formatTime(null);
  return `${name}Ticks` in row ? formatTime(null, time / divisor) : formatTime(time / divisor);
}

export const shareOf = (part: number | null, whole: number | null) =>
  part !== null && whole ? formatPercent(part / whole) : "–";
