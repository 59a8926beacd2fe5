/** The devices of every API, and their calibration. */

import { cachedCalibration } from "../clocks/cache.js";
import type { Device } from "../clocks/clock.js";
import { KclockError } from "../diagnostic.js";
import { listHsaDevices } from "./hsa/client.js";
import { calibrateVulkan, runVulkanJob } from "./vulkan/client.js";
import { claimsOf, DeviceType, deviceKey, refusalOf, type VulkanFacts } from "./vulkan/facts.js";

export interface DeviceOptions {
  /** Only devices whose name or driver has this text, in any case; or the one with this number. */
  readonly device?: string | undefined;
  readonly env?: NodeJS.ProcessEnv | undefined;
  readonly onProgress?: ((activity: string | null) => void) | undefined;
}

export interface ListedDevice extends Device {
  /** Why its kernels cannot be profiled. */
  readonly refusal: string | null;
}

export interface ListOptions extends Pick<DeviceOptions, "env"> {
  /** Told of an API whose devices could not be listed, when that costs no other API's. */
  readonly onWarning?: ((message: string) => void) | undefined;
}

/** The clocks are as the drivers claim them, with the measurements of an earlier calibration where there is one. */
export async function listDevices({
  env = process.env,
  onWarning,
}: ListOptions = {}): Promise<ListedDevice[]> {
  const vulkan = await findDevices({ env }).catch((error) => {
    if (error instanceof KclockError && error.diagnostic.code === "no-device") return [];
    throw error;
  });
  const hsa = await listHsaDevices(env).catch((error) => {
    if (!(error instanceof KclockError)) throw error;
    onWarning?.(`AMD GPUs could not be listed through HSA: ${error.diagnostic.message}`);
    return [];
  });
  return [
    ...vulkan.map((facts) => ({
      ...(cachedCalibration(deviceKey(facts)) ?? claimsOf(facts)),
      refusal: refusalOf(facts),
    })),
    ...hsa.map((device) => ({
      ...device,
      refusal: "only Vulkan is recorded; HIP kernels read these clocks through <kclock/kclock.h>",
    })),
  ];
}

/** Measures the clocks afresh. Recordings use the result from then on. */
export async function calibrate(options: DeviceOptions = {}): Promise<ListedDevice[]> {
  const devices = [];
  for (const facts of await findDevices(options)) {
    const device = await calibrateVulkan(facts, options.env ?? process.env, options.onProgress);
    devices.push({ ...device, refusal: refusalOf(facts) });
  }
  return devices;
}

/** Of the devices that match, one that can be profiled, and a GPU before a CPU. */
export async function chooseDevice(options: DeviceOptions): Promise<VulkanFacts> {
  const order: number[] = [DeviceType.cpu, DeviceType.virtual, DeviceType.integrated, DeviceType.discrete];
  const merit = (facts: VulkanFacts) =>
    (refusalOf(facts) ? 0 : order.length) + order.indexOf(facts.deviceType);
  return (await findDevices(options)).reduce((best, facts) => (merit(facts) > merit(best) ? facts : best));
}

/** Never none. */
async function findDevices({ device, env = process.env }: DeviceOptions): Promise<VulkanFacts[]> {
  const all = await runVulkanJob("list", undefined, { env, timeoutMs: 60_000 });
  if (device === undefined) return all;
  const label = (facts: VulkanFacts) => `${facts.name} [${claimsOf(facts).driver}]`;
  const numbered = /^\d+$/.test(device) ? all.at(Number(device)) : undefined;
  const matching = numbered
    ? [numbered]
    : all.filter((facts) => label(facts).toLowerCase().includes(device.toLowerCase()));
  if (matching.length > 0) return matching;
  throw new KclockError({
    code: "no-such-device",
    message: `no device matches --device ${JSON.stringify(device)}`,
    help: `give the number or a part of the name: ${all.map((facts, index) => `${index}: ${label(facts)}`).join(", ")}`,
  });
}
