#include "widths.hpp"

#include <vector>

#include "chain.hpp"

namespace kclock {
namespace {

// From SPIR-V 1.6 on, every shader allows its width to vary.
bool isBeforeSpirv16(const std::string& code) {
  uint32_t header[2] = {};
  code.copy(reinterpret_cast<char*>(header), sizeof header);
  return header[1] < 0x10600;
}

// One for each executable. Empty if the driver does not tell them all.
std::vector<uint32_t> widthsOf(const Driver& driver, VkPipeline pipeline) {
  const VkPipelineInfoKHR info{VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, nullptr, pipeline};
  uint32_t count = 0;
  if (driver.GetPipelineExecutablePropertiesKHR(driver.handle, &info, &count, nullptr) != VK_SUCCESS)
    return {};
  std::vector<VkPipelineExecutablePropertiesKHR> executables(
      count, {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR});
  if (driver.GetPipelineExecutablePropertiesKHR(driver.handle, &info, &count, executables.data()) !=
      VK_SUCCESS)
    return {};
  std::vector<uint32_t> widths;
  for (const auto& executable : executables) {
    if (executable.subgroupSize == 0) return {};
    widths.push_back(executable.subgroupSize);
  }
  return widths;
}

}  // namespace

bool hasFixedWidth(const Device& device, const Kernel& kernel, const void* chain, VkFlags flags) {
  if (!device.hasSeveralWidths) return true;
  if (findInChain<VkBaseInStructure>(
          chain, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO))
    return true;
  // Full sub-groups that may not vary have the device's `subgroupSize`. A shader object has each bit one
  // higher.
  const VkFlags stageFlags = kernel.shader ? flags >> 1 : flags;
  return stageFlags & VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT &&
         !(stageFlags & VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT) &&
         isBeforeSpirv16(kernel.module->code);
}

Refusal compareWidths(const Device& device, const Kernel& kernel) {
  // Vulkan has no way to ask about a shader object.
  if (!kernel.pipeline || !device.tellsWidths) return Refusal::unknownWidth;
  const auto own = widthsOf(device.driver, kernel.pipeline),
             twin = widthsOf(device.driver, kernel.twinPipeline);
  if (own.empty() || twin.empty()) return Refusal::unknownWidth;
  return own == twin ? Refusal::none : Refusal::otherWidth;
}

}  // namespace kclock
