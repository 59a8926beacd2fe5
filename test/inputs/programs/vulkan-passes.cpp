// `vulkan-passes SCENARIO MODULE` has dispatches in and around render passes, and prints what they computed.

#include <map>

#include "host.hpp"

namespace {

constexpr auto primary = VK_COMMAND_BUFFER_LEVEL_PRIMARY, secondary = VK_COMMAND_BUFFER_LEVEL_SECONDARY;

void beginPass(VkCommandBuffer commands, VkRenderingFlags flags) {
  const VkRenderingInfo info{VK_STRUCTURE_TYPE_RENDERING_INFO, nullptr, flags, {{}, {1, 1}}, 1};
  vkCmdBeginRendering(commands, &info);
}

void emptyPass(VkCommandBuffer commands, VkRenderingFlags flags) {
  beginPass(commands, flags);
  vkCmdEndRendering(commands);
}

// A dispatch of that many work-groups, if any, and then a pass that is left suspended.
VkCommandBuffer suspends(Host& host, VkCommandBufferLevel level, uint32_t groups) {
  return host.recordOpen(host.allocate(level), host.pipeline(), {0, 1}, [&](auto commands) {
    if (groups) vkCmdDispatch(commands, groups, 1, 1);
    emptyPass(commands, VK_RENDERING_SUSPENDING_BIT);
  });
}

// The rest of that pass, and then the dispatch.
VkCommandBuffer resumes(Host& host, VkCommandBufferLevel level, uint32_t groups) {
  return host.record(host.allocate(level), host.pipeline(), {0, 1}, [&](auto commands) {
    emptyPass(commands, VK_RENDERING_RESUMING_BIT);
    if (groups) vkCmdDispatch(commands, groups, 1, 1);
  });
}

// Each list is one vkCmdExecuteCommands.
void execute(Host& host, const std::vector<std::vector<VkCommandBuffer>>& lists) {
  const VkCommandBuffer outer = host.record(host.allocate(), VK_NULL_HANDLE, {}, [&](auto commands) {
    for (const auto& list : lists) vkCmdExecuteCommands(commands, list.size(), list.data());
  });
  host.run({outer});
}

void acrossCalls(Host& host) {
  execute(host, {{suspends(host, secondary, 3)}, {resumes(host, secondary, 5)}});
}

// The command buffers with dispatches have no pass of their own.
void neighbours(Host& host) {
  const VkCommandBuffer two = host.dispatch(host.pipeline(), {0, 1}, 2, secondary);
  execute(host, {{two, suspends(host, secondary, 0)}, {resumes(host, secondary, 0), two}});
}

void secondariesTwice(Host& host) {
  const VkCommandBuffer first = suspends(host, secondary, 0), second = resumes(host, secondary, 5);
  execute(host, {{first, second, first, second}});
}

void primariesTwice(Host& host) {
  const VkCommandBuffer first = suspends(host, primary, 0), second = resumes(host, primary, 5);
  host.run({first, second, first, second});
}

// No copy can stand between the two runs of the dispatch of 3.
void noRoomBetween(Host& host) {
  const VkCommandBuffer first = suspends(host, secondary, 3);
  execute(host, {{first}, {resumes(host, secondary, 5)}, {first}, {resumes(host, secondary, 0)}});
}

// Secondaries without dispatches, before the device has a compute pipeline and after.
void onlyPasses(Host& host) {
  const auto pass = [&](VkRenderingFlags flags) {
    return host.recordOpen(host.allocate(secondary), VK_NULL_HANDLE, {},
                           [&](auto commands) { emptyPass(commands, flags); });
  };
  const VkCommandBuffer whole = pass(0);
  execute(host, {{whole, whole, whole}});
  host.run({host.dispatch(host.pipeline(), {0, 1}, 2)});
  execute(host, {{whole, pass(VK_RENDERING_SUSPENDING_BIT)}, {pass(VK_RENDERING_RESUMING_BIT), whole}});
}

// That takes VK_QCOM_tile_shading, and lavapipe runs it without.
void inside(Host& host) {
  const VkCommandBuffer launch = host.record(host.allocate(), host.pipeline(), {0, 1}, [](auto commands) {
    beginPass(commands, 0);
    vkCmdDispatch(commands, 5, 1, 1);
    vkCmdEndRendering(commands);
    vkCmdDispatch(commands, 3, 1, 1);
  });
  host.run({launch, launch});
}

}  // namespace

int main(int, char** argv) {
  const std::map<std::string, void (*)(Host&)> scenarios{{"across-calls", acrossCalls},
                                                         {"neighbours", neighbours},
                                                         {"secondaries-twice", secondariesTwice},
                                                         {"primaries-twice", primariesTwice},
                                                         {"no-room-between", noRoomBetween},
                                                         {"inside", inside},
                                                         {"only-passes", onlyPasses}};
  VkPhysicalDeviceVulkan13Features features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  features.dynamicRendering = VK_TRUE;
  Host host(argv[2], {VK_API_VERSION_1_3, &features});
  scenarios.at(argv[1])(host);
  host.print();
}
