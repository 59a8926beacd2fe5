/** What the launcher process can be asked to do. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Clock } from "../../clocks/clock.js";
import { longBurst, measureClocks, readsPerSample, type Sample, type Sampler } from "../../clocks/measure.js";
import { clockScopes } from "../../clocks/targets.js";
import { KclockError } from "../../diagnostic.js";
import { packageRoot } from "../../files.js";
import { call, check, constants, type Handle, handleFrom, numberFrom, originalOf } from "./api.js";
import * as device from "./device.js";
import type { CudaFacts } from "./facts.js";

export interface LaunchJob extends device.Shape {
  readonly key: string;
  readonly ptx: Uint8Array;
  readonly symbol: string;
  readonly args: readonly ({ scalar: Uint8Array } | { content: Uint8Array; isWanted: boolean })[];
  /** The debug name of the copy without probes. A round launches that one, and then the other. */
  readonly plainName: string;
  readonly rounds: number;
}

/** The first and the last reading of `%clock64`, and then of `%globaltimer`. */
const rowBytes = 32;
const fullPadding = 4096;

export const jobs = {
  list: (): CudaFacts[] => device.allDevices().map(({ facts }) => facts),

  calibrate({ key }: { key: string }): Clock[] {
    device.useDevice(key);
    return measureClocks(clockScopes, sampler());
  },

  /** Gives the wanted buffers as the last launch left them, at their arguments' places. */
  launch(job: LaunchJob): (Uint8Array | null)[] {
    device.useDevice(job.key);
    const module = device.loadModule(job.ptx);
    const kernels = [originalOf(module, job.plainName), module].map((copy) => kernelIn(copy, job));
    const addresses = job.args.map((arg) => ("content" in arg ? device.allocate(arg.content.length) : 0n));
    const values = job.args.map((arg, index) =>
      "scalar" in arg ? arg.scalar : device.bytesOfAddress(addresses[index]),
    );
    // If kclock is killed, nobody wants the rest.
    for (let round = 0, parent = process.ppid; round < job.rounds && process.ppid === parent; round++) {
      for (const kernel of kernels) {
        for (const [index, arg] of job.args.entries())
          if ("content" in arg) device.write(addresses[index], arg.content);
        device.launch(kernel, job, values);
      }
    }
    return job.args.map((arg, index) =>
      "content" in arg && arg.isWanted ? device.read(addresses[index], arg.content.length) : null,
    );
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
  const text = readFileSync(join(packageRoot, "native/cuda/calibrate.ptx"), "utf8");
  return text.replace(/^.*\/\/ repeated\n/gm, (line) => line.repeat(readsPerSample - 2));
}

function sampler(): Sampler {
  const kernel = handleFrom(
    "cuModuleGetFunction",
    device.loadModule(Buffer.from(calibrationPtx())),
    "calibrate",
  );
  const buffer = device.allocate((longBurst + 1) * rowBytes);
  const word = (value: number) => new Uint8Array(Uint32Array.of(value).buffer);
  return {
    burst(length, isPadded) {
      const values = [device.bytesOfAddress(buffer), word(length), word(isPadded ? fullPadding : 0)];
      const beforeNs = performance.now() * 1e6;
      device.launch(kernel, { grid: [1, 1, 1], block: [1, 1, 1], sharedBytes: 0 }, values);
      const afterNs = performance.now() * 1e6;
      const bytes = device.read(buffer, length * rowBytes);
      const sampleAt = (at: number): Sample => [bytes.readBigUInt64LE(at), bytes.readBigUInt64LE(at + 8)];
      const samplesAt = (offset: number) =>
        Array.from({ length }, (_, row) => sampleAt(row * rowBytes + offset));
      const samples = clockScopes.map(
        (scope) => [scope, samplesAt(scope === "device" ? rowBytes / 2 : 0)] as const,
      );
      return { beforeNs, afterNs, samples: new Map(samples) };
    },
    sleep: (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms),
  };
}
