/** The Vulkan launcher, as the rest of kclock calls it. */

import { join } from "node:path";
import { cacheCalibration } from "../../clocks/cache.js";
import type { Device } from "../../clocks/clock.js";
import { KclockError } from "../../diagnostic.js";
import { packageRoot } from "../../files.js";
import { launcherAt } from "../process.js";
import { claimsOf, deviceKey, type VulkanFacts } from "./facts.js";
import type { jobs } from "./jobs.js";

export const runVulkanJob = launcherAt<typeof jobs>(join(packageRoot, "dist/launchers/vulkan/main.js"));

/** Measures the clocks and the cost of probes afresh, and keeps the result for later recordings. */
export async function calibrateVulkan(
  facts: VulkanFacts,
  env: NodeJS.ProcessEnv,
  onProgress?: (activity: string | null) => void,
): Promise<Device> {
  onProgress?.(`Measuring the clocks of ${facts.name}`);
  try {
    const key = deviceKey(facts);
    const options = { env, timeoutMs: 60_000 };
    const clocks = await runVulkanJob("calibrate", key, options);
    // In a process of its own, so that a driver which fails on the probes still has its clocks measured.
    const probeCost = await runVulkanJob("probeCost", { key, clocks }, options).catch((error) => {
      if (error instanceof KclockError) return null;
      throw error;
    });
    const device = { ...claimsOf(facts), clocks, probeCost };
    cacheCalibration(key, device);
    return device;
  } finally {
    onProgress?.(null);
  }
}
