// The device as the layer's own objects see it.
#pragma once

#include <memory>
#include <vector>

#include "api.hpp"

namespace kclock {

struct Driver : DeviceFunctions {
  VkDevice handle = VK_NULL_HANDLE;
  PFN_vkSetDeviceLoaderData setLoaderData = nullptr;
  VkPhysicalDeviceMemoryProperties memory{};
  std::vector<VkQueueFamilyProperties> queueFamilies;
  // A CPU device's addresses are the host's, which differ from run to run. An address is part of a twin's
  // code, so every recording would compile afresh and leave a dead entry in the driver's shader cache. Such a
  // device gets its buffers from memory that the layer places itself.
  bool placesBuffers = false;

  // Orders every dispatch, copy and access of the host before it with every one after it.
  void barrier(VkCommandBuffer commands) const;
  // Orders copies with later copies and with the host. No dispatch waits for it.
  void copyBarrier(VkCommandBuffer commands) const;
};

// A zeroed buffer that stays mapped, and that shaders can reach by its address.
class MappedBuffer {
 public:
  // Null if there is no memory. Memory with the `preferred` properties is tried first.
  static std::unique_ptr<MappedBuffer> create(const Driver& driver, VkDeviceSize size,
                                              VkMemoryPropertyFlags preferred);
  explicit MappedBuffer(const Driver& driver) : driver_(driver) {}
  MappedBuffer(const MappedBuffer&) = delete;
  ~MappedBuffer();

  VkBuffer handle = VK_NULL_HANDLE;
  VkDeviceAddress address = 0;
  char* bytes = nullptr;

 private:
  bool place(size_t size);
  bool allocate(VkMemoryPropertyFlags properties);

  const Driver& driver_;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;
  void* placed_ = nullptr;
  size_t placedSize_ = 0;
};

}  // namespace kclock
