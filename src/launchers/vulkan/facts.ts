/** What a Vulkan driver says about a device. The layer and the launcher both read these, and must agree. */

import { claimedClock, type Device } from "../../clocks/clock.js";
import type { Summary } from "../launcher.js";

export interface VulkanFacts {
  readonly name: string;
  readonly driverName: string;
  readonly driverInfo: string;
  readonly deviceType: number;
  readonly driverVersion: number;
  readonly uuid: string;
  readonly timestampPeriod: number;
  readonly subgroupClock: boolean;
  readonly deviceClock: boolean;
  readonly bufferAddress: boolean;
  readonly subgroupOperations: number;
}

/** `VkPhysicalDeviceType` */
const DeviceType = { integrated: 1, discrete: 2, virtual: 3, cpu: 4 } as const;

/** `VkSubgroupFeatureFlagBits` */
const SubgroupFeature = { basic: 1, arithmetic: 4 } as const;

/** From the worst to the best. */
const merits: number[] = [DeviceType.cpu, DeviceType.virtual, DeviceType.integrated, DeviceType.discrete];

export function summaryOf(facts: VulkanFacts): Summary {
  const merit = merits.indexOf(facts.deviceType);
  return { claims: claimsOf(facts), refusal: refusalOf(facts), key: deviceKey(facts), merit };
}

/** The lanes of a sub-group sum their totals, so without that only a kernel's life is timed. */
export function takesZones({ subgroupOperations }: VulkanFacts): boolean {
  return (subgroupOperations & SubgroupFeature.arithmetic) !== 0;
}

/** The same in every process, and different for another device, driver or set of clocks. */
function deviceKey(facts: VulkanFacts): string {
  const { name, uuid, driverInfo, driverVersion, subgroupClock, deviceClock } = facts;
  return JSON.stringify(["vulkan", name, uuid, driverInfo, driverVersion, subgroupClock, deviceClock]);
}

function claimsOf(facts: VulkanFacts): Device {
  return {
    name: facts.name,
    api: "vulkan",
    driver: `${facts.driverName} ${facts.driverInfo}`.trim(),
    isCpu: facts.deviceType === DeviceType.cpu,
    anchorTickNs: facts.timestampPeriod > 0 ? facts.timestampPeriod : null,
    clocks: [
      ...(facts.deviceClock ? [claimedClock("device")] : []),
      ...(facts.subgroupClock ? [claimedClock("sub_group")] : []),
    ],
  };
}

/** Why no kernel can be instrumented on the device. */
function refusalOf(facts: VulkanFacts): string | null {
  if (!facts.subgroupClock && !facts.deviceClock)
    return "the device has no shader clock (VK_KHR_shader_clock)";
  if (!facts.bufferAddress) return "the device has no buffer addresses (VK_KHR_buffer_device_address)";
  if (!(facts.subgroupOperations & SubgroupFeature.basic)) return "the device has no sub-group operations";
  return null;
}
