/** What NVIDIA's driver says about a device. The shim and the launcher both read these, and must agree. */

import { claimedClock, type Device } from "../../clocks/clock.js";
import { clockScopes } from "../../clocks/targets.js";
import type { Summary } from "../launcher.js";

export interface CudaFacts {
  readonly name: string;
  readonly uuid: string;
  /** The newest CUDA that the driver serves: 12040 for 12.4. */
  readonly version: number;
  /** 90 for `sm_90`. */
  readonly capability: number;
  readonly multiprocessors: number;
}

/** It brought `cuStreamGetId` and the calls that read a graph's kernels. */
const oldestVersion = 12000;

const versionText = (version: number) => `${Math.floor(version / 1000)}.${(version % 1000) / 10}`;

export function summaryOf(facts: CudaFacts): Summary {
  return { claims: claimsOf(facts), refusal: refusalOf(facts), key: deviceKey(facts), merit: 0 };
}

/** The same in every process, and different for another device or driver. */
export function deviceKey({ uuid, version }: CudaFacts): string {
  return JSON.stringify(["cuda", uuid, version]);
}

function refusalOf({ version }: CudaFacts): string | null {
  if (version >= oldestVersion) return null;
  return `the driver is for CUDA ${versionText(version)}, and kclock needs one for ${versionText(oldestVersion)} (525) or later`;
}

/** `%clock64` and `%globaltimer`. The second counts nanoseconds on most devices, and not on all. */
export function claimsOf(facts: CudaFacts): Device {
  return {
    name: facts.name,
    api: "cuda",
    driver: `CUDA ${versionText(facts.version)}, sm_${facts.capability}`,
    isCpu: false,
    units: facts.multiprocessors || null,
    // The shim turns the time between two events into nanoseconds.
    anchorTickNs: 1,
    clocks: clockScopes.map((scope) => ({ ...claimedClock(scope), widthBits: 64, widthFrom: "table" })),
  };
}
