// A pNext chain that can be changed. The program's own is const, and may lie in read-only memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>

#include "api.hpp"

namespace kclock {

template <typename Structure>
const Structure* findInChain(const void* chain, uint32_t type) {
  auto* link = static_cast<const VkBaseInStructure*>(chain);
  while (link && static_cast<uint32_t>(link->sType) != type) link = link->pNext;
  return reinterpret_cast<const Structure*>(link);
}

// Copies only as much of the chain as its edits need. The rest stays the program's.
class Chain {
 public:
  explicit Chain(const void* head) {
    root_.pNext = static_cast<VkBaseOutStructure*>(const_cast<void*>(head));
  }
  Chain(const Chain&) = delete;

  const void* head() const { return root_.pNext; }

  // Null if the chain has no such structure.
  template <typename Structure>
  Structure* edit(uint32_t type) {
    VkBaseOutStructure* before = copyBefore(type);
    return before ? reinterpret_cast<Structure*>(copyNext(before)) : nullptr;
  }

  template <typename Structure>
  Structure* editOrAdd(VkStructureType type) {
    if (auto* existing = edit<Structure>(type)) return existing;
    auto* added = reinterpret_cast<VkBaseOutStructure*>(copies_.emplace_back().bytes.data());
    *added = {type, root_.pNext};
    root_.pNext = added;
    return reinterpret_cast<Structure*>(added);
  }

  void remove(uint32_t type);

 private:
  // The largest structure that can extend a device, a pipeline or a submit has about 250 bytes.
  struct alignas(std::max_align_t) Copy {
    std::array<std::byte, 1024> bytes{};
  };

  VkBaseOutStructure* copyBefore(uint32_t type);
  VkBaseOutStructure* copyNext(VkBaseOutStructure* link);

  VkBaseOutStructure root_{};
  std::list<Copy> copies_;
};

}  // namespace kclock
