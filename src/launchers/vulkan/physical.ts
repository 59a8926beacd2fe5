/** The physical devices, and what each offers. */

import koffi from "koffi";
import { enumerated, type Handle, loadVulkan, noDriver, produced, structure, type Vulkan } from "./api.js";
import type { VulkanFacts } from "./facts.js";

const apiVersion = (minor: number) => (1 << 22) | (minor << 12);

/** `sType` values. */
const Query = {
  properties: 1000059001,
  ids: 1000071004,
  subgroups: 1000094000,
  driver: 1000196000,
  features: 1000059000,
  clocks: 1000181000,
  addresses: 1000257000,
} as const;

/** The feature structures of Vulkan 1.2, 1.3 and 1.4, by minor version. */
const coreFeatures: readonly [minor: number, sType: number][] = [
  [2, 49],
  [2, 51],
  [3, 53],
  [4, 55],
];

/** Extensions that a compute shader may rely on, with their feature structures. */
const shaderExtensions: Readonly<Record<string, number | null>> = {
  VK_KHR_shader_clock: Query.clocks,
  VK_KHR_shader_non_semantic_info: null,
  VK_EXT_shader_subgroup_ballot: null,
  VK_EXT_shader_subgroup_vote: null,
  VK_EXT_shader_atomic_float: 1000260000,
  VK_EXT_shader_atomic_float2: 1000273000,
  VK_EXT_shader_float8: 1000567000,
  VK_EXT_shader_replicated_composites: 1000564000,
  VK_KHR_cooperative_matrix: 1000506000,
  VK_KHR_shader_bfloat16: 1000141000,
  VK_KHR_shader_maximal_reconvergence: 1000434000,
  VK_KHR_shader_relaxed_extended_instruction: 1000558000,
  VK_KHR_shader_subgroup_uniform_control_flow: 1000323000,
  VK_KHR_workgroup_memory_explicit_layout: 1000336000,
  VK_NV_cooperative_matrix2: 1000593000,
};

/** Where the members begin, after `sType` and `pNext`. */
const body = 16;

/** A `pNext` chain for the driver to fill. The structures stay bytes, so features need no declarations. */
class OutputChain {
  private static readonly stride = 1024;
  /** All structures lie in this one buffer, so whoever holds the first keeps the rest alive. */
  readonly head: Buffer;

  constructor(private readonly types: readonly number[]) {
    const { stride } = OutputChain;
    this.head = Buffer.alloc((types.length + 1) * stride);
    for (const [index, type] of types.entries()) {
      const next = index + 1 < types.length ? koffi.address(this.head) + BigInt((index + 1) * stride) : 0n;
      this.head.writeUInt32LE(type, index * stride);
      this.head.writeBigUInt64LE(next, index * stride + 8);
    }
  }

  /** Zeros, for a structure that is not in the chain. */
  members(type: number): Buffer {
    const index = this.types.includes(type) ? this.types.indexOf(type) : this.types.length;
    return this.head.subarray(index * OutputChain.stride + body);
  }
}

function text(bytes: Buffer, offset: number): string {
  return bytes.toString("utf8", offset, bytes.indexOf(0, offset));
}

/** Byte offsets in `VkPhysicalDeviceProperties`. */
const Properties = { api: 0, driverVersion: 4, type: 16, name: 20, limits: 296, size: 824 } as const;
/** Byte offsets in `VkPhysicalDeviceLimits`. */
const Limits = {
  maxUniformBufferRange: 24,
  maxStorageBufferRange: 28,
  maxPushConstantsSize: 32,
  maxBoundDescriptorSets: 64,
  maxComputeSharedMemorySize: 216,
  maxComputeWorkGroupCount: 220,
  maxComputeWorkGroupInvocations: 232,
  maxComputeWorkGroupSize: 236,
  timestampPeriod: 424,
} as const;

export class PhysicalDevice {
  readonly facts: VulkanFacts;
  private readonly properties = Buffer.alloc(Properties.size);
  private readonly extensions: Set<string>;

  constructor(
    readonly vk: Vulkan,
    readonly handle: Handle,
  ) {
    vk.GetPhysicalDeviceProperties(handle, this.properties);
    const extensions = enumerated(260, (...list) =>
      vk.EnumerateDeviceExtensionProperties(handle, null, ...list),
    );
    this.extensions = new Set(extensions.map((extension) => text(extension, 0)));
    this.facts = this.readFacts();
  }

  /** The minor number of the newest SPIR-V that it must accept. */
  get spirvMinor(): number {
    return this.hasCore(3) ? 6 : this.hasCore(2) ? 5 : 3;
  }

  limit(name: keyof typeof Limits, axis = 0): number {
    return this.properties.readUInt32LE(Properties.limits + Limits[name] + 4 * axis);
  }

  /** Everything that a kernel might use, so that it runs here as in its own program. */
  everyFeature(): { extensions: string[]; features: Buffer } {
    const offered = Object.entries(shaderExtensions).filter(([name]) => this.extensions.has(name));
    const chain = new OutputChain([
      Query.features,
      ...coreFeatures.filter(([minor]) => this.hasCore(minor)).map(([, type]) => type),
      ...offered.flatMap(([, type]) => type ?? []),
    ]);
    this.vk.GetPhysicalDeviceFeatures2(this.handle, chain.head);
    // The first feature is robustBufferAccess, whose checks most programs do not pay for.
    chain.members(Query.features).writeUInt32LE(0);
    return { extensions: offered.map(([name]) => name), features: chain.head };
  }

  hasCore(minor: number): boolean {
    return this.properties.readUInt32LE(Properties.api) >= apiVersion(minor);
  }

  private readFacts(): VulkanFacts {
    const when = (isOffered: boolean, type: number) => (isOffered ? [type] : []);
    const offers = (extension: string) => this.hasCore(2) || this.extensions.has(extension);
    const properties = new OutputChain([
      ...[Query.properties, Query.ids, Query.subgroups],
      ...when(offers("VK_KHR_driver_properties"), Query.driver),
    ]);
    const features = new OutputChain([
      Query.features,
      ...when(this.extensions.has("VK_KHR_shader_clock"), Query.clocks),
      ...when(offers("VK_KHR_buffer_device_address"), Query.addresses),
    ]);
    if (this.hasCore(1)) {
      this.vk.GetPhysicalDeviceProperties2(this.handle, properties.head);
      this.vk.GetPhysicalDeviceFeatures2(this.handle, features.head);
    }
    return {
      name: text(this.properties, Properties.name),
      driverName: text(properties.members(Query.driver), 4),
      driverInfo: text(properties.members(Query.driver), 260),
      deviceType: this.properties.readUInt32LE(Properties.type),
      driverVersion: this.properties.readUInt32LE(Properties.driverVersion),
      uuid: properties.members(Query.ids).toString("hex", 0, 16),
      timestampPeriod: this.properties.readFloatLE(Properties.limits + Limits.timestampPeriod),
      subgroupClock: features.members(Query.clocks).readUInt32LE(0) !== 0,
      deviceClock: features.members(Query.clocks).readUInt32LE(4) !== 0,
      bufferAddress: features.members(Query.addresses).readUInt32LE(0) !== 0,
      subgroupOperations: properties.members(Query.subgroups).readUInt32LE(8),
    };
  }
}

/** Lends `work` the devices of a new instance. */
export function withPhysicalDevices<T>(work: (devices: PhysicalDevice[]) => T): T {
  const vk = loadVulkan();
  const info = structure("InstanceCreateInfo", {
    pApplicationInfo: structure("ApplicationInfo", { pApplicationName: "kclock", apiVersion: apiVersion(4) }),
    enabledExtensionCount: 1,
    ppEnabledExtensionNames: ["VK_EXT_debug_utils"],
  });
  const instance = produced((result) => vk.CreateInstance(info, null, result));
  try {
    const handles = enumerated(8, (...list) => vk.EnumeratePhysicalDevices(instance, ...list));
    if (handles.length === 0) throw noDriver("no driver offers one");
    return work(handles.map((handle) => new PhysicalDevice(vk, handle.readBigUInt64LE())));
  } finally {
    vk.DestroyInstance(instance, null);
  }
}
