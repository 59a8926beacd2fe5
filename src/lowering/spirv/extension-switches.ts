/** `--spirv-ext`, in the form of the Khronos translator's option. Only one extension is kclock's to add. */

import { KclockError, type Place } from "../../base/diagnostic.js";
import type { Review } from "../clock-review.js";

export const clockExtension = "SPV_KHR_shader_clock";

/** Takes a list such as `-all,+SPV_KHR_shader_clock`, in which later entries win. */
export function allowsClockExtension(switches: string | undefined, review: Review): boolean {
  let isAllowed = true;
  for (const entry of switches?.split(",") ?? []) {
    const [, sign, name] = /^([+-])(all|SPV_\w+)$/.exec(entry.trim()) ?? [];
    if (!name) {
      throw new KclockError({
        code: "usage",
        message: `--spirv-ext cannot take ${JSON.stringify(entry)}`,
        help: `give + or - and an extension's name or "all", as in --spirv-ext=-${clockExtension}`,
      });
    }
    if (name === "all" || name === clockExtension) isAllowed = sign === "+";
    else if (sign === "-") {
      // It may be meant for the translator, or it may be the right name misspelt.
      const message = `--spirv-ext=-${name} has no effect: kclock deals only with ${clockExtension}`;
      review.warn({ code: "spirv-other-extension", message });
    }
  }
  return isAllowed;
}

export function forbiddenExtension(name: string, place: Place): KclockError {
  return new KclockError({
    code: "spirv-extension-forbidden",
    message: `${name} needs the SPIR-V extension ${clockExtension}, which --spirv-ext forbids`,
    place,
    help: `allow it with --spirv-ext=+${clockExtension}; OpenCL on a CPU needs none, with --target opencl-cpu`,
  });
}
