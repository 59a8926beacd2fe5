#include "chain.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace kclock {
namespace {

// Every page size is a multiple of this.
constexpr size_t smallestPage = 4096;

// Asks the kernel to read a byte, since it answers with an error where we would get a signal. The raw system
// call keeps a sanitizer in the program from taking the question for an overflow.
bool isReadable(const std::byte* address) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return false;
  const bool readable = syscall(SYS_write, ends[1], address, 1) == 1;
  close(ends[0]);
  close(ends[1]);
  return readable;
}

// A structure does not state its size, and a table of sizes would lack every structure newer than the table.
// So more is copied than any structure needs, as far as memory is readable. Nothing looks at the excess.
void copyWithExcess(const std::byte* source, std::byte* target, size_t size) {
  const size_t inFirstPage = smallestPage - reinterpret_cast<uintptr_t>(source) % smallestPage;
  if (inFirstPage < size && !isReadable(source + inFirstPage)) size = inFirstPage;
  const volatile std::byte* unchecked = source;
  std::copy(unchecked, unchecked + size, target);
}

}  // namespace

void Chain::remove(uint32_t type) {
  if (VkBaseOutStructure* before = copyBefore(type)) before->pNext = before->pNext->pNext;
}

// Makes every link before the wanted one ours, and returns the last of them.
VkBaseOutStructure* Chain::copyBefore(uint32_t type) {
  const auto* wanted = findInChain<VkBaseOutStructure>(head(), type);
  if (!wanted) return nullptr;
  VkBaseOutStructure* link = &root_;
  while (link->pNext != wanted) link = copyNext(link);
  return link;
}

VkBaseOutStructure* Chain::copyNext(VkBaseOutStructure* link) {
  const auto* next = reinterpret_cast<const std::byte*>(link->pNext);
  const auto isNext = [&](const Copy& copy) { return copy.bytes.data() == next; };
  if (std::none_of(copies_.begin(), copies_.end(), isNext)) {
    auto& bytes = copies_.emplace_back().bytes;
    copyWithExcess(next, bytes.data(), bytes.size());
    link->pNext = reinterpret_cast<VkBaseOutStructure*>(bytes.data());
  }
  return link->pNext;
}

}  // namespace kclock
