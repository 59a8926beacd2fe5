/** What the launcher process can be asked to do. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { KclockError } from "../../base/diagnostic.js";
import { packageRoot } from "../../base/files.js";
import type { Clock } from "../../clocks/clock.js";
import { longBurst, measureClocks, readsPerSample, type Sampler } from "../../clocks/measure.js";
import {
  bytesOfHandle,
  type JobBuffer,
  launchInRounds,
  placeArguments,
  type Results,
  type Rounds,
} from "../launch.js";
import { sampleBytes, samplerOf } from "../sampler.js";
import { call, check, constants, type Handle, handleFrom, numberFrom, originalOf, symbolsIn } from "./api.js";
import * as device from "./device.js";
import type { CudaFacts } from "./facts.js";
import { link } from "./link.js";

export interface LaunchJob extends device.Shape, Rounds {
  readonly key: string;
  readonly image: Uint8Array;
  readonly symbol: string;
  readonly args: readonly (JobBuffer | { value: Uint8Array })[];
  /** The module's own in global memory. Each launch finds them as they began. */
  readonly variables: readonly string[];
}

/** `%clock64` and `%globaltimer`, as the calibration kernel reads them. The first serves a block as it does a warp. */
const sampledScopes = ["sub_group", "device"] as const;

export const jobs = {
  list: (): CudaFacts[] => device.allDevices().map(({ facts }) => facts),

  findSymbols: ({ driver, symbols }: { driver: string; symbols: string[] }) => symbolsIn(driver, symbols),

  calibrate({ key }: { key: string }): Clock[] {
    device.useDevice(key);
    // A counter that has not yet filled its low word is as wide all the same.
    const [cycle, steady] = measureClocks(sampledScopes, sampler()).map(
      (clock): Clock =>
        clock.widthFrom === "guarantee" ? { ...clock, widthBits: 64, widthFrom: "table" } : clock,
    );
    return [cycle, { ...cycle, scope: "work_group" }, steady];
  },

  link,

  launch(job: LaunchJob): Results {
    device.useDevice(job.key);
    // The shim replaces a module, and keeps the original for the plain copy.
    const module = device.loadModule(job.image);
    const kernels = [originalOf(module, job.debugNames[0]), module].map((copy) => ({
      kernel: kernelIn(copy, job),
      restoreVariables: device.rememberVariables(copy, job.variables),
    }));
    const { values, restore, results } = placeArguments(job.args, device.memory);
    const copies = kernels.map(({ kernel, restoreVariables }) => () => {
      restore();
      restoreVariables();
      device.launch(kernel, job, values);
    });
    launchInRounds(job, copies);
    return results();
  },
};

function kernelIn(module: Handle, { symbol, block, sharedBytes }: LaunchJob): Handle {
  const kernel = handleFrom("cuModuleGetFunction", module, symbol);
  const threads = block[0] * block[1] * block[2];
  const most = numberFrom("cuFuncGetAttribute", constants.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel);
  if (threads > most) {
    const message = `the block has ${threads} threads, and the device allows ${most} for this kernel`;
    throw new KclockError({ code: "device-limit", message, help: "make --block smaller" });
  }
  // Unasked, a kernel gets 48 KiB less its static shared memory.
  if (sharedBytes > 0) {
    const attribute = constants.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    check(
      "cuFuncSetAttribute",
      call("cuFuncSetAttribute", kernel, attribute, sharedBytes),
      "make --shared smaller",
    );
  }
  return kernel;
}

export function calibrationPtx(): string {
  const text = readFileSync(join(packageRoot, "device/ptx/calibrate.ptx"), "utf8");
  return text.replace(/^.*\/\/ repeated\n/gm, (line) => line.repeat(readsPerSample - 2));
}

function sampler(): Sampler {
  const module = device.loadModule(Buffer.from(calibrationPtx()));
  const kernel = handleFrom("cuModuleGetFunction", module, "calibrate");
  const buffer = device.memory.allocate((longBurst + 1) * sampledScopes.length * sampleBytes);
  let values: Uint8Array[] = [];
  return samplerOf(sampledScopes, {
    prepare(...numbers) {
      values = [
        bytesOfHandle(buffer),
        ...numbers.map((number) => new Uint8Array(Uint32Array.of(number).buffer)),
      ];
    },
    launch: () => device.launch(kernel, { grid: [1, 1, 1], block: [1, 1, 1], sharedBytes: 0 }, values),
    read: (bytes) => device.memory.read(buffer, bytes),
  });
}
