/** AMD's GPUs, with the clocks that the table of targets gives them and the rate that HSA states. */

import { join } from "node:path";
import { type Clock, claimedClock, type Device } from "../../clocks/clock.js";
import { clockScopes, counterFor, findTarget } from "../../clocks/targets.js";
import { packageRoot } from "../../files.js";
import { launcherAt } from "../process.js";
import type { HsaGpu, listGpus } from "./agents.js";

const runHsaJob = launcherAt<{ list: typeof listGpus }>(join(packageRoot, "dist/launchers/hsa/main.js"));

function clocksOf({ processor, hertz }: HsaGpu): Clock[] {
  const target = findTarget(processor);
  return clockScopes.flatMap((scope) => {
    const counter = target && counterFor(target, scope);
    if (!counter) return [];
    const rate = counter.rate === "amdRuntime" && hertz ? ({ hertz, hertzFrom: "queried" } as const) : {};
    return { ...claimedClock(scope), widthBits: counter.widthBits, widthFrom: "table", ...rate };
  });
}

export async function listHsaDevices(env: NodeJS.ProcessEnv): Promise<Device[]> {
  const gpus = await runHsaJob("list", undefined, { env, timeoutMs: 60_000 });
  return gpus.map((gpu) => ({
    name: gpu.product || gpu.processor,
    api: "hip",
    driver: `HSA, ${gpu.processor}`,
    isCpu: false,
    anchorTickNs: null,
    clocks: clocksOf(gpu),
  }));
}
