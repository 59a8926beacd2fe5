/** Calibrations, kept per machine, device and driver. A damaged or incomplete entry is simply measured again. */

import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import * as v from "valibot";
import { KclockError } from "../base/diagnostic.js";
import { cacheDirectory, digest, packageVersion, writeOutput } from "../base/files.js";
import { type Device, DeviceSchema } from "./clock.js";

/** What was found out about devices, by a key that names the device. */
export class Remembered<Schema extends v.GenericSchema> {
  constructor(
    private readonly folder: string,
    private readonly schema: Schema,
  ) {}

  get(key: string): v.InferOutput<Schema> | undefined {
    try {
      return v.parse(this.schema, JSON.parse(readFileSync(this.fileOf(key), "utf8")));
    } catch {
      return undefined;
    }
  }

  /** The cache only saves time, so one that is full or read-only fails nothing. */
  set(key: string, value: v.InferOutput<Schema>): void {
    try {
      writeOutput(this.fileOf(key), `${JSON.stringify(value, null, 2)}\n`);
    } catch (error) {
      if (!(error instanceof KclockError && error.diagnostic.code === "file")) throw error;
    }
  }

  private fileOf(key: string): string {
    return join(cacheDirectory(this.folder), `${digest(hostname(), packageVersion(), key)}.json`);
  }
}

const calibrations = new Remembered("clocks", DeviceSchema);

export function cachedCalibration(deviceKey: string): Device | undefined {
  const device = calibrations.get(deviceKey);
  return device?.probeCost === undefined ? undefined : device;
}

export function cacheCalibration(deviceKey: string, device: Device): void {
  // A rate may be missing only because the machine was busy, so that result is not kept.
  if (device.clocks.some((clock) => clock.hertz === null && clock.refusal === null)) return;
  calibrations.set(deviceKey, device);
}
