/**
 * The part of Vulkan that the launcher calls, through koffi. Handles are 64-bit numbers here, dispatchable
 * or not. A member that a structure's value leaves out is zero.
 */

import koffi, { type LibraryHandle } from "koffi";
import { KclockError } from "../../base/diagnostic.js";

export type Handle = bigint | number;

/** The `sType` and the members after `pNext`. */
const extensible = {
  ApplicationInfo: [
    0,
    "str pApplicationName; u32 applicationVersion; str pEngineName; u32 engineVersion, apiVersion",
  ],
  InstanceCreateInfo: [
    1,
    "u32 flags; ApplicationInfo* pApplicationInfo; u32 enabledLayerCount; str* ppEnabledLayerNames; u32 enabledExtensionCount; str* ppEnabledExtensionNames",
  ],
  DeviceQueueCreateInfo: [2, "u32 flags, queueFamilyIndex, queueCount; float* pQueuePriorities"],
  DeviceCreateInfo: [
    3,
    "u32 flags, queueCreateInfoCount; DeviceQueueCreateInfo* pQueueCreateInfos; u32 enabledLayerCount; str* ppEnabledLayerNames; u32 enabledExtensionCount; str* ppEnabledExtensionNames; void* pEnabledFeatures",
  ],
  SubmitInfo: [
    4,
    "u32 waitSemaphoreCount; void* pWaitSemaphores, pWaitDstStageMask; u32 commandBufferCount; u64* pCommandBuffers; u32 signalSemaphoreCount; void* pSignalSemaphores",
  ],
  MemoryAllocateInfo: [5, "u64 allocationSize; u32 memoryTypeIndex"],
  BufferCreateInfo: [
    12,
    "u32 flags; u64 size; u32 usage, sharingMode, queueFamilyIndexCount; void* pQueueFamilyIndices",
  ],
  ShaderModuleCreateInfo: [16, "u32 flags; size_t codeSize; void* pCode"],
  PipelineShaderStageCreateInfo: [
    18,
    "u32 flags, stage; u64 module; str pName; SpecializationInfo* pSpecializationInfo",
  ],
  ComputePipelineCreateInfo: [
    29,
    "u32 flags; PipelineShaderStageCreateInfo stage; u64 layout, basePipelineHandle; int basePipelineIndex",
  ],
  PipelineLayoutCreateInfo: [
    30,
    "u32 flags, setLayoutCount; u64* pSetLayouts; u32 pushConstantRangeCount; PushConstantRange* pPushConstantRanges",
  ],
  DescriptorSetLayoutCreateInfo: [32, "u32 flags, bindingCount; DescriptorSetLayoutBinding* pBindings"],
  DescriptorPoolCreateInfo: [33, "u32 flags, maxSets, poolSizeCount; DescriptorPoolSize* pPoolSizes"],
  DescriptorSetAllocateInfo: [34, "u64 descriptorPool; u32 descriptorSetCount; u64* pSetLayouts"],
  WriteDescriptorSet: [
    35,
    "u64 dstSet; u32 dstBinding, dstArrayElement, descriptorCount, descriptorType; void* pImageInfo; DescriptorBufferInfo* pBufferInfo; void* pTexelBufferView",
  ],
  CommandPoolCreateInfo: [39, "u32 flags, queueFamilyIndex"],
  CommandBufferAllocateInfo: [40, "u64 commandPool; u32 level, commandBufferCount"],
  CommandBufferBeginInfo: [42, "u32 flags; void* pInheritanceInfo"],
  MemoryBarrier: [46, "u32 srcAccessMask, dstAccessMask"],
  MemoryAllocateFlagsInfo: [1000060000, "u32 flags, deviceMask"],
  BufferDeviceAddressInfo: [1000244001, "u64 buffer"],
  DebugUtilsObjectNameInfoEXT: [1000128000, "u32 objectType; u64 objectHandle; str pObjectName"],
} as const;

const plain = {
  SpecializationMapEntry: "u32 constantID, offset; size_t size",
  SpecializationInfo: "u32 mapEntryCount; SpecializationMapEntry* pMapEntries; size_t dataSize; void* pData",
  PushConstantRange: "u32 stageFlags, offset, size",
  DescriptorSetLayoutBinding:
    "u32 binding, descriptorType, descriptorCount, stageFlags; void* pImmutableSamplers",
  DescriptorPoolSize: "u32 type, descriptorCount",
  DescriptorBufferInfo: "u64 buffer, offset, range",
  BufferCopy: "u64 srcOffset, dstOffset, size",
};

/** The result, then the parameters. What a function fills in is passed as a typed array, through `void*`. */
const functions = {
  CreateInstance: "int: InstanceCreateInfo* void* void*",
  DestroyInstance: "void: u64 void*",
  GetDeviceProcAddr: "void*: u64 str",
  EnumeratePhysicalDevices: "int: u64 void* void*",
  EnumerateDeviceExtensionProperties: "int: u64 str void* void*",
  GetPhysicalDeviceProperties: "void: u64 void*",
  GetPhysicalDeviceProperties2: "void: u64 void*",
  GetPhysicalDeviceFeatures2: "void: u64 void*",
  GetPhysicalDeviceMemoryProperties: "void: u64 void*",
  GetPhysicalDeviceQueueFamilyProperties: "void: u64 void* void*",
  CreateDevice: "int: u64 DeviceCreateInfo* void* void*",
  DestroyDevice: "void: u64 void*",
  GetDeviceQueue: "void: u64 u32 u32 void*",
  CreateBuffer: "int: u64 BufferCreateInfo* void* void*",
  DestroyBuffer: "void: u64 u64 void*",
  GetBufferMemoryRequirements: "void: u64 u64 void*",
  AllocateMemory: "int: u64 MemoryAllocateInfo* void* void*",
  FreeMemory: "void: u64 u64 void*",
  BindBufferMemory: "int: u64 u64 u64 u64",
  MapMemory: "int: u64 u64 u64 u64 u32 void*",
  CreateShaderModule: "int: u64 ShaderModuleCreateInfo* void* void*",
  DestroyShaderModule: "void: u64 u64 void*",
  CreateDescriptorSetLayout: "int: u64 DescriptorSetLayoutCreateInfo* void* void*",
  DestroyDescriptorSetLayout: "void: u64 u64 void*",
  CreatePipelineLayout: "int: u64 PipelineLayoutCreateInfo* void* void*",
  DestroyPipelineLayout: "void: u64 u64 void*",
  CreateComputePipelines: "int: u64 u64 u32 ComputePipelineCreateInfo* void* void*",
  DestroyPipeline: "void: u64 u64 void*",
  CreateDescriptorPool: "int: u64 DescriptorPoolCreateInfo* void* void*",
  DestroyDescriptorPool: "void: u64 u64 void*",
  AllocateDescriptorSets: "int: u64 DescriptorSetAllocateInfo* void*",
  UpdateDescriptorSets: "void: u64 u32 WriteDescriptorSet* u32 void*",
  CreateCommandPool: "int: u64 CommandPoolCreateInfo* void* void*",
  DestroyCommandPool: "void: u64 u64 void*",
  AllocateCommandBuffers: "int: u64 CommandBufferAllocateInfo* void*",
  BeginCommandBuffer: "int: u64 CommandBufferBeginInfo*",
  EndCommandBuffer: "int: u64",
  CmdBindPipeline: "void: u64 u32 u64",
  CmdBindDescriptorSets: "void: u64 u32 u64 u32 u32 u64* u32 void*",
  CmdPushConstants: "void: u64 u64 u32 u32 u32 void*",
  CmdDispatch: "void: u64 u32 u32 u32",
  CmdCopyBuffer: "void: u64 u64 u64 u32 BufferCopy*",
  CmdPipelineBarrier: "void: u64 u32 u32 u32 u32 MemoryBarrier* u32 void* u32 void*",
  QueueSubmit: "int: u64 u32 SubmitInfo* u64",
  QueueWaitIdle: "int: u64",
};

export type FunctionName = keyof typeof functions;

/** Each function throws a diagnostic where Vulkan would return an error. */
export type Vulkan = Record<FunctionName, (...args: unknown[]) => unknown>;

const errorNames = new Map([
  [-1, "VK_ERROR_OUT_OF_HOST_MEMORY"],
  [-2, "VK_ERROR_OUT_OF_DEVICE_MEMORY"],
  [-3, "VK_ERROR_INITIALIZATION_FAILED"],
  [-4, "VK_ERROR_DEVICE_LOST"],
  [-6, "VK_ERROR_LAYER_NOT_PRESENT"],
  [-7, "VK_ERROR_EXTENSION_NOT_PRESENT"],
  [-8, "VK_ERROR_FEATURE_NOT_PRESENT"],
  [-9, "VK_ERROR_INCOMPATIBLE_DRIVER"],
  [-13, "VK_ERROR_UNKNOWN"],
]);

export function noDriver(cause: string): KclockError {
  return new KclockError({
    code: "no-device",
    message: `there is no Vulkan device: ${cause}`,
    help: "install the Vulkan loader and your GPU's driver, or Mesa's lavapipe (Debian: libvulkan1 mesa-vulkan-drivers)",
  });
}

export function structure(name: keyof typeof extensible, members: object): object {
  return { sType: extensible[name][0], ...members };
}

/** Calls `fill` with room for one handle, and gives the handle. */
export function produced(fill: (result: BigUint64Array) => unknown): bigint {
  const result = new BigUint64Array(1);
  fill(result);
  return result[0];
}

/** Vulkan's two calls that count and then list. Each item has `stride` bytes. */
export function enumerated(
  stride: number,
  list: (count: Uint32Array, items: Buffer | null) => unknown,
): Buffer[] {
  const count = new Uint32Array(1);
  list(count, null);
  const items = Buffer.alloc(count[0] * stride);
  if (count[0] > 0) list(count, items);
  return Array.from({ length: count[0] }, (_, index) => items.subarray(index * stride, (index + 1) * stride));
}

export function loadVulkan(): Vulkan {
  let loader: LibraryHandle;
  try {
    loader = koffi.load("libvulkan.so.1");
  } catch {
    throw noDriver("libvulkan.so.1 cannot be loaded");
  }
  declareTypes();
  const bound = Object.entries(functions).map(([name, signature]) => {
    const [result, ...parameters] = signature.split(/:? /);
    const call = loader.func(`vk${name}`, result, parameters);
    return [name, (...args: unknown[]) => checked(name, result === "int", call(...args))];
  });
  return Object.fromEntries(bound);
}

/** The loader exports no extension's functions, so this one is looked up. */
export function setObjectName(
  vk: Vulkan,
  device: Handle,
  objectType: number,
  objectHandle: Handle,
  name: string,
) {
  const address = vk.GetDeviceProcAddr(device, "vkSetDebugUtilsObjectNameEXT");
  const info = structure("DebugUtilsObjectNameInfoEXT", { objectType, objectHandle, pObjectName: name });
  koffi.call(address, koffi.proto("int", ["u64", "DebugUtilsObjectNameInfoEXT*"]), device, info);
}

/** Nor does a loader from before Vulkan 1.2 export this one. */
export function bufferAddress(vk: Vulkan, device: Handle, buffer: Handle): bigint {
  const address = vk.GetDeviceProcAddr(device, "vkGetBufferDeviceAddress");
  const info = structure("BufferDeviceAddressInfo", { buffer });
  return BigInt(koffi.call(address, koffi.proto("u64", ["u64", "BufferDeviceAddressInfo*"]), device, info));
}

function declareTypes(): void {
  koffi.alias("u32", "uint32_t");
  koffi.alias("u64", "uint64_t");
  const declare = (name: string, members: string) => {
    const entries = members.split("; ").flatMap((declaration) => {
      const [type, ...names] = declaration.split(/,? /);
      return names.map((member) => [member, type]);
    });
    koffi.struct(name, Object.fromEntries(entries));
  };
  for (const [name, members] of Object.entries(plain)) declare(name, members);
  for (const [name, [, members]] of Object.entries(extensible))
    declare(name, `u32 sType; void* pNext; ${members}`);
}

function checked(name: string, isResult: boolean, value: unknown): unknown {
  if (!isResult || Number(value) >= 0) return value;
  const cause = `vk${name} failed with ${errorNames.get(Number(value)) ?? `VkResult ${value}`}`;
  if (name === "CreateInstance" || name === "EnumeratePhysicalDevices") throw noDriver(cause);
  throw new KclockError({
    code: "driver",
    message: cause,
    help: "check that the kernel is valid for this device and stays inside its buffers; VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation can say more",
  });
}
