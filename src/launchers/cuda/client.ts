/** The CUDA launcher, as the rest of kclock calls it. */

import { join } from "node:path";
import { cacheCalibration } from "../../clocks/cache.js";
import type { Device } from "../../clocks/clock.js";
import { KclockError } from "../../diagnostic.js";
import { packageRoot } from "../../files.js";
import { launcherAt } from "../process.js";
import { driverName, findDriver } from "./driver.js";
import { type CudaFacts, claimsOf, deviceKey } from "./facts.js";
import type { jobs } from "./jobs.js";

export const runCudaJob = launcherAt<typeof jobs>(join(packageRoot, "dist/launchers/cuda/main.js"));

const timeoutMs = 60_000;

/** Never none. */
export async function listCudaDevices(env: NodeJS.ProcessEnv): Promise<CudaFacts[]> {
  const driver = findDriver(env);
  const devices = driver ? await runCudaJob("list", undefined, { env, timeoutMs }) : [];
  if (devices.length > 0) return devices;
  throw new KclockError({
    code: "no-device",
    message: driver ? `${driver} finds no CUDA device` : `there is no NVIDIA driver (${driverName})`,
    help: "see whether nvidia-smi lists a GPU, and check CUDA_VISIBLE_DEVICES; `kclock instrument` needs none",
  });
}

/** Measures the clocks afresh, and keeps the result for later recordings. */
export async function calibrateCuda(
  facts: CudaFacts,
  env: NodeJS.ProcessEnv,
  onProgress?: (activity: string | null) => void,
): Promise<Device> {
  onProgress?.(`Measuring the clocks of ${facts.name}`);
  try {
    const key = deviceKey(facts);
    const measured = await runCudaJob("calibrate", { key }, { env, timeoutMs });
    // A counter that has not yet filled its low word is as wide all the same.
    const clocks = measured.map((clock) =>
      clock.widthFrom === "guarantee" ? { ...clock, widthBits: 64, widthFrom: "table" as const } : clock,
    );
    const device = { ...claimsOf(facts), clocks, probeCost: null };
    cacheCalibration(key, device);
    return device;
  } finally {
    onProgress?.(null);
  }
}
