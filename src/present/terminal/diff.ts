/** A diff as text for a terminal. */

import type { Diff, KernelDiff, ZoneDiff } from "../../analysis/diff/diff.js";
import { assumedNoise, measuresNoise } from "../../analysis/diff/estimate.js";
import { formatCount, formatPercent, plural } from "../../base/quantities.js";
import { formatNote } from "./diagnostic.js";
import { type Colours, coloursIf, formatTime, inert, table, textWidth, wrap } from "./text.js";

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

function changes(diff: Diff, colours: Colours): string[] {
  const rows = diff.kernels.flatMap((kernel): Row[] => [kernel, ...kernel.zones]);
  const [heading, ...lines] = table("rrrrlrrl", [
    ["before", "after", "change", `${100 * diff.confidence}% interval`, "", "count", "total", "kernel, zone"],
    ...rows.map(cellsOf),
  ]);
  const paints = { slower: colours.red, faster: colours.green, "": String };
  return [
    colours.dim(heading),
    ...lines.map((line, index) => paints[verdictOf(rows[index])](line)),
    ...wrap(legendOf(diff), textWidth).map((line) => colours.dim(line)),
  ];
}

function legendOf({ beforeRecordings, afterRecordings }: Diff): string {
  const noise = measuresNoise(beforeRecordings + afterRecordings)
    ? `The noise between runs is measured from ${plural(beforeRecordings, "recording")} before and ${afterRecordings} after.`
    : `Runs are taken to differ by up to ${100 * assumedNoise}%. To see smaller changes, record each side three ` +
      "times: kclock diff BEFORE… --against AFTER…";
  return (
    "Times are for one launch; a zone's is summed over sub-groups. The count is of launches, or of visits in one. " +
    `The total is of all launches in a recording. ${noise}`
  );
}

const fromTo = (before: string, after: string) => (before === after ? before : `${before} → ${after}`);
const countOf = (count: number | null) => (count === null ? "–" : formatCount(count));

function cellsOf(row: Row): string[] {
  return [
    formatTime(row.beforeNs, row.beforeTicks),
    formatTime(row.afterNs, row.afterTicks),
    row.change === null ? "–" : signed(row.change),
    row.interval?.map(signed).join(" to ") ?? "–",
    verdictOf(row),
    ...("zones" in row
      ? kernelCellsOf(row)
      : [fromTo(countOf(row.beforeCount), countOf(row.afterCount)), "", `  ${row.name}`]),
  ];
}

function kernelCellsOf(kernel: KernelDiff): string[] {
  return [
    fromTo(countOf(kernel.beforeLaunches), countOf(kernel.afterLaunches)),
    [
      formatTime(kernel.beforeTotalNs, kernel.beforeTotalTicks),
      formatTime(kernel.afterTotalNs, kernel.afterTotalTicks),
    ].join(" → "),
    kernel.title + measureNames[kernel.measure ?? "span"],
  ];
}

/** Only what the interval vouches for. */
function verdictOf({ interval }: Row): "slower" | "faster" | "" {
  if (!interval) return "";
  return interval[0] > 0 ? "slower" : interval[1] < 0 ? "faster" : "";
}

function outcome({ kernels, failAbove, passed }: Diff, colours: Colours): string {
  const failed = kernels.filter((kernel) => kernel.failed).map(({ title }) => title);
  if (passed) return `${colours.green("passed")}: no kernel is shown to be more than ${failAbove}% slower`;
  const reason =
    failed.length > 0
      ? `${plural(failed.length, "kernel is", "kernels are")} more than ${failAbove}% slower: ${inert(failed.join(", "))}`
      : "no kernel could be compared";
  return `${colours.red("failed")}: ${reason}`;
}
