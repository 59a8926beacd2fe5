import { formatCount, plural } from "../../base/quantities.js";
import type { Checked } from "../../lowering/clock-file.js";
import { hasDriverWidth } from "../../lowering/clock-review.js";
import { inert, table } from "./text.js";

/** As many as Clang shows. An unrolled loop can repeat one mistake thousands of times. */
export const shownErrors = 20;

/** The verdict of `check`, and for a module that passes, the counter behind each scope that it reads. */
export function formatChecked(file: string, { target, reads, errors }: Checked): string {
  if (errors.length > 0) {
    const rest = errors.length > shownErrors ? `; ${shownErrors} are shown, and --json lists them all` : "";
    return `${inert(file)}: ${plural(errors.length, "error")} for ${target}${rest}\n`;
  }
  if (reads.length === 0) return `${inert(file)}: no clock reads to check\n`;
  const counts = new Map<string, { cells: string[]; count: number }>();
  for (const { scope, counter } of reads) {
    const bits = counter ? `${counter.widthBits}${hasDriverWidth(counter) ? " or more" : ""}` : "";
    const cells = [scope ?? "at run time", counter?.instruction ?? "as the scope says", bits];
    counts.set(cells.join(), { cells, count: (counts.get(cells.join())?.count ?? 0) + 1 });
  }
  const rows = [...counts.values()].map(({ cells, count }) => [formatCount(count), ...cells]);
  const lines = table("rlll", [["Reads", "Scope", "Counter", "Bits"], ...rows]);
  return `${inert(file)}: ${plural(reads.length, "clock read")}, valid for ${target}\n  ${lines.join("\n  ")}\n`;
}
