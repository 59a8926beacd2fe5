#include "host-buffer.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>

#include "../channel/descriptor.hpp"
#include "host-pools.hpp"

namespace kclock {
namespace {

constexpr int readWrite = PROT_READ | PROT_WRITE, privately = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

struct Mapping {
  uint32_t* control;
  size_t bytes;
  const Mapping* older;
};

std::atomic<const Mapping*> newest{nullptr};
std::atomic<uint32_t> epochs{0};

uint32_t* controlAt(uint64_t address) {
  return reinterpret_cast<uint32_t*>(address);
}

// The copy of a text, after its address. 0 if there is no room.
uint32_t copyText(uint32_t* texts, uint64_t site, const char* text) {
  const size_t bytes = std::strlen(text) + 1, words = 2 + (bytes + 3) / 4;
  uint32_t* const cursor = texts + kc_detail_texts_cursor;
  if (__atomic_load_n(cursor, __ATOMIC_RELAXED) + words > kc_detail_texts_words) return 0;
  const uint32_t at = __atomic_fetch_add(cursor, words, __ATOMIC_RELAXED);
  if (at + words > kc_detail_texts_words) return 0;
  setLong(texts + at, site);
  std::memcpy(texts + at + 2, text, bytes);
  return at;
}

// Another library may have come to a known address, so the texts are compared too.
void keepText(uint32_t* texts, uint64_t site) {
  constexpr uint32_t mostTries = 64;
  const char* const text = reinterpret_cast<const char*>(site);
  for (uint32_t tries = 0; tries < mostTries; tries++) {
    uint32_t* const entry = texts + kc_detail_texts_table + (site / 64 + tries) % kc_detail_texts_entries;
    uint32_t known = __atomic_load_n(entry, __ATOMIC_ACQUIRE);
    if (known && longAt(texts + known) != site) continue;
    if (known && std::strcmp(reinterpret_cast<const char*>(texts + known + 2), text) == 0) return;
    const uint32_t copy = copyText(texts, site, text);
    if (__atomic_compare_exchange_n(entry, &known, copy, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) return;
  }
}

// A thread-local variable would not do, since in a library that is loaded late it can crash LeakSanitizer.
uint64_t streamOfThread(const uint32_t* control) {
  return reinterpret_cast<uint64_t>(pthread_getspecific(control[kc_detail_control_thread_key]));
}

// A handle has the buffer's epoch in its high word. One from before a fork is the parent's.
bool isBeingTimed(const uint32_t* control) {
  return streamOfThread(control) >> 32 == control[kc_detail_control_epoch];
}

kc_u64 help(kc_u32* control, int request, kc_u64 value) {
  const auto address = reinterpret_cast<uint64_t>(control);
  switch (request) {
    case kc_detail_help_make_room:
      // A drain inside a `KC_KERNEL` would be part of its time.
      if (isForked(address) || (HostPools(address).isPressed() && !isBeingTimed(control))) makeRoom(address);
      return 0;
    case kc_detail_help_claim:
      return HostPools(address).claim(value);
    case kc_detail_help_finish:
      HostPools(address).finish(value);
      return 0;
    case kc_detail_help_keep_text:
      keepText(control + control[kc_detail_control_texts], value);
      return 0;
    case kc_detail_help_get_stream:
      return streamOfThread(control);
    default: {
      const uint64_t outer = streamOfThread(control);
      pthread_setspecific(control[kc_detail_control_thread_key], reinterpret_cast<void*>(value));
      return outer;
    }
  }
}

// A file beyond the limit on sizes would end the program with SIGXFSZ.
bool mayHaveFileOf(size_t bytes) {
  rlimit limit;
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= bytes;
}

}  // namespace

SharedFile::SharedFile(bool isWanted)
    : name_("kclock-" + std::to_string(std::chrono::steady_clock::now().time_since_epoch().count())) {
  if (isWanted) descriptor_ = aboveStandardStreams(memfd_create(name_.c_str(), MFD_CLOEXEC));
}

SharedFile::~SharedFile() {
  closeIfOpen(descriptor_);
}

std::string SharedFile::path() const {
  return descriptor_ < 0 ? "" : "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(descriptor_);
}

void* SharedFile::map(size_t bytes) const {
  void* pages = MAP_FAILED;
  if (descriptor_ >= 0 && mayHaveFileOf(bytes) && ftruncate(descriptor_, static_cast<off_t>(bytes)) == 0)
    pages = mmap(nullptr, bytes, readWrite, MAP_SHARED, descriptor_, 0);
  if (pages == MAP_FAILED) pages = mmap(nullptr, bytes, readWrite, privately, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  madvise(pages, bytes, MADV_DONTDUMP);
  return pages;
}

void openHostBuffer(Layout& layout, const SharedFile& file, uint64_t earlier) {
  const uint32_t links = layout.chunks.end(), texts = links + HostPools::linkWords(links);
  const size_t bytes = 4 * (size_t{texts} + kc_detail_texts_words);
  const bool isHeir = earlier && isForked(earlier);
  pthread_key_t key = isHeir ? controlAt(earlier)[kc_detail_control_thread_key] : 0;
  if (!isHeir && pthread_key_create(&key, nullptr) != 0) return;
  auto* const control = static_cast<uint32_t*>(file.map(bytes));
  if (!control) return;

  layout.address = isHeir ? earlier : reinterpret_cast<uint64_t>(control);
  const Words words = layout.control();
  std::copy(words.begin(), words.end(), control);
  setLong(control + kc_detail_control_helper, reinterpret_cast<uint64_t>(&help));
  control[kc_detail_control_epoch] = ++epochs;
  control[kc_detail_control_thread_key] = key;
  control[kc_detail_control_links] = links;
  control[kc_detail_control_texts] = texts;
  control[texts + kc_detail_texts_cursor] = kc_detail_texts_table + kc_detail_texts_entries;
  HostPools(reinterpret_cast<uint64_t>(control)).plan(layout);
  // In one step, since the child's other threads may be reading the control words.
  if (!isHeir) {
    newest = new Mapping{control, bytes, newest};
  } else if (mremap(control, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, controlAt(earlier)) == MAP_FAILED) {
    layout.address = 0;
  }
}

// The words that it keeps say how to call for help. With pools of no size, nothing can be claimed.
void leaveHostBuffersToParent() {
  for (const Mapping* mapping = newest; mapping; mapping = mapping->older) {
    std::array<uint32_t, kc_detail_control_is_forked> kept;
    std::copy_n(mapping->control, kept.size(), kept.begin());
    if (mmap(mapping->control, mapping->bytes, readWrite, privately | MAP_FIXED, -1, 0) == MAP_FAILED)
      continue;
    std::copy(kept.begin(), kept.end(), mapping->control);
    mapping->control[kc_detail_control_epoch] = ++epochs;
    mapping->control[kc_detail_control_is_forked] = 1;
  }
}

bool isForked(uint64_t address) {
  return __atomic_load_n(controlAt(address) + kc_detail_control_is_forked, __ATOMIC_RELAXED);
}

void abandonHostBuffer(uint64_t address) {
  __atomic_store_n(controlAt(address) + kc_detail_control_every_group, 0, __ATOMIC_RELAXED);
}

}  // namespace kclock
