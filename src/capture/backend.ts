/** What the capture needs from an API. Everything else about a recording is the same for all of them. */

import type { Device } from "../clocks/clock.js";
import type { PlannedSites } from "../probes/plan.js";
import type { ProbeSettings } from "../probes/settings.js";
import type { Source } from "../probes/source.js";
import type { FieldReader } from "./protocol.js";

export type Environment = Record<string, string | undefined>;

/** Told what is going on during a step that takes a while, and `null` when it is over. */
export type OnProgress = (activity: string | null) => void;

export interface Backend {
  /** As a shim gives it in its `device` message. */
  readonly api: string;
  /** The environment in which a program loads this API's shim. */
  attach(environment: Environment, onProgress: OnProgress): Promise<Environment>;
  /** Reads the rest of a `device` message. */
  readDevice(fields: FieldReader): ShimDevice;
  /** Why a program that uses the API might never have loaded the shim. */
  readonly causesOfSilence: readonly string[];
}

export interface ShimDevice {
  /** With the clocks that the driver claims. */
  readonly claims: Device;
  /** Why no kernel can be instrumented on it. */
  readonly refusal: string | null;
  calibrate(onProgress: OnProgress): Promise<Device>;
  /** Reads the rest of a `kernel` message. */
  readKernel(fields: FieldReader): ShimKernel;
}

export interface ShimKernel {
  /** Differs between modules, entry points and specialisations. */
  readonly id: string;
  /** The best name that the code itself offers. */
  readonly name: string;
  readonly specialisation: Record<string, string>;
  /** Throws a `KclockError` that says why, if the kernel cannot take probes. */
  instrument(
    settings: ProbeSettings,
    buffer: { kernel: number; ringSlots: number },
  ): PlannedSites & { code: Uint8Array; sources: Source[] };
}
