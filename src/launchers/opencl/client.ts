/** The OpenCL launcher, as the rest of kclock calls it. */

import { join } from "node:path";
import { cacheCalibration, Remembered } from "../../clocks/cache.js";
import { claimedClock, type Device } from "../../clocks/clock.js";
import { KclockError } from "../../diagnostic.js";
import { packageRoot } from "../../files.js";
import { launcherAt } from "../process.js";
import { type ClockSource, ClockSourceSchema, candidatesFor } from "./clock-source.js";
import { claimsOf, deviceKey, type OpenclFacts } from "./facts.js";
import type { jobs } from "./jobs.js";

export const runOpenclJob = launcherAt<typeof jobs>(join(packageRoot, "dist/launchers/opencl/main.js"));

const timeoutMs = 60_000;
const sources = new Remembered("opencl-clocks", ClockSourceSchema);
const trials = new Map<string, Promise<ClockSource | null>>();

/** The first way of reading a clock that works on the device, if any does. */
export function clockSourceOf(facts: OpenclFacts, env: NodeJS.ProcessEnv): Promise<ClockSource | null> {
  const key = deviceKey(facts);
  const trial = trials.get(key) ?? Promise.resolve(sources.get(key) ?? tryEach(facts, env));
  trials.set(key, trial);
  return trial;
}

/** Each in a process of its own, since a compiler may abort on what it cannot take. */
async function tryEach(facts: OpenclFacts, env: NodeJS.ProcessEnv): Promise<ClockSource | null> {
  const key = deviceKey(facts);
  for (const source of candidatesFor(facts)) {
    const works = await runOpenclJob("tryClock", { key, source }, { env, timeoutMs }).catch((error) => {
      if (error instanceof KclockError && error.diagnostic.code !== "no-device") return false;
      throw error;
    });
    if (!works) continue;
    sources.set(key, source);
    return source;
  }
  return null;
}

/** Measures the clocks afresh, and keeps the result for later recordings. */
export async function calibrateOpencl(
  facts: OpenclFacts,
  env: NodeJS.ProcessEnv,
  onProgress?: (activity: string | null) => void,
): Promise<Device> {
  onProgress?.(`Measuring the clocks of ${facts.name}`);
  try {
    const [key, source] = [deviceKey(facts), await clockSourceOf(facts, env)];
    if (!source) {
      const refusal = "neither cl_khr_kernel_clock nor the processor's own counter can be read in a kernel";
      return { ...claimsOf(facts), clocks: [{ ...claimedClock("device"), refusal }] };
    }
    const clocks = await runOpenclJob("calibrate", { key, source }, { env, timeoutMs });
    // On a CPU runtime a probe is two barriers, whose cost depends on the kernel around them.
    const device = { ...claimsOf(facts), clocks, probeCost: null };
    cacheCalibration(key, device);
    return device;
  } finally {
    onProgress?.(null);
  }
}
