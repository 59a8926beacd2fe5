/** The ways to read a clock in OpenCL C, and the text that gives one to a program. The C is in `device/opencl`. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../base/files.js";
import type { ClockScope } from "../../clocks/clock.js";
import { readsPerSample } from "../../clocks/measure.js";
import type { ProbeClocks } from "../../planner/settings.js";
import { unknownUnit } from "../../records/layout.js";

export const clockOrigins = ["extension", "cpu", "ptx", "amd"] as const;

export interface ClockSource {
  readonly from: (typeof clockOrigins)[number];
  /** Never none. */
  readonly scopes: ClockScope[];
  readonly readsUnit: boolean;
}

const file = (name: string) => readFileSync(join(packageRoot, "device/opencl", name), "utf8");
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
