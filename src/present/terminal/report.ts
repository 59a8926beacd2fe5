/** The report as text for a terminal. */

import { rankedFindings } from "../../analysis/findings/finding.js";
import type { Finding, KernelReport, Report } from "../../analysis/report.js";
import { listAt } from "../../base/lists.js";
import { formatCount, formatPercent, plural } from "../../base/quantities.js";
import { kernelTime } from "../kernel-time.js";
import { formatDevice } from "./devices.js";
import { formatNote } from "./diagnostic.js";
import { formatCost, unjudgedIn } from "./findings.js";
import { formatGrid, formatKernel } from "./kernel.js";
import { formatProbeCost } from "./probe-cost.js";
import { type Colours, coloursIf, formatTime, inert, table } from "./text.js";

export interface FormatOptions {
  readonly colour?: boolean | undefined;
  /** Kernels beyond this many are only ranked. */
  readonly detailed?: number | undefined;
}

const openingFindings = 5;
const skippedNames = 8;
const noLaunches =
  "no launch was recorded: the program ran no kernel, or -k, -s or -c passed over all of them";

export function formatReport(
  report: Report,
  { colour = false, detailed = Infinity }: FormatOptions = {},
): string {
  const colours = coloursIf(colour);
  const { kernels, skipped, defects } = report;
  const titles = titlesOf(kernels);
  const opening = rankedFindings(report).slice(0, openingFindings);
  const unjudged = unjudgedIn(report);
  const section = (kernel: KernelReport, rank: number) => {
    const findings = kernel.findings
      .filter((finding) => !opening.some((said) => said.finding === finding))
      .flatMap((finding) =>
        finding.kind === "cost" ? formatCost(finding, "", colours) : formatCaveat(finding, colours),
      );
    const figures = rank < detailed ? formatKernel(kernel, colours) : [];
    const body = [...figures, ...(figures.length > 0 && findings.length > 0 ? [""] : []), ...findings];
    return body.length > 0
      ? [colours.bold(inert(titles[rank])), ...body.map((line) => line && `  ${line}`)]
      : [];
  };
  const paragraphs = [
    ...opening.map(({ kernel, finding }) => formatCost(finding, titles[kernel], colours)),
    unjudged ? formatNote("note", { message: `${unjudged.words}, ${unjudged.meaning}` }, colours) : [],
    ...report.devices.map((device, index) => [
      ...formatDevice(device, colours),
      ...(kernels.some((kernel) => kernel.device === index && kernel.zones.length > 0)
        ? formatProbeCost(device, colours)
        : []),
    ]),
    kernels.length > 1 ? ranking(kernels, titles, colours) : [],
    ...kernels.map(section),
    formatSkipped(skipped, colours),
    report.warnings.flatMap((warning) => formatNote("warning", warning, colours)),
    kernels.length + skipped.length + report.warnings.length === 0
      ? formatNote("warning", { message: noLaunches }, colours)
      : [],
    [
      `${plural(
        kernels.reduce((sum, { launches }) => sum + launches, 0),
        "launch",
        "launches",
      )} of ` + `${plural(kernels.length, "kernel")}, ${plural(defects.dropped, "record")} dropped`,
    ],
  ];
  return `${paragraphs
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n")}\n`;
}

function formatCaveat({ message, advice, confirmed }: Finding, colours: Colours): string[] {
  const whole = message + (confirmed ? "" : " (unconfirmed)") + (advice ? `; ${advice}` : "");
  return formatNote("note", { message: whole }, colours);
}

/** One note for each reason, since a library's kernels are skipped by the dozen. */
function formatSkipped(skipped: Report["skipped"], colours: Colours): string[] {
  const byReason = new Map<string, string[]>();
  for (const { kernel, reason } of skipped) listAt(byReason, reason).push(inert(kernel));
  return [...byReason].flatMap(([reason, kernels]) => {
    const names = [...new Set(kernels)];
    const rest = names.splice(skippedNames).length;
    const more = rest > 0 ? ` and ${formatCount(rest)} more that --json lists` : "";
    return formatNote("skipped", { message: `${names.join(", ")}${more}: ${reason}` }, colours);
  });
}

/** Kernels that share a name are told apart by whatever differs. */
export function titlesOf(kernels: readonly KernelReport[]): string[] {
  const byName = new Map<string, KernelReport[]>();
  for (const kernel of kernels) byName.set(kernel.name, [...(byName.get(kernel.name) ?? []), kernel]);
  return kernels.map((kernel) => {
    const namesakes = byName.get(kernel.name) ?? [];
    const differs = (of: (other: KernelReport) => unknown) =>
      namesakes.some((other) => of(other) !== of(kernel));
    const constants = Object.entries(kernel.specialisation).filter(([key]) =>
      differs((other) => other.specialisation[key]),
    );
    const isSplit = namesakes.some(
      (other) =>
        other.id === kernel.id && other.rank === kernel.rank && String(other.grid) !== String(kernel.grid),
    );
    return [
      kernel.name,
      differs((other) => other.id) && `#${kernel.id.slice(0, 6)}`,
      ...constants.map(([key, value]) => `${key}=${value}`),
      isSplit && kernel.grid && `[${formatGrid(kernel.grid)}]`,
      kernel.rank !== undefined && `in rank ${kernel.rank}`,
      differs((other) => other.device) && `on device ${kernel.device}`,
    ]
      .filter(Boolean)
      .join(" ");
  });
}

function ranking(kernels: readonly KernelReport[], titles: readonly string[], colours: Colours): string[] {
  const [heading, ...rows] = table("rrrrrrl", [
    ["share", "time", "launches", "groups", "median", "max", "kernel"],
    ...kernels.map((kernel, rank) => [
      kernel.share === null ? "–" : formatPercent(kernel.share),
      formatTime(...kernelTime(kernel)),
      formatCount(kernel.launches),
      formatCount(kernel.groups),
      formatTime(kernel.groupNs.median, kernel.groupTicks?.median),
      formatTime(kernel.groupNs.max, kernel.groupTicks?.max),
      titles[rank] + (kernel.dropped > 0 ? ` (${formatCount(kernel.dropped)} dropped)` : ""),
    ]),
  ]);
  return [colours.dim(heading), ...rows];
}
