/** Calibrations, kept per machine, device and driver. A damaged or incomplete entry is simply measured again. */

import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import * as v from "valibot";
import { cacheDirectory, digest, packageVersion, writeOutput } from "../files.js";
import { type Device, DeviceSchema } from "./clock.js";

function fileOf(deviceKey: string): string {
  return join(cacheDirectory("clocks"), `${digest(hostname(), packageVersion(), deviceKey)}.json`);
}

export function cachedCalibration(deviceKey: string): Device | undefined {
  try {
    const device = v.parse(DeviceSchema, JSON.parse(readFileSync(fileOf(deviceKey), "utf8")));
    return device.probeCost === undefined ? undefined : device;
  } catch {
    return undefined;
  }
}

export function cacheCalibration(deviceKey: string, device: Device): void {
  // A rate may be missing only because the machine was busy, so that result is not kept.
  if (device.clocks.some((clock) => clock.hertz === null && clock.refusal === null)) return;
  writeOutput(fileOf(deviceKey), `${JSON.stringify(device, null, 2)}\n`);
}
