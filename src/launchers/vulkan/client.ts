/** The Vulkan launcher, as the rest of kclock calls it. */

import { KclockError } from "../../base/diagnostic.js";
import type { DriverDevice, Launcher } from "../launcher.js";
import { launcherAt } from "../process.js";
import { summaryOf, type VulkanFacts } from "./facts.js";
import type { jobs } from "./jobs.js";

export const runVulkanJob = launcherAt<typeof jobs>("vulkan");

export const vulkanLauncher: Launcher = {
  failure: "Vulkan devices could not be listed",
  list: async (env) =>
    (await runVulkanJob("list", undefined, { env })).map((facts) => vulkanDevice(facts, env)),
};

export function vulkanDevice(facts: VulkanFacts, env: NodeJS.ProcessEnv): DriverDevice {
  const summary = summaryOf(facts);
  const { key } = summary;
  return {
    ...summary,
    async measure() {
      const clocks = await runVulkanJob("calibrate", { key }, { env });
      // In a process of its own, so that a driver which fails on the probes still has its clocks measured.
      const probeCost = await runVulkanJob("probeCost", { key, clocks }, { env }).catch((error) => {
        if (error instanceof KclockError) return null;
        throw error;
      });
      return { clocks, probeCost };
    },
  };
}
