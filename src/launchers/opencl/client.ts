/** The OpenCL launcher, as the rest of kclock calls it. */

import { KclockError } from "../../base/diagnostic.js";
import { Remembered } from "../../clocks/cache.js";
import { claimedClock } from "../../clocks/clock.js";
import type { ClockSource } from "../../languages/opencl-c/clock-text.js";
import type { OpenclSource } from "../../languages/opencl-c/options.js";
import type { DriverDevice, Launcher } from "../launcher.js";
import { launcherAt } from "../process.js";
import { ClockSourceSchema, candidatesFor } from "./clock-source.js";
import { cacheKeyOf, deviceKey, type OpenclFacts, summaryOf } from "./facts.js";
import type { jobs } from "./jobs.js";

export const runOpenclJob = launcherAt<typeof jobs>("opencl");

/** What the driver of the device with that key makes of a source. */
export const compileOn = (key: string, env: NodeJS.ProcessEnv, source: OpenclSource) =>
  runOpenclJob("compile", { ...source, key }, { env, isUnlimited: true });

export const openclLauncher: Launcher = {
  failure: "OpenCL devices could not be listed",
  list: async (env) =>
    (await runOpenclJob("list", undefined, { env })).map((facts) => openclDevice(facts, env)),
};

export function openclDevice(facts: OpenclFacts, env: NodeJS.ProcessEnv): DriverDevice {
  const summary = summaryOf(facts);
  return {
    ...summary,
    cacheKey: cacheKeyOf(deviceKey(facts), env),
    async measure() {
      const source = await clockSourceOf(facts, env);
      if (!source) {
        const refusal = "neither cl_khr_kernel_clock nor the processor's own counter can be read in a kernel";
        // Without `probeCost` it counts as incomplete, so the next recording tries again.
        return { clocks: [{ ...claimedClock("device"), refusal }] };
      }
      const clocks = await runOpenclJob("calibrate", { key: summary.key, source }, { env });
      // On a CPU runtime a probe is two barriers, whose cost depends on the kernel around them.
      return { clocks, probeCost: null };
    },
  };
}

const sources = new Remembered("opencl-clocks", ClockSourceSchema);
const trials = new Map<string, Promise<ClockSource | null>>();

/** The first way of reading a clock that works on the device, if any does. */
export function clockSourceOf(facts: OpenclFacts, env: NodeJS.ProcessEnv): Promise<ClockSource | null> {
  const key = cacheKeyOf(deviceKey(facts), env);
  const trial = trials.get(key) ?? Promise.resolve(sources.get(key) ?? tryEach(facts, env));
  trials.set(key, trial);
  return trial;
}

/** Each in a process of its own, since a compiler may abort on what it cannot take. */
async function tryEach(facts: OpenclFacts, env: NodeJS.ProcessEnv): Promise<ClockSource | null> {
  const key = deviceKey(facts);
  for (const source of candidatesFor(facts)) {
    const works = await runOpenclJob("tryClock", { key, source }, { env }).catch((error) => {
      if (error instanceof KclockError && error.diagnostic.code !== "no-device") return false;
      throw error;
    });
    if (!works) continue;
    sources.set(cacheKeyOf(key, env), source);
    return source;
  }
  return null;
}
