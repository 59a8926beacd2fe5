/**
 * Brings a kernel's chunk up to date. Early traces of version 1 state no traits, and the reports that they give
 * must not change. So this file describes the emitters that wrote them, and does not follow those of today.
 */

import type { Device } from "../clocks/clock.js";
import type { Kernel, KernelChunk, KernelTraits } from "./schema.js";

export function upgraded({ series, traits, ...kernel }: KernelChunk, { api }: Device): Kernel {
  // Only the header's emitter wrote a series.
  return { ...kernel, traits: traits ?? earlyTraits(api, series !== undefined) };
}

/** In the order of the schema, so that as JSON it equals a statement that was read. */
function earlyTraits(api: string, recordsItself: boolean): KernelTraits {
  return {
    units: api === "vulkan" ? "never" : ["cuda", "hip", "host"].includes(api) ? "always" : "sometimes",
    hasProbeCost: api === "vulkan",
    seesLaunches: !recordsItself,
    plansZones: !recordsItself,
    keepsTotals: !recordsItself,
    numbersOwnGroups: api === "host" || api === "openmp",
    absentGroups: recordsItself
      ? "unfinished"
      : api === "cuda"
        ? "cancelled"
        : api === "opencl"
          ? "untimed"
          : "skipped",
    streamShare: recordsItself ? 1 / 4 : 1,
    ignores: [
      ...(recordsItself ? ["--probes", "--max-sites", "--measure-overhead"] : []),
      ...(api === "cuda" ? [] : ["--profile-from-start"]),
    ],
  };
}
