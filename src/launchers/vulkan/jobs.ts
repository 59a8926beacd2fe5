/** What the launcher process can be asked to do. */

import { KclockError } from "../../base/diagnostic.js";
import type { Clock, ClockScope, Device } from "../../clocks/clock.js";
import { longBurst, measureClocks, type Sampler } from "../../clocks/measure.js";
import {
  CalibrationData,
  calibrationKernel,
  fullPadding,
} from "../../languages/spirv/vulkan/calibration-kernel.js";
import type { BufferParameter } from "../../languages/spirv/vulkan/layouts.js";
import { chooseClocks } from "../../planner/settings.js";
import {
  findDevice,
  type JobBuffer,
  launchInRounds,
  type OnDevice,
  type Results,
  type Rounds,
} from "../launch.js";
import { samplerOf } from "../sampler.js";
import { ComputeDevice, type KernelSource } from "./device.js";
import { summaryOf, takesZones, type VulkanFacts } from "./facts.js";
import { type PhysicalDevice, withPhysicalDevices } from "./physical.js";
import { measureProbeCost } from "./probe-cost.js";

export interface LaunchJob extends OnDevice, Rounds {
  readonly source: KernelSource;
  readonly spirvMinor: number;
  readonly sharedBytes: number;
  readonly buffers: readonly (BufferParameter & JobBuffer)[];
  readonly grid: readonly number[];
  readonly groupSize: readonly (number | undefined)[];
}

export const jobs = {
  list: (): VulkanFacts[] => withPhysicalDevices((devices) => devices.map(({ facts }) => facts)),

  calibrate: (wanted: OnDevice): Clock[] =>
    onDevice(wanted, (device, physical) => {
      const scopes = summaryOf(physical.facts).claims.clocks.map(({ scope }) => scope);
      return scopes.length > 0 ? measureClocks(scopes, samplerOn(device, scopes)) : [];
    }),

  /** Null where the device cannot run zones, or is too old for the launcher to take a buffer's address. */
  probeCost: ({ clocks, ...wanted }: OnDevice & { clocks: Clock[] }): Device["probeCost"] =>
    onDevice(wanted, (device, physical) => {
      const { facts } = physical;
      const chosen = chooseClocks(clocks);
      const hasZones = !summaryOf(facts).refusal && takesZones(facts);
      if (!chosen || !hasZones || !physical.hasCore(2)) return null;
      const [summary, timeline] = [false, true].map((timeline) =>
        measureProbeCost(device, { ...chosen, timeline, everyGroup: 1 }),
      );
      return { scope: chosen.clocks.cycle, summary, timeline };
    }),

  launch: (job: LaunchJob): Results =>
    onDevice(job, (device, physical) => {
      checkLimits(job, physical);
      const bindings = job.buffers.map((parameter) => {
        const staging = device.mappedBuffer(parameter.content.length);
        staging.bytes.set(parameter.content);
        return { ...parameter, staging, buffer: device.localBuffer(parameter.content.length) };
      });
      const restore = bindings.map(({ staging, buffer }) => device.copy(staging, buffer));
      const copies = job.debugNames.map((name) =>
        device.sequence(...restore, device.kernel(job.source, bindings, name)(job.grid)),
      );
      launchInRounds(job, copies);
      return bindings.map(({ isWanted, staging, buffer }) => {
        if (!isWanted) return null;
        device.sequence(device.copy(buffer, staging))();
        return staging.bytes.slice();
      });
    }),
};

function onDevice<T>(wanted: OnDevice, work: (device: ComputeDevice, physical: PhysicalDevice) => T): T {
  return withPhysicalDevices((devices) => {
    const physical = findDevice(devices, summaryOf, wanted);
    return ComputeDevice.with(physical, (device) => work(device, physical));
  });
}

function samplerOn(device: ComputeDevice, scopes: readonly ClockScope[]): Sampler {
  const { count, padding, samples, wordsPerScope } = CalibrationData;
  const buffer = device.mappedBuffer(4 * (samples + longBurst * scopes.length * wordsPerScope));
  const data = new DataView(buffer.bytes.buffer);
  const source = {
    code: calibrationKernel(scopes),
    entry: "main",
    specialisation: new Map(),
    pushConstants: new Uint8Array(),
  };
  const binding = { set: 0, binding: 0, element: 0, isUniform: false, buffer };
  const launch = device.sequence(device.kernel(source, [binding], "calibration")([1, 1, 1]));
  return samplerOf(scopes, {
    fullPadding,
    prepare(length, turns) {
      data.setUint32(4 * padding, turns, true);
      data.setUint32(4 * count, length, true);
    },
    launch,
    read: (bytes) => buffer.bytes.subarray(4 * samples, 4 * samples + bytes),
  });
}

/** Drivers do not check their limits; they misbehave. */
function checkLimits(job: LaunchJob, physical: PhysicalDevice): void {
  const check = (what: string, value: number, limit: number) => {
    if (value <= limit) return;
    const message = `${what} is ${value}, and ${physical.facts.name} allows ${limit}`;
    throw new KclockError({
      code: "device-limit",
      message,
      help: "make it smaller, or choose another --device",
    });
  };
  check("the module's minor version of SPIR-V", job.spirvMinor, physical.spirvMinor);
  for (const [axis, name] of ["x", "y", "z"].entries()) {
    check(`--groups in ${name}`, job.grid[axis], physical.limit("maxComputeWorkGroupCount", axis));
    check(
      `the work-group size in ${name}`,
      job.groupSize[axis] ?? 1,
      physical.limit("maxComputeWorkGroupSize", axis),
    );
  }
  const invocations = job.groupSize.reduce((product: number, size = 1) => product * size, 1);
  check("the work-group size", invocations, physical.limit("maxComputeWorkGroupInvocations"));
  check(
    "the size of the push constants",
    job.source.pushConstants.length,
    physical.limit("maxPushConstantsSize"),
  );
  check("the kernel's shared memory", job.sharedBytes, physical.limit("maxComputeSharedMemorySize"));
  for (const { name, set, content, isUniform } of job.buffers) {
    check(`the set of "${name}"`, set, physical.limit("maxBoundDescriptorSets") - 1);
    check(
      `the size of "${name}"`,
      content.length,
      physical.limit(isUniform ? "maxUniformBufferRange" : "maxStorageBufferRange"),
    );
  }
}
