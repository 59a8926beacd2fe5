/** A logical device with one compute queue: buffers, pipelines, and command buffers that run to their end. */

import koffi from "koffi";
import { KclockError } from "../../base/diagnostic.js";
import {
  bufferAddress,
  enumerated,
  type FunctionName,
  type Handle,
  produced,
  setObjectName,
  structure,
  type Vulkan,
} from "./api.js";
import type { PhysicalDevice } from "./physical.js";

const Memory = { deviceLocal: 1, mappable: 2 | 4, hostCached: 8 } as const;
const Descriptor = { uniformBuffer: 6, storageBuffer: 7 } as const;
/** Transfer source and destination, uniform buffer and storage buffer. */
const bufferUsage = 1 | 2 | 0x10 | 0x20;
const addressUsage = 0x20000;
const allocateAddress = 2;
const computeQueue = 2;
const computeStage = 0x20;
const computeBindPoint = 1;
const pipelineObject = 19;
const wholeSize = 2n ** 64n - 1n;

export interface DeviceBuffer {
  readonly handle: Handle;
  readonly size: number;
}

export interface Binding {
  readonly set: number;
  readonly binding: number;
  readonly element: number;
  readonly isUniform: boolean;
  readonly buffer: DeviceBuffer;
}

export interface KernelSource {
  readonly code: Uint8Array;
  readonly entry: string;
  readonly specialisation: ReadonlyMap<number, Uint8Array>;
  readonly pushConstants: Uint8Array;
}

/** Records commands. */
export type Commands = (commandBuffer: Handle) => void;

export class ComputeDevice {
  private readonly vk: Vulkan;
  private readonly handle: Handle;
  private readonly queue: Handle;
  private readonly commandPool: Handle;
  private readonly cleanUps: (() => void)[] = [];

  constructor(private readonly physical: PhysicalDevice) {
    const { vk } = physical;
    const families = enumerated(24, (...list) =>
      vk.GetPhysicalDeviceQueueFamilyProperties(physical.handle, ...list),
    );
    const queueFamilyIndex = families.findIndex((family) => family.readUInt32LE() & computeQueue);
    const { extensions, features } = physical.everyFeature();
    const info = structure("DeviceCreateInfo", {
      pNext: features,
      queueCreateInfoCount: 1,
      pQueueCreateInfos: structure("DeviceQueueCreateInfo", {
        queueFamilyIndex,
        queueCount: 1,
        pQueuePriorities: [1],
      }),
      enabledExtensionCount: extensions.length,
      ppEnabledExtensionNames: extensions,
    });
    this.vk = vk;
    this.handle = produced((result) => vk.CreateDevice(physical.handle, info, null, result));
    this.queue = produced((result) => vk.GetDeviceQueue(this.handle, queueFamilyIndex, 0, result));
    const pool = structure("CommandPoolCreateInfo", { queueFamilyIndex });
    this.commandPool = this.create("CreateCommandPool", "DestroyCommandPool", pool);
  }

  static with<T>(physical: PhysicalDevice, work: (device: ComputeDevice) => T): T {
    const device = new ComputeDevice(physical);
    try {
      return work(device);
    } finally {
      for (const cleanUp of device.cleanUps.reverse()) cleanUp();
      device.vk.DestroyDevice(device.handle, null);
    }
  }

  localBuffer(size: number): DeviceBuffer {
    return this.buffer(size, Memory.deviceLocal);
  }

  mappedBuffer(size: number): DeviceBuffer & { bytes: Uint8Array } {
    const buffer = this.buffer(size, Memory.mappable);
    return { ...buffer, bytes: new Uint8Array(this.map(buffer)) };
  }

  /** A mapped buffer that kernels reach by its address, in the kind of memory that the layer would choose. */
  addressedBuffer(
    size: number,
    place: "near the device" | "near the host",
  ): { address: bigint; words: Uint32Array } {
    const preferred = place === "near the device" ? Memory.deviceLocal : Memory.hostCached;
    const buffer = this.buffer(size, Memory.mappable, { preferred, hasAddress: true });
    return {
      address: bufferAddress(this.vk, this.handle, buffer.handle),
      words: new Uint32Array(this.map(buffer)),
    };
  }

  /** Gives the commands that launch the kernel over a grid. */
  kernel(source: KernelSource, bindings: readonly Binding[], debugName: string) {
    const { vk } = this;
    const { setLayouts, sets } = this.descriptorSets(bindings);
    const push = source.pushConstants;
    const layoutInfo = structure("PipelineLayoutCreateInfo", {
      setLayoutCount: setLayouts.length,
      pSetLayouts: setLayouts,
      pushConstantRangeCount: push.length > 0 ? 1 : 0,
      pPushConstantRanges: { stageFlags: computeStage, offset: 0, size: push.length },
    });
    const layout = this.create("CreatePipelineLayout", "DestroyPipelineLayout", layoutInfo);
    const pipeline = this.pipeline(source, layout);
    setObjectName(vk, this.handle, pipelineObject, pipeline, debugName);
    return (grid: readonly number[]): Commands =>
      (commands) => {
        vk.CmdBindPipeline(commands, computeBindPoint, pipeline);
        if (sets.length > 0)
          vk.CmdBindDescriptorSets(commands, computeBindPoint, layout, 0, sets.length, sets, 0, null);
        if (push.length > 0) vk.CmdPushConstants(commands, layout, computeStage, 0, push.length, push);
        vk.CmdDispatch(commands, ...grid);
      };
  }

  copy(from: DeviceBuffer, to: DeviceBuffer): Commands {
    return (commands) => this.vk.CmdCopyBuffer(commands, from.handle, to.handle, 1, { size: from.size });
  }

  /** Records the steps, each after the one before. Gives a function that runs them and waits. */
  sequence(...steps: Commands[]): () => void {
    const { vk } = this;
    const allocation = structure("CommandBufferAllocateInfo", {
      commandPool: this.commandPool,
      commandBufferCount: 1,
    });
    const commands = produced((result) => vk.AllocateCommandBuffers(this.handle, allocation, result));
    const [allCommands, host, memoryRead, memoryWrite] = [0x10000, 0x4000, 0x8000, 0x10000];
    const barrier = structure("MemoryBarrier", {
      srcAccessMask: memoryWrite,
      dstAccessMask: memoryRead | memoryWrite,
    });
    vk.BeginCommandBuffer(commands, structure("CommandBufferBeginInfo", {}));
    for (const step of steps) {
      step(commands);
      vk.CmdPipelineBarrier(commands, allCommands, allCommands | host, 0, 1, barrier, 0, null, 0, null);
    }
    vk.EndCommandBuffer(commands);
    const submit = structure("SubmitInfo", { commandBufferCount: 1, pCommandBuffers: [commands] });
    return () => {
      vk.QueueSubmit(this.queue, 1, submit, 0);
      vk.QueueWaitIdle(this.queue);
    };
  }

  private create(create: FunctionName, destroy: FunctionName, ...info: unknown[]): Handle {
    const handle = produced((result) => this.vk[create](this.handle, ...info, null, result));
    this.cleanUps.push(() => this.vk[destroy](this.handle, handle, null));
    return handle;
  }

  private map({ memory, size }: DeviceBuffer & { memory: Handle }): ArrayBuffer {
    return koffi.view(
      produced((result) => this.vk.MapMemory(this.handle, memory, 0, size, 0, result)),
      size,
    );
  }

  private buffer(
    size: number,
    properties: number,
    { preferred = 0, hasAddress = false } = {},
  ): DeviceBuffer & { memory: Handle } {
    const handle = this.create(
      "CreateBuffer",
      "DestroyBuffer",
      structure("BufferCreateInfo", { size, usage: bufferUsage | (hasAddress ? addressUsage : 0) }),
    );
    const needs = Buffer.alloc(24);
    this.vk.GetBufferMemoryRequirements(this.handle, handle, needs);
    const memoryTypeIndex = this.memoryType(needs.readUInt32LE(16), [properties | preferred, properties]);
    const flags = structure("MemoryAllocateFlagsInfo", { flags: allocateAddress });
    const allocation = structure("MemoryAllocateInfo", {
      pNext: hasAddress ? koffi.as(flags, "MemoryAllocateFlagsInfo*") : null,
      allocationSize: needs.readBigUInt64LE(),
      memoryTypeIndex,
    });
    const memory = this.create("AllocateMemory", "FreeMemory", allocation);
    this.vk.BindBufferMemory(this.handle, handle, memory, 0);
    return { handle, size, memory };
  }

  /** The first type that has one of the sets of properties, which are tried in order. */
  private memoryType(allowed: number, choices: readonly number[]): number {
    // `VkPhysicalDeviceMemoryProperties`: a count, then the flags and the heap of each type.
    const memory = new Uint32Array(130);
    this.vk.GetPhysicalDeviceMemoryProperties(this.physical.handle, memory);
    for (const properties of choices) {
      for (let type = 0; type < memory[0]; type++) {
        if ((allowed >>> type) & 1 && (memory[1 + 2 * type] & properties) === properties) return type;
      }
    }
    throw new KclockError({ code: "driver", message: "the device has no memory type for a buffer" });
  }

  private descriptorSets(bindings: readonly Binding[]): { setLayouts: Handle[]; sets: Handle[] } {
    if (bindings.length === 0) return { setLayouts: [], sets: [] };
    const typeOf = ({ isUniform }: Binding) =>
      isUniform ? Descriptor.uniformBuffer : Descriptor.storageBuffer;
    const setCount = Math.max(...bindings.map(({ set }) => set)) + 1;
    const setLayouts = Array.from({ length: setCount }, (_, set) => {
      const inSet = bindings.filter((binding) => binding.set === set);
      const pBindings = inSet
        .filter(({ element }) => element === 0)
        .map((first) => ({
          binding: first.binding,
          descriptorType: typeOf(first),
          descriptorCount: inSet.filter(({ binding }) => binding === first.binding).length,
          stageFlags: computeStage,
        }));
      const info = structure("DescriptorSetLayoutCreateInfo", { bindingCount: pBindings.length, pBindings });
      return this.create("CreateDescriptorSetLayout", "DestroyDescriptorSetLayout", info);
    });
    const pPoolSizes = Object.values(Descriptor).map((type) => ({ type, descriptorCount: bindings.length }));
    const poolInfo = structure("DescriptorPoolCreateInfo", {
      maxSets: setCount,
      poolSizeCount: 2,
      pPoolSizes,
    });
    const descriptorPool = this.create("CreateDescriptorPool", "DestroyDescriptorPool", poolInfo);
    const sets = setLayouts.map((layout) => {
      const info = structure("DescriptorSetAllocateInfo", {
        descriptorPool,
        descriptorSetCount: 1,
        pSetLayouts: [layout],
      });
      return produced((result) => this.vk.AllocateDescriptorSets(this.handle, info, result));
    });
    for (const binding of bindings) {
      const write = structure("WriteDescriptorSet", {
        dstSet: sets[binding.set],
        dstBinding: binding.binding,
        dstArrayElement: binding.element,
        descriptorCount: 1,
        descriptorType: typeOf(binding),
        pBufferInfo: { buffer: binding.buffer.handle, offset: 0, range: wholeSize },
      });
      this.vk.UpdateDescriptorSets(this.handle, 1, write, 0, null);
    }
    return { setLayouts, sets };
  }

  private pipeline({ code, entry, specialisation }: KernelSource, layout: Handle): Handle {
    // A copy, because the code must be aligned to words.
    const moduleInfo = structure("ShaderModuleCreateInfo", {
      codeSize: code.length,
      pCode: new Uint8Array(code),
    });
    const module = this.create("CreateShaderModule", "DestroyShaderModule", moduleInfo);
    const data = new Uint8Array(8 * specialisation.size);
    const pMapEntries = [...specialisation].map(([constantID, value], index) => {
      data.set(value, 8 * index);
      return { constantID, offset: 8 * index, size: value.length };
    });
    const constants = { mapEntryCount: pMapEntries.length, pMapEntries, dataSize: data.length, pData: data };
    const stage = structure("PipelineShaderStageCreateInfo", {
      stage: computeStage,
      module,
      pName: entry,
      pSpecializationInfo: specialisation.size > 0 ? constants : null,
    });
    const info = structure("ComputePipelineCreateInfo", { stage, layout });
    return this.create("CreateComputePipelines", "DestroyPipeline", 0, 1, info);
  }
}
