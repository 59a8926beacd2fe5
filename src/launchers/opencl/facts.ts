/** What an OpenCL driver says about a device. The layer and the launcher both read these, and must agree. */

import { type ClockScope, claimedClock, type Device } from "../../clocks/clock.js";
import type { Summary } from "../launcher.js";

export interface OpenclFacts {
  readonly platform: string;
  readonly name: string;
  readonly driverVersion: string;
  readonly extensions: string;
  readonly isCpu: boolean;
  /** `CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR` */
  readonly clockCapabilities: number;
  /** `CL_DEVICE_MAX_COMPUTE_UNITS` */
  readonly units: number;
  /** How many devices before it have the same `deviceKey`. The layer does not tell. */
  readonly alikeBefore?: number;
}

/** The name under which the launcher gives the layer a kernel's debug name, through `clSetKernelExecInfo`. */
export const kernelNameInfo = 0x7fff4b43;

/** Tells the launcher which loader a recorded program used, since that may have other drivers than the system's. */
export const loaderVariable = "KCLOCK_OPENCL_LOADER";

const capabilityBits = { device: 1, sub_group: 4, work_group: 2 } as const;

export function summaryOf(facts: OpenclFacts): Summary {
  const key = `${deviceKey(facts)}${facts.alikeBefore || ""}`;
  return { claims: claimsOf(facts), refusal: null, key, merit: facts.isCpu ? 0 : 1 };
}

/** The same in every process, and different for another model or driver. It leaves out what the layer can add. */
export function deviceKey({ platform, name, driverVersion }: OpenclFacts): string {
  return JSON.stringify(["opencl", platform, name, driverVersion]);
}

/** Variables by which drivers take more build options, or another target. */
const compilerVariable =
  /^(POCL_(?!(CACHE_DIR|DEBUG|\w+_(PTHREAD|CU)_COUNT)$)|CL_CONFIG_|AMD_OCL_BUILD_OPTIONS)/;

/** For what is kept about the device with that key, since what compiles for one target may abort for another. */
export function cacheKeyOf(key: string, env: NodeJS.ProcessEnv): string {
  const variables = Object.entries(env).filter(([name]) => compilerVariable.test(name));
  return JSON.stringify([key, variables.sort()]);
}

export const isPocl = ({ platform }: OpenclFacts, env: NodeJS.ProcessEnv) =>
  ["Portable Computing Language", env.POCL_PLATFORM_NAME_OVERRIDE].includes(platform);

/** What the driver puts after a program's build options. */
export function addedOptions(facts: OpenclFacts, env: NodeJS.ProcessEnv): string {
  if (isPocl(facts, env)) return env.POCL_EXTRA_BUILD_FLAGS ?? "";
  return facts.platform.startsWith("AMD") ? (env.AMD_OCL_BUILD_OPTIONS_APPEND ?? "") : "";
}

export function hasExtension({ extensions }: OpenclFacts, name: string): boolean {
  return extensions.split(" ").includes(name);
}

/** The scopes of the driver's own `cl_khr_kernel_clock`. */
export function claimedScopes(facts: OpenclFacts): ClockScope[] {
  if (!hasExtension(facts, "cl_khr_kernel_clock")) return [];
  const scopes = Object.keys(capabilityBits) as ClockScope[];
  return scopes.filter((scope) => facts.clockCapabilities & capabilityBits[scope]);
}

function claimsOf(facts: OpenclFacts): Device {
  return {
    name: facts.name.trim(),
    api: "opencl",
    driver: `${facts.platform} ${facts.driverVersion}`.trim(),
    isCpu: facts.isCpu,
    units: facts.units || null,
    // The specification has events' times in nanoseconds.
    anchorTickNs: 1,
    clocks: claimedScopes(facts).map(claimedClock),
  };
}
