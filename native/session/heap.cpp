// The library's own `new` and `delete`. A drain may begin at any `KC_KERNEL`: also in the program's
// allocator, or in a signal handler that has interrupted it. `malloc` would then wait for ever for its own
// lock.

#include <sys/mman.h>

#include <atomic>
#include <cstddef>
#include <new>

// A sanitizer can check only its own heap.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

namespace {

// Each block is a mapping, which begins with its length.
struct alignas(std::max_align_t) Block {
  size_t bytes;
};

constexpr size_t smallBytes = 4096;

// Small blocks are kept, so that a `KC_LAUNCH` seldom calls the system for them.
std::atomic<Block*> spares[64];

Block* takeSpare() {
  for (auto& spare : spares)
    if (Block* const block = spare.load() ? spare.exchange(nullptr) : nullptr) return block;
  return nullptr;
}

bool keepSpare(Block* block) {
  for (auto& spare : spares)
    if (Block* none = nullptr; !spare.load() && spare.compare_exchange_strong(none, block)) return true;
  return false;
}

}  // namespace

void* operator new(size_t wanted) {
  const bool isSmall = wanted <= smallBytes - sizeof(Block);
  if (Block* const spare = isSmall ? takeSpare() : nullptr) return spare + 1;
  const size_t bytes = isSmall ? smallBytes : wanted + sizeof(Block);
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return new (pages) Block{bytes} + 1;
}

void operator delete(void* memory) noexcept {
  if (!memory) return;
  Block* const block = static_cast<Block*>(memory) - 1;
  if (block->bytes != smallBytes || !keepSpare(block)) munmap(block, block->bytes);
}

void operator delete(void* memory, size_t) noexcept {
  operator delete(memory);
}

#endif
