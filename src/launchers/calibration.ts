/** When a device's clocks are measured, and when an earlier result serves. */

import { withHostLock } from "../base/host-lock.js";
import { cacheCalibration, cachedCalibration } from "../clocks/cache.js";
import type { Device } from "../clocks/clock.js";
import type { DriverDevice, OnProgress } from "./launcher.js";

const keyInCache = ({ key, cacheKey }: DriverDevice) => cacheKey ?? key;

export function keptCalibration(device: DriverDevice): Device | undefined {
  return cachedCalibration(keyInCache(device));
}

/** Keeps the result for later recordings. */
export async function calibrateAfresh(device: DriverDevice, onProgress?: OnProgress): Promise<Device> {
  onProgress?.(`Measuring the clocks of ${device.claims.name}`);
  try {
    const calibrated = { ...device.claims, ...(await device.measure?.()) };
    cacheCalibration(keyInCache(device), calibrated);
    return calibrated;
  } finally {
    onProgress?.(null);
  }
}

/** The ranks of a job would disturb each other's measurements, so they take turns, and all but the first find them kept. */
export async function calibrationOf(device: DriverDevice, onProgress?: OnProgress): Promise<Device> {
  const kept = () => keptCalibration(device);
  return kept() ?? withHostLock("calibrate", async () => kept() ?? calibrateAfresh(device, onProgress));
}
