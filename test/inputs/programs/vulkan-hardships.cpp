// The scenes of hardships.hpp on Vulkan.

#include <map>
#include <mutex>

#include "hardships.hpp"
#include "host.hpp"

namespace {

class Vulkan {
 public:
  explicit Vulkan(const char* module) : host_(module, {}), pipeline_(host_.pipeline()) {}

  void launch(uint32_t groups) {
    std::lock_guard lock(mutex_);
    VkCommandBuffer& commands = launches_[groups];
    if (!commands) commands = host_.dispatch(pipeline_, {groups, 1}, groups);
    host_.submit({commands});
  }

  void finish() { submitAndWait({}); }

  // By an event, of which the layer knows nothing.
  void finishUnseen() {
    const VkEventCreateInfo info{VK_STRUCTURE_TYPE_EVENT_CREATE_INFO};
    VkEvent event;
    CHECK(vkCreateEvent(host_.device, &info, nullptr, &event));
    host_.submit({host_.record(host_.allocate(), VK_NULL_HANDLE, {}, [&](auto commands) {
      vkCmdSetEvent(commands, event, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    })});
    while (vkGetEventStatus(host_.device, event) != VK_EVENT_SET) usleep(1000);
    usleep(100'000);
  }

  // The largest has a whole instance and device of its own.
  void churn(uint32_t groups) {
    if (groups == 8) {
      Host other(host_.file, {});
      return other.run({other.dispatch(other.pipeline(), {0, 1}, groups)});
    }
    const VkPipeline pipeline = host_.createPipeline();
    host_.name(VK_OBJECT_TYPE_PIPELINE, pipeline, "churned");
    const VkCommandPool pool = host_.createPool();
    const VkCommandBuffer inner =
        host_.record(host_.allocateFrom(pool, VK_COMMAND_BUFFER_LEVEL_SECONDARY), pipeline, {groups, 1},
                     [&](auto commands) { vkCmdDispatch(commands, groups, 1, 1); });
    submitAndWait({host_.record(host_.allocateFrom(pool), VK_NULL_HANDLE, {},
                                [&](auto commands) { vkCmdExecuteCommands(commands, 1, &inner); })});
    vkDestroyCommandPool(host_.device, pool, nullptr);
    vkDestroyPipeline(host_.device, pipeline, nullptr);
  }

  // Not more, for lavapipe would wait for threads that a child lacks.
  void releaseInChild() {
    vkDestroyShaderModule(host_.device, host_.module, nullptr);
    vkGetFenceStatus(host_.device, createFence(VK_FENCE_CREATE_SIGNALED_BIT));
  }

  void print() const { host_.print(); }

 private:
  VkFence createFence(VkFenceCreateFlags flags = 0) const {
    const VkFenceCreateInfo info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, nullptr, flags};
    VkFence fence;
    CHECK(vkCreateFence(host_.device, &info, nullptr, &fence));
    return fence;
  }

  void submitAndWait(const std::vector<VkCommandBuffer>& buffers) {
    const VkFence fence = createFence();
    std::unique_lock lock(mutex_);
    host_.submit(buffers, 0, fence);
    lock.unlock();
    CHECK(vkWaitForFences(host_.device, 1, &fence, true, UINT64_MAX));
    vkDestroyFence(host_.device, fence, nullptr);
  }

  Host host_;
  const VkPipeline pipeline_;
  // For the queue, and for these.
  std::mutex mutex_;
  std::map<uint32_t, VkCommandBuffer> launches_;
};

}  // namespace

int main(int, char** arguments) {
  return Hardships<Vulkan>::play(arguments);
}
