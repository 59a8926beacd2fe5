/** Why a recording has no launches. */

import type { Note } from "../trace/schema.js";
import type { Attached } from "./shims.js";
import type { CaptureState } from "./state.js";

export function nothingCaptured(
  state: CaptureState,
  { env, failures }: Attached,
  libraries: readonly string[],
): Note {
  const advice = state.backends.flatMap((backend) => backend.adviceOn?.(libraries, env) ?? []);
  const causes = [...failures, ...advice, ...likelyCauses(state)].map((cause) => `\n- ${cause}`);
  return {
    code: "nothing-captured",
    message: `no kernel launch was captured. Likely causes:${causes.join("")}`,
  };
}

function likelyCauses({ backends, seen, selection, recording, options }: CaptureState): readonly string[] {
  if (!seen.api) return backends.flatMap((backend) => backend.causesOfSilence);
  if (!seen.device) return ["the program created no device: it may have found none, or failed before"];
  if (!seen.kernel && options.profileFromStart === false) {
    return [
      "--profile-from-start is off, and the program launched nothing between cudaProfilerStart and cudaProfilerStop",
    ];
  }
  if (!seen.kernel)
    return ["the program made or launched no compute kernel; other shader stages are not timed"];
  if (!seen.dispatch) return ["the program made compute kernels, but dispatched none"];
  const causes = [];
  if (recording.hasSkipped) causes.push("its kernels could not be instrumented; the skipped list says why");
  if (selection.unmatchedNames.size > 0) {
    const names = [...selection.unmatchedNames].slice(0, 20).join(", ");
    causes.push(`--kernel ${options.kernel?.source} does not match: ${names}`);
  }
  if (options.launchSkip && selection.matchingLaunches <= options.launchSkip) {
    causes.push(`--launch-skip ${options.launchSkip} passed over all ${selection.matchingLaunches} launches`);
  }
  return causes.length > 0
    ? causes
    : ["its dispatches were never submitted, or the program ended before one finished"];
}
