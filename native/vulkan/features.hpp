// What a physical device offers to probes, and how a device is created with it.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "../channel/channel.hpp"
#include "chain.hpp"
#include "hooks.hpp"

namespace kclock {

class Offer {
 public:
  Offer(const Instance& instance, VkPhysicalDevice physical);

  wire::VulkanDevice describe() const;
  // Why the program's way of creating the device rules probes out.
  Refusal refusalIn(const VkDeviceCreateInfo& info) const;
  // Adds what probes need to the program's extensions and features.
  void enable(std::vector<const char*>& extensions, Chain& chain) const;
  // See `Driver::placesBuffers`.
  bool takesPlacedBuffers() const {
    return properties_.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU &&
           has(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
  }
  bool hasSeveralWidths() const { return widths_.minSubgroupSize != widths_.maxSubgroupSize; }
  bool tellsWidths() const { return executables_.pipelineExecutableInfo; }

 private:
  bool has(const char* extension) const { return extensions_.count(extension) > 0; }

  std::set<std::string> extensions_;
  uint32_t apiVersion_;
  VkPhysicalDeviceProperties properties_{};
  VkPhysicalDeviceIDProperties ids_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
  VkPhysicalDeviceDriverProperties driver_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceSubgroupProperties subgroups_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceSubgroupSizeControlProperties widths_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR executables_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR};
  VkPhysicalDeviceShaderClockFeaturesKHR clocks_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR};
  VkPhysicalDeviceBufferDeviceAddressFeatures addresses_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES};
  VkPhysicalDeviceVulkanMemoryModelFeatures memoryModel_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES};
};

}  // namespace kclock
