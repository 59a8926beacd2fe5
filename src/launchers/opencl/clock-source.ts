/** The ways to read a clock in OpenCL C, and the text that gives one to a program. The C is in `native/opencl`. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { type ClockScope, ClockScopeSchema } from "../../clocks/clock.js";
import { readsPerSample } from "../../clocks/measure.js";
import { packageRoot } from "../../files.js";
import { unknownUnit } from "../../probes/layout.js";
import type { ProbeClocks } from "../../probes/settings.js";
import { claimedScopes, hasExtension, type OpenclFacts } from "./facts.js";

export const ClockSourceSchema = v.object({
  from: v.picklist(["extension", "cpu", "ptx", "amd"]),
  scopes: v.pipe(v.array(ClockScopeSchema), v.nonEmpty()),
  readsUnit: v.boolean(),
});

export type ClockSource = v.InferOutput<typeof ClockSourceSchema>;

/** In the order in which they are tried. An extension string proves nothing, and a missing one little. */
export function candidatesFor(facts: OpenclFacts): ClockSource[] {
  const both: ClockScope[] = ["device", "sub_group"];
  const sources: Omit<ClockSource, "readsUnit">[] = [
    { from: "extension", scopes: claimedScopes(facts) },
    { from: "cpu", scopes: facts.isCpu ? ["device"] : [] },
    { from: "ptx", scopes: facts.isCpu ? [] : both },
    { from: "amd", scopes: facts.isCpu ? [] : both },
  ];
  return sources
    .filter(({ scopes }) => scopes.length > 0)
    .flatMap((source) => [true, false].map((readsUnit) => ({ ...source, readsUnit })));
}

/** How many consecutive work-items are sure to run as one. No GPU's sub-group is narrower than four. */
export function leastSubGroup(facts: OpenclFacts): number {
  const isWide = ["cl_nv_device_attribute_query", "cl_amd_device_attribute_query"].some((name) =>
    hasExtension(facts, name),
  );
  return isWide ? 32 : 4;
}

const file = (name: string) => readFileSync(join(packageRoot, "native/opencl", name), "utf8");
const define = (name: string, value: string | number = 1) => `#define KCLOCK_${name} ${value}\n`;
const readerOf = (scope: ClockScope) => `kclock_read_${scope}`;
const readersFrom = ({ from }: ClockSource) => define(`FROM_${from.toUpperCase()}`) + file("clocks.cl");

/** `cl_khr_kernel_clock`, for a driver that lacks it. */
export function extensionText(source: ClockSource): string {
  return readersFrom(source) + file("extension.cl");
}

/** What probes read. `subGroup` is given for sub-group streams. */
export function probeText(source: ClockSource, { cycle, steady }: ProbeClocks, subGroup?: number): string {
  return [
    readersFrom(source),
    define("CYCLES", readerOf(cycle)),
    define("STEADY", readerOf(steady ?? cycle)),
    source.readsUnit ? define("READS_UNIT") : "",
    define("UNKNOWN_UNIT", `${unknownUnit}u`),
    subGroup ? define("SUB_GROUPS", subGroup) : "",
    file("place.cl"),
  ].join("");
}

export function calibrationText(source: ClockSource): string {
  return [
    probeText(source, { cycle: source.scopes[0], steady: null }),
    define("READS", readsPerSample),
    define("EACH_SCOPE(take)", source.scopes.map((scope) => `take(${readerOf(scope)})`).join(" ")),
    file("calibrate.cl"),
  ].join("");
}
