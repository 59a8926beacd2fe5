/** Programs with the header's zones, under `kclock record`. */

import { join } from "node:path";
import { expect } from "vitest";
import { root } from "../../../scripts/tools.js";
import { madeOnce } from "../run/made-once.ts";
import { kclock, reportOf, scratchFile, succeed } from "../tools.ts";

export const zonesFile = (name) => join(root, "test/inputs/zones", name);
export const zonesExample = (name) => join(root, "examples/zones", name);

/** A host program that needs no driver. Its one kernel has 100 work-groups. */
export const threadsProgram = () =>
  madeOnce("threads", (output) =>
    succeed(["cc", "-O2", "-pthread", `-I${join(root, "include")}`, zonesFile("threads.c"), "-o", output]),
  );

export function recorded(command, { flags = [], status = 0, ...options } = {}) {
  const trace = scratchFile("trace.kct");
  const result = kclock(["record", "-o", trace, ...flags, "--", ...command], options);
  expect(result.status, result.stderr).toBe(status);
  const report = reportOf(trace);
  const kernels = Object.fromEntries(report.kernels.map((kernel) => [kernel.name, kernel]));
  return { ...result, trace, report, kernels, warnings: report.warnings.map(({ code }) => code) };
}

/** A line for each node: its name, indented by its depth, then its count and its total in whole nanoseconds. */
export const treeOf = ({ zoneTree }) =>
  zoneTree.map(
    ({ depth, name, count, totalNs }) => `${" ".repeat(depth)}${name} ${count} ${Math.round(totalNs)}`,
  );

export const countsOf = ({ zones }) => Object.fromEntries(zones.map(({ name, count }) => [name, count]));

export const codesOf = ({ findings }) => findings.map(({ code }) => code);
