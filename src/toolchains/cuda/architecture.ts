/** NVIDIA's architectures, and which code runs on which. */

import { KclockError } from "../../base/diagnostic.js";

export interface Architecture {
  /** 90 for sm_90. */
  readonly number: number;
  /** Code for `a` runs only on that very architecture, and code for `f` only within its family. */
  readonly suffix: "" | "f" | "a";
}

/** CUDA 13 has dropped those before it, so it stands for them where no device is named. */
export const oldestArchitecture = 75;

export const nameOfArchitecture = ({ number, suffix }: Architecture) => `sm_${number}${suffix}`;

export function parseArchitecture(name: string): Architecture {
  const [, number, suffix] = /^sm_(\d{2,3})([af]?)$/.exec(name) ?? [];
  if (number) return { number: Number(number), suffix: suffix as Architecture["suffix"] };
  const message = `${JSON.stringify(name)} is no architecture of NVIDIA's`;
  throw new KclockError({ code: "usage", message, help: "write it as sm_80 or sm_90a" });
}

/** Newer is higher, and then more specific. */
export const rankOf = ({ number, suffix }: Architecture) => 3 * number + ["", "f", "a"].indexOf(suffix);

/** Machine code runs within one major version, and plain PTX on everything later. */
export function runsOn({ number, suffix }: Architecture, isPtx: boolean, device: number): boolean {
  if (suffix === "a") return number === device;
  const isFamily = Math.floor(number / 10) === Math.floor(device / 10);
  return number <= device && (isFamily || (isPtx && suffix === ""));
}
