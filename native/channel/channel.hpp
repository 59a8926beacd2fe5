// A shim's connection to kclock. The framing is described in src/capture/protocol.ts.
//
// Once anything fails, the channel stays closed and every call does nothing, so a program outlives kclock.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "protocol.generated.hpp"

namespace kclock {

class Message {
 public:
  explicit Message(MessageKind kind) : kind_(kind) {}

  template <typename Word>
  Message& word(Word value) {
    return raw(static_cast<uint32_t>(value));
  }
  Message& triple(const uint32_t (&values)[3]) { return raw(values); }
  Message& longWord(uint64_t value) { return raw(value); }
  Message& real(float value) { return raw(value); }
  Message& blob(std::string_view bytes);
  Message& blob(const void* bytes, size_t size) { return blob({static_cast<const char*>(bytes), size}); }
  Message& texts(const std::vector<std::string>& all);
  // The program may have chosen its driver through its environment, and calibration must find the same one.
  Message& environment();

 private:
  friend class Channel;

  template <typename Plain>
  Message& raw(const Plain& value) {
    static_assert(std::is_trivially_copyable_v<Plain>);
    fields_.append(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }

  MessageKind kind_;
  std::string fields_;
};

// Reading past the end gives zeros and empty blobs. Every question is put so that those mean "no".
class Answer {
 public:
  explicit Answer(std::string fields = {}) : fields_(std::move(fields)) {}

  uint32_t word();
  std::string blob();

 private:
  std::string take(size_t size);

  std::string fields_;
  size_t offset_ = 0;
};

class Channel {
 public:
  // Connects to the socket that the environment names, if it names one.
  Channel();
  ~Channel();

  // False in a forked child, which must not speak on its parent's connection.
  bool isOpen() const;
  void tell(const Message& message);
  Answer ask(const Message& message);

 private:
  bool send(const Message& message);
  bool sendAll(const void* bytes, size_t size);
  bool receiveAll(void* bytes, size_t size);

  std::mutex mutex_;
  std::atomic<bool> open_{false};
  int socket_ = -1;
  pid_t owner_;
};

}  // namespace kclock
