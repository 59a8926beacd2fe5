/** AMD's GPUs, with the clocks that the table of targets gives them and the rate that HSA states. */

import { type Clock, claimedClock, type Device } from "../../clocks/clock.js";
import { clockScopes, counterFor, findTarget } from "../../clocks/targets.js";
import type { Launcher, Summary } from "../launcher.js";
import { launcherAt } from "../process.js";
import type { HsaGpu, listGpus } from "./agents.js";

const runHsaJob = launcherAt<{ list: typeof listGpus }>("hsa");

function clocksOf({ processor, hertz }: HsaGpu): Clock[] {
  const target = findTarget(processor);
  return clockScopes.flatMap((scope) => {
    const counter = target && counterFor(target, scope);
    if (!counter) return [];
    const rate = counter.rate === "amdRuntime" && hertz ? ({ hertz, hertzFrom: "queried" } as const) : {};
    return { ...claimedClock(scope), widthBits: counter.widthBits, widthFrom: "table", ...rate };
  });
}

function summaryOf(gpu: HsaGpu): Summary {
  const claims: Device = {
    name: gpu.product || gpu.processor,
    api: "hip",
    driver: `HSA, ${gpu.processor}`,
    isCpu: false,
    anchorTickNs: null,
    clocks: clocksOf(gpu),
  };
  const refusal = "HIP programs are not recorded; their kernels read these clocks through <kclock/kclock.h>";
  return { claims, refusal, key: JSON.stringify(claims), merit: 0 };
}

/** It only lists. */
export const hsaLauncher: Launcher = {
  failure: "AMD GPUs could not be listed through HSA",
  list: async (env) => (await runHsaJob("list", undefined, { env })).map(summaryOf),
};
