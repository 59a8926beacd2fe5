/**
 * What kclock needs from an API to list its devices and calibrate them. `devices.ts` has the table of launchers.
 *
 * Each API's folder has the same parts: `facts.ts` says what a driver tells of a device; `client.ts` is the
 * `Launcher`; and `main.ts` is the process that does its `jobs.ts`, the only one to load the driver.
 */

import type { Device } from "../clocks/clock.js";

/** Told what is going on during a step that takes a while, and `null` when it is over. */
export type OnProgress = (activity: string | null) => void;

/** What follows from a driver's facts alone, and so is the same in a shim's message and in a launcher. */
export interface Summary {
  /** With the clocks that the driver claims. */
  readonly claims: Device;
  /** Why no kernel can be instrumented on it. */
  readonly refusal: string | null;
  /** Names it in every process, and in the cache. */
  readonly key: string;
  /** Of two that can be profiled, `run` takes the higher. */
  readonly merit: number;
}

export interface DriverDevice extends Summary {
  /** In place of `key` in the cache, where the environment can change what is measured. */
  readonly cacheKey?: string;
  /** Absent where kclock runs no kernels. */
  measure?(): Promise<Pick<Device, "clocks" | "probeCost">>;
}

export interface Launcher<Listed extends DriverDevice = DriverDevice> {
  /** How a warning begins, if `list` fails. */
  readonly failure: string;
  /** Where the user may expect a device and there is none, it throws `no-device` with the remedy. */
  list(env: NodeJS.ProcessEnv): Promise<Listed[]>;
}

/** The first of those that can be profiled, and a GPU before a CPU. There must be one. */
export function bestOf<Listed extends Summary>(devices: readonly Listed[]): Listed {
  const lead = (a: Summary, b: Summary) => Number(!a.refusal) - Number(!b.refusal) || a.merit - b.merit;
  return devices.reduce((best, device) => (lead(device, best) > 0 ? device : best));
}
