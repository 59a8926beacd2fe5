#include "memory.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace kclock {
namespace {

uint32_t* wordsAt(uint64_t address) {
  return reinterpret_cast<uint32_t*>(address);
}

uint64_t addressOf(const void* pointer) {
  return reinterpret_cast<uint64_t>(pointer);
}

// The library that had the text may have been unloaded. A pipe then gives an error, where a load would crash.
bool readIfMapped(char* to, uint64_t address, ssize_t bytes) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return false;
  const bool isRead = write(ends[1], reinterpret_cast<const char*>(address), bytes) == bytes &&
                      read(ends[0], to, bytes) == bytes;
  close(ends[0]);
  close(ends[1]);
  return isRead;
}

}  // namespace

Memory::Memory(const kc_detail_device& device)
    : device_(device),
      isHost_(!device.serve ||
              (device.survey.words[kc_detail_survey_is_cpu] && std::strcmp(device.api, "sycl") != 0)) {}

uint64_t Memory::serve(int task, uint64_t to, uint64_t from, uint64_t bytes) const {
  return device_.serve(&device_, task, to, from, bytes);
}

uint64_t Memory::allocate(uint64_t bytes) const {
  const uint64_t address = serve(kc_detail_task_allocate, 0, 0, bytes);
  if (address) clear(address, bytes);
  return address;
}

bool Memory::wait(bool mayDecline) const {
  return isHost() || serve(kc_detail_task_wait, mayDecline, 0, 0);
}

Words Memory::read(uint64_t address, size_t words) const {
  Words result(words);
  if (!serve(kc_detail_task_read, addressOf(result.data()), address, 4 * words)) throw Unreadable();
  return result;
}

Words Memory::sample(uint64_t address, size_t count, size_t stride) const {
  const Words copy = isHost() || count == 0 ? Words() : read(address, (count - 1) * stride + 1);
  const uint32_t* words = isHost() ? wordsAt(address) : copy.data();
  Words result(count);
  for (size_t index = 0; index < count; index++)
    result[index] = __atomic_load_n(words + index * stride, __ATOMIC_ACQUIRE);
  return result;
}

void Memory::write(uint64_t address, const Words& words) const {
  if (isHost()) {
    for (size_t index = 0; index < words.size(); index++)
      __atomic_store_n(wordsAt(address) + index, words[index], __ATOMIC_RELEASE);
  } else if (!serve(kc_detail_task_write, address, addressOf(words.data()), 4 * words.size())) {
    throw Unreadable();
  }
}

void Memory::clear(uint64_t address, uint64_t bytes) const {
  if (bytes == 0 || serve(kc_detail_task_clear, address, 0, bytes)) return;
  Words zeros;
  for (uint64_t done = 0; done < bytes; done += 4 * zeros.size()) {
    zeros.resize(std::min<uint64_t>(bytes - done, 1 << 22) / 4);
    write(address + done, zeros);
  }
}

bool Memory::readPiece(char* piece, uint64_t address, uint64_t scratch) const {
  constexpr int bytes = kc_detail_text_piece_bytes;
  if (isHost()) return readIfMapped(piece, address, bytes);
  return serve(kc_detail_task_fetch_text, scratch, address, bytes) &&
         serve(kc_detail_task_read, addressOf(piece), scratch, bytes);
}

std::string Memory::text(uint64_t address, uint64_t scratch) const {
  constexpr size_t longest = 1 << 16;
  std::string text;
  for (char piece[kc_detail_text_piece_bytes]; text.size() < longest;) {
    if (!readPiece(piece, address + text.size(), scratch)) return "";
    const size_t length = strnlen(piece, sizeof piece);
    text.append(piece, length);
    if (length < sizeof piece) break;
  }
  return text;
}

}  // namespace kclock
