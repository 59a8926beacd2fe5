/** A diff as text for a terminal. */

import type { Diff, KernelDiff, ZoneDiff } from "../analysis/diff/diff.js";
import { formatCount, formatPercent, plural } from "../quantities.js";
import { formatNote } from "./diagnostic.js";
import { type Colours, coloursIf, formatTime, inert, table } from "./text.js";

type Row = KernelDiff | ZoneDiff;

const measureNames = { span: "", dispatch: " (by the API's timestamps)", total: " (summed over sub-groups)" };

const signed = (fraction: number) => (fraction < 0 ? "−" : "+") + formatPercent(Math.abs(fraction));

export function formatDiff(
  diff: Diff,
  { colour = false }: { readonly colour?: boolean | undefined } = {},
): string {
  const colours = coloursIf(colour);
  const unpaired = (label: string, names: readonly string[]) =>
    names.length > 0 ? formatNote(label, { message: names.map(inert).join(", ") }, colours) : [];
  const paragraphs = [
    diff.kernels.length > 0 ? changes(diff, colours) : [],
    [...unpaired("only before", diff.onlyBefore), ...unpaired("only after", diff.onlyAfter)],
    diff.warnings.flatMap((warning) => formatNote("warning", warning, colours)),
    diff.failAbove === null ? [] : [outcome(diff, colours)],
  ];
  return paragraphs
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.join("\n")}\n`)
    .join("\n");
}

function changes({ kernels, confidence }: Diff, colours: Colours): string[] {
  const rows = kernels.flatMap((kernel): Row[] => [kernel, ...kernel.zones]);
  const [heading, ...lines] = table("rrrrlrl", [
    ["before", "after", "change", `${100 * confidence}% interval`, "", "count", "kernel, zone"],
    ...rows.map(cellsOf),
  ]);
  const paints = { slower: colours.red, faster: colours.green, "": String };
  return [
    colours.dim(heading),
    ...lines.map((line, index) => paints[verdictOf(rows[index])](line)),
    colours.dim(
      "Times are for one launch; a zone's is summed over sub-groups. The count is of launches, or of visits in one.",
    ),
  ];
}

function cellsOf(row: Row): string[] {
  const [counts, title] =
    "zones" in row
      ? [[row.beforeLaunches, row.afterLaunches], titleOf(row) + measureNames[row.measure ?? "span"]]
      : [[row.beforeCount, row.afterCount], `  ${row.name}`];
  return [
    formatTime(row.beforeNs, row.beforeTicks),
    formatTime(row.afterNs, row.afterTicks),
    row.change === null ? "–" : signed(row.change),
    row.interval?.map(signed).join(" to ") ?? "–",
    verdictOf(row),
    [...new Set(counts.map((count) => (count === null ? "–" : formatCount(count))))].join(" → "),
    title,
  ];
}

const titleOf = ({ name, afterName }: KernelDiff) => (name === afterName ? name : `${name} → ${afterName}`);

/** Only what the interval vouches for. */
function verdictOf({ interval }: Row): "slower" | "faster" | "" {
  if (!interval) return "";
  return interval[0] > 0 ? "slower" : interval[1] < 0 ? "faster" : "";
}

function outcome({ kernels, failAbove, passed }: Diff, colours: Colours): string {
  const failed = kernels.filter((kernel) => kernel.failed).map(titleOf);
  if (passed) return `${colours.green("passed")}: no kernel is shown to be more than ${failAbove}% slower`;
  const reason =
    failed.length > 0
      ? `${plural(failed.length, "kernel is", "kernels are")} more than ${failAbove}% slower: ${inert(failed.join(", "))}`
      : "no kernel could be compared";
  return `${colours.red("failed")}: ${reason}`;
}
