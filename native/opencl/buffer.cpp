#include "buffer.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace kclock {
namespace {

// A larger buffer on a CPU device takes memory only as it is written. A smaller one is copied, which spares
// the kernel the page faults.
constexpr size_t mostCopiedOnCpu = 4 << 20;

// What the launches in flight may hold between them, however small --buffer is.
constexpr uint64_t leastAllowance = 1 << 30;

struct Pages {
  explicit Pages(size_t bytes)
      : start(
            mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)),
        size(bytes) {}
  ~Pages() {
    if (start != MAP_FAILED) munmap(start, size);
  }

  void* const start;
  const size_t size;
};

void CL_CALLBACK freePages(cl_mem, void* pages) {
  delete static_cast<Pages*>(pages);
}

}  // namespace

std::unique_ptr<Buffer> Buffer::create(Device& device, cl_context context, uint32_t slots) {
  const size_t bytes = LaunchBuffer::records + size_t{slots} * slotBytes;
  const bool isCopied = !device.isCpu || bytes <= mostCopiedOnCpu;
  auto buffer = std::make_unique<Buffer>(device, slots, isCopied ? bytes : 0);
  auto pages = std::make_unique<Pages>(bytes);
  const uint64_t allowance = std::max(leastAllowance, 2 * uint64_t{device.mostSlots} * slotBytes);
  if (pages->start == MAP_FAILED || device.heldBytes > allowance) return nullptr;
  std::memcpy(static_cast<char*>(pages->start) + LaunchBuffer::limit, &slots, sizeof slots);
  buffer->handle.reset(next.clCreateBuffer(context, isCopied ? CL_MEM_COPY_HOST_PTR : CL_MEM_USE_HOST_PTR,
                                           bytes, pages->start, nullptr));
  if (!buffer->handle) return nullptr;
  if (!isCopied) next.clSetMemObjectDestructorCallback(buffer->handle.get(), freePages, pages.release());
  return buffer;
}

Buffer::Buffer(Device& device, uint32_t slotCount, size_t heldBytes)
    : slots(slotCount), device_(device), heldBytes_(heldBytes) {
  device_.heldBytes += heldBytes_;
}

Buffer::~Buffer() {
  device_.heldBytes -= heldBytes_;
}

}  // namespace kclock
