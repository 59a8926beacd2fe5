// The shims' side of test/compile/messages.test.ts, which adds a `main` that calls `check` for each sample.
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <new>

#include "../../../native/channel/messages.generated.hpp"

using namespace kclock;
using namespace kclock::wire;
using namespace std::string_view_literals;

size_t allocations = 0;

void* operator new(size_t size) {
  allocations++;
  return std::malloc(size);
}
void operator delete(void* memory) noexcept {
  std::free(memory);
}
void operator delete(void* memory, size_t) noexcept {
  std::free(memory);
}

std::string readHex() {
  std::string line, bytes;
  std::getline(std::cin, line);
  for (size_t at = 0; at < line.size(); at += 2) bytes += std::stoi(line.substr(at, 2), nullptr, 16);
  return bytes;
}

void printHex(const char* key, const Encoded& encoded) {
  std::printf("\"%s\": \"", key);
  for (const std::string_view part : {encoded.copied(), encoded.borrowed()})
    for (const unsigned char byte : part) std::printf("%02x", byte);
  std::printf("\", ");
}

template <typename Value>
bool decodes(std::string_view bytes) {
  Value value{};
  return decode(bytes, value);
}

// Writes `own`, and reads the next line of the input. Prints what happened as a line of JSON.
template <typename Value>
void check(const Value& own) {
  const size_t allocationsBefore = allocations;
  const Encoded written(own);
  std::printf("{\"allocations\": %zu, ", allocations - allocationsBefore);
  std::printf("\"borrowedBytes\": %zu, ", written.borrowed().size());
  printHex("written", written);

  const std::string given = readHex();
  Value read{};
  const bool wasRead = decode(given, read);
  printHex("readBack", Encoded(read));

  size_t badOnesRead = decodes<Value>(given + '\0');
  for (size_t size = 0; size < given.size(); size++) badOnesRead += decodes<Value>(given.substr(0, size));
  std::printf("\"wasRead\": %s, \"badOnesRead\": %zu}\n", wasRead ? "true" : "false", badOnesRead);
}
