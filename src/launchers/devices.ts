/** The devices of every API, and their calibration. */

import { cachedCalibration } from "../clocks/cache.js";
import type { Device } from "../clocks/clock.js";
import { KclockError } from "../diagnostic.js";
import { calibrateCuda, listCudaDevices } from "./cuda/client.js";
import * as cuda from "./cuda/facts.js";
import { listHsaDevices } from "./hsa/client.js";
import { calibrateOpencl, runOpenclJob } from "./opencl/client.js";
import * as opencl from "./opencl/facts.js";
import { calibrateVulkan, runVulkanJob } from "./vulkan/client.js";
import * as vulkan from "./vulkan/facts.js";

export interface DeviceOptions {
  /** Only devices whose name or driver has this text, in any case; or the one with this number. */
  readonly device?: string | undefined;
  readonly env?: NodeJS.ProcessEnv | undefined;
  readonly onProgress?: ((activity: string | null) => void) | undefined;
  /** Told of an API whose devices could not be listed, when that costs no other API's. */
  readonly onWarning?: ((message: string) => void) | undefined;
}

export interface ListedDevice extends Device {
  /** Why its kernels cannot be profiled. */
  readonly refusal: string | null;
}

interface Found {
  readonly claims: Device;
  readonly refusal: string | null;
  /** By which a launcher finds it again. */
  readonly key: string;
  /** Of two that can be profiled, `run` takes the higher. */
  readonly merit: number;
  /** Absent where kclock runs no kernels. */
  calibrate?(onProgress: DeviceOptions["onProgress"]): Promise<Device>;
}

const timeoutMs = 60_000;
const { cpu, virtual, integrated, discrete } = vulkan.DeviceType;
const vulkanMerits: number[] = [cpu, virtual, integrated, discrete];

/** In the order in which devices are numbered. */
const apis = {
  vulkan: {
    title: "Vulkan devices could not be listed",
    find: async (env: NodeJS.ProcessEnv): Promise<Found[]> =>
      (await runVulkanJob("list", undefined, { env, timeoutMs })).map((facts) => ({
        claims: vulkan.claimsOf(facts),
        refusal: vulkan.refusalOf(facts),
        key: vulkan.deviceKey(facts),
        merit: vulkanMerits.indexOf(facts.deviceType),
        calibrate: (onProgress) => calibrateVulkan(facts, env, onProgress),
      })),
  },
  opencl: {
    title: "OpenCL devices could not be listed",
    find: async (env: NodeJS.ProcessEnv): Promise<Found[]> =>
      (await runOpenclJob("list", undefined, { env, timeoutMs })).map((facts) => ({
        claims: opencl.claimsOf(facts),
        refusal: null,
        key: opencl.deviceKey(facts),
        merit: facts.isCpu ? 0 : 1,
        calibrate: (onProgress) => calibrateOpencl(facts, env, onProgress),
      })),
  },
  hip: {
    title: "AMD GPUs could not be listed through HSA",
    find: async (env: NodeJS.ProcessEnv): Promise<Found[]> =>
      (await listHsaDevices(env)).map((claims) => ({
        claims,
        refusal: "HIP programs are not recorded; their kernels read these clocks through <kclock/kclock.h>",
        key: JSON.stringify(claims),
        merit: 0,
      })),
  },
  cuda: {
    title: "CUDA devices could not be listed",
    find: async (env: NodeJS.ProcessEnv): Promise<Found[]> =>
      (await listCudaDevices(env)).map((facts) => ({
        claims: cuda.claimsOf(facts),
        refusal: cuda.refusalOf(facts),
        key: cuda.deviceKey(facts),
        merit: 0,
        calibrate: (onProgress) => calibrateCuda(facts, env, onProgress),
      })),
  },
};

type Api = keyof typeof apis;

/** The clocks are as the drivers claim them, with the measurements of an earlier calibration where there is one. */
export async function listDevices(
  options: Pick<DeviceOptions, "env" | "onWarning"> = {},
): Promise<ListedDevice[]> {
  const { found } = await findAll(options);
  return found.map(({ key, claims, refusal }) => ({ ...(cachedCalibration(key) ?? claims), refusal }));
}

/** Measures the clocks afresh. Recordings use the result from then on. */
export async function calibrate(options: DeviceOptions = {}): Promise<ListedDevice[]> {
  const devices = [];
  for (const { calibrate, claims, refusal } of await findMatching(options, ["vulkan", "opencl", "cuda"])) {
    devices.push({ ...((await calibrate?.(options.onProgress)) ?? claims), refusal });
  }
  return devices;
}

/** The key of a device that matches: one that can be profiled, and a GPU before a CPU. */
export async function chooseDevice(api: Api, options: DeviceOptions): Promise<string> {
  const worth = ({ refusal, merit }: Found) => (refusal ? 0 : vulkanMerits.length + 1) + merit;
  return (await findMatching(options, [api])).reduce((best, found) =>
    worth(found) > worth(best) ? found : best,
  ).key;
}

/** One API's failure costs only its own devices. */
async function findAll({ env = process.env, onWarning }: DeviceOptions, wanted = Object.keys(apis) as Api[]) {
  const errors = new Map<Api, KclockError>();
  const lists = wanted.map((api) =>
    apis[api].find(env).catch((error) => {
      if (!(error instanceof KclockError)) throw error;
      errors.set(api, error);
      if (error.diagnostic.code !== "no-device")
        onWarning?.(`${apis[api].title}: ${error.diagnostic.message}`);
      return [];
    }),
  );
  return { found: (await Promise.all(lists)).flat(), errors };
}

/** Never none. A number counts the devices of all APIs, as `kclock devices` lists them. */
async function findMatching(options: DeviceOptions, wanted: readonly Api[]): Promise<Found[]> {
  const { device } = options;
  const { found, errors } = await findAll(options, device === undefined ? [...wanted] : undefined);
  const usable = found.filter(({ claims }) => wanted.includes(claims.api as Api));
  if (usable.length === 0) throw errors.get(wanted[0]);
  if (device === undefined) return usable;
  const label = ({ claims }: Found) => `${claims.name} [${claims.driver}]`;
  const numbered = /^\d+$/.test(device) ? found.at(Number(device)) : undefined;
  const matching = usable.filter((one) =>
    numbered ? one === numbered : label(one).toLowerCase().includes(device.toLowerCase()),
  );
  if (matching.length > 0) return matching;
  throw new KclockError({
    code: "no-such-device",
    message: `no device matches --device ${JSON.stringify(device)}`,
    help: `give the number or a part of the name: ${usable.map((one) => `${found.indexOf(one)}: ${label(one)}`).join(", ")}`,
  });
}
