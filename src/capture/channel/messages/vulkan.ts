/** The Vulkan layer's own messages. Kinds 16 to 19. */

import {
  borrowed,
  bytes,
  f32,
  flag,
  list,
  message,
  optional,
  structure,
  text,
  u32,
  u64,
  type ValueOf,
} from "../wire.js";
import { deviceOrders, environment, introduction, specialisationConstant } from "./shared.js";

export const device = message({
  kind: 16,
  name: "VulkanDevice",
  about: "The program is creating a device. It follows `Hello`.",
  fields: {
    name: [text, "`deviceName`."],
    driverName: [text, "From `VkPhysicalDeviceDriverProperties`."],
    driverInfo: [text, "From the same."],
    deviceType: [u32, "A `VkPhysicalDeviceType`."],
    driverVersion: [u32, "In the vendor's own encoding."],
    uuid: [bytes, "`deviceUUID`."],
    timestampPeriod: [f32, "The nanoseconds in one tick of a timestamp."],
    subgroupClock: [flag, "It offers `shaderSubgroupClock`."],
    deviceClock: [flag, "It offers `shaderDeviceClock`."],
    bufferAddress: [flag, "It offers `bufferDeviceAddress`."],
    subgroupOperations: [u32, "The `VkSubgroupFeatureFlags` that it supports."],
    environment,
  },
  answer: [deviceOrders, "They hold until the connection ends."],
});
export type Device = ValueOf<typeof device>;

const twin = structure("VulkanTwin", "The instrumented copy of a kernel.", {
  code: [bytes, "Its SPIR-V."],
  needsSameWidth: [flag, "The kernel uses sub-groups, so the twin's must be as wide as the original's."],
});
export type Twin = ValueOf<typeof twin>;

export const kernel = message({
  kind: 17,
  name: "VulkanKernel",
  about: "The program has made a compute pipeline or a compute shader object.",
  fields: {
    ...introduction,
    controlAddress: [u64, "The device address of the buffer with the ring's cursor and limit."],
    ringAddress: [u64, "The device address of the ring."],
    entry: [text, "The name of the entry point."],
    subgroupSize: [u32, "The size that the program requires, or 0."],
    constants: [list(specialisationConstant), "In any order."],
    code: [borrowed, "The module's SPIR-V."],
  },
  answer: [optional(twin), "Absent if it gets no probes."],
});
export type Kernel = ValueOf<typeof kernel>;
