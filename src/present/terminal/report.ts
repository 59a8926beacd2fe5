/** The report as text for a terminal. */

import { rankedFindings } from "../../analysis/findings/finding.js";
import { sum } from "../../analysis/numbers.js";
import type { KernelReport, Report } from "../../analysis/report.js";
import { plural } from "../../base/quantities.js";
import { titlesOf } from "../titles.js";
import { formatDevice } from "./devices.js";
import { formatNote } from "./diagnostic.js";
import { formatCost, unjudgedIn } from "./findings.js";
import { formatKernel } from "./kernel.js";
import { formatCaveat, formatSkipped, SharedNotes } from "./notes.js";
import { formatProbeCost } from "./probe-cost.js";
import { formatRanking } from "./ranking.js";
import { type Colours, coloursIf, inert } from "./text.js";

export interface FormatOptions {
  readonly colour?: boolean | undefined;
  /** Makes the report brief: only so many kernels have their figures, and long tables are cut. */
  readonly detailed?: number | undefined;
}

/** What the commands pass as `detailed`, unless they are given `--all`. */
export const usuallyDetailed = 3;

const noLaunches =
  "no launch was recorded: the program ran no kernel, or -k, -s or -c passed over all of them";

export function formatReport(
  report: Report,
  { colour = false, detailed = Infinity }: FormatOptions = {},
): string {
  const colours = coloursIf(colour);
  const { kernels, skipped, warnings } = report;
  const isBrief = detailed < Infinity;
  const titles = titlesOf(kernels);
  const opening = rankedFindings(report).slice(0, kernels.length > detailed ? 3 : 5);
  const shared = new SharedNotes(kernels, detailed);
  const said = new Set([...opening.map(({ finding }) => finding), ...shared.findings]);
  const unjudged = unjudgedIn(report);
  const section = (kernel: KernelReport, rank: number) => {
    const findings = kernel.findings
      .filter((finding) => !said.has(finding))
      .flatMap((finding) =>
        finding.kind === "cost" ? formatCost(finding, "", colours) : formatCaveat(finding, colours),
      );
    const body = [
      ...formatKernel(kernel, colours, isBrief),
      ...(findings.length > 0 ? [""] : []),
      ...findings,
    ];
    return [colours.bold(inert(titles[rank])), ...body.map((line) => line && `  ${line}`)];
  };
  const hidden = kernels.slice(detailed);
  const hiddenCosts = hidden.flatMap(({ findings }) =>
    findings.filter((one) => one.kind === "cost" && !said.has(one)),
  );
  const paragraphs = [
    ...opening.map(({ kernel, finding }) => formatCost(finding, titles[kernel], colours)),
    unjudged ? formatNote("note", { message: `${unjudged.words}, ${unjudged.meaning}` }, colours) : [],
    kernels.length > 1 ? formatRanking(kernels, titles, colours, isBrief) : [],
    ...formatDevices(report, colours),
    ...kernels.slice(0, detailed).map(section),
    shared.format(titles, colours),
    formatSkipped(skipped, colours, isBrief),
    warnings.flatMap((warning) => formatNote("warning", warning, colours)),
    kernels.length + skipped.length + warnings.length === 0
      ? formatNote("warning", { message: noLaunches }, colours)
      : [],
    [totalsOf(report), ...(hidden.length > 0 ? [restOf(hidden.length, hiddenCosts.length)] : [])],
  ];
  return `${paragraphs
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n")}\n`;
}

function formatDevices({ devices, kernels }: Report, colours: Colours): string[][] {
  return devices.map((device, index) => {
    const hasZones = kernels.some((kernel) => kernel.device === index && kernel.zones.length > 0);
    return [...formatDevice(device, colours), ...(hasZones ? formatProbeCost(device, colours) : [])];
  });
}

function totalsOf({ kernels, defects }: Report): string {
  const launches = sum(kernels, (kernel) => kernel.launches);
  return `${plural(launches, "launch", "launches")} of ${plural(kernels.length, "kernel")}, ${plural(defects.dropped, "record")} dropped`;
}

function restOf(kernels: number, findings: number): string {
  const also = findings > 0 ? `, and ${plural(findings, "more finding")}` : "";
  return `\`kclock report --all\` has the figures of ${plural(kernels, "more kernel")}${also}`;
}
