// A shim's connection to kclock. The framing is described in src/capture/channel/protocol.ts.
//
// Once anything fails, the channel stays closed and every call does nothing, so a program outlives kclock.
//
// A call waits for a busy kclock, and not for a stopped one (patience.hpp). The channel then falls behind:
// what it is told goes to its backlog, and `admits` turns new launches away, which keeps the backlog small.
// It catches up when kclock reads again. But once a question has gone unanswered, the two sides no longer
// agree on the program's kernels, so the channel stays behind, and kclock reads the backlog when the
// connection ends.
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "backlog.hpp"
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
  // As the last field, and not copied: the bytes must stay until the message has been sent.
  Message& lastBlob(std::string_view bytes);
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
  std::string_view borrowed_;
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

  bool isOpen() const { return open_ && !isInherited(); }
  // True in a forked child, which must not speak on its parent's connection.
  bool isInherited() const;
  // These throw nothing.
  void tell(const Message& message);
  Answer ask(const Message& message);
  // Call it for all launches that are about to run, after any question about them. If it gives false, they
  // are counted as missed, and must write no records.
  bool admits(uint64_t launches);

  // While the lock is held, this thread can tell `quickBytes` without waiting for kclock or for another
  // thread. It is not held if that cannot be promised.
  using Claim = std::unique_lock<std::recursive_mutex>;
  Claim claimIfIdle();
  static constexpr size_t quickBytes = 64 << 10;

  // It rises while any channel of the process is sending, or is waiting for a busy kclock.
  static uint64_t activity() { return activity_; }

 private:
  explicit Channel(const char* socketPath);
  static void closeInherited();
  void connectTo(const char* path);
  template <typename Call>
  ssize_t patiently(Call call);
  void send(const Message& message);
  void sendParts(iovec* parts, size_t count);
  bool hasRoom() const;
  void catchUp();
  bool receive(std::string& fields);
  bool receiveAll(void* bytes, size_t size);
  void giveUpAsking();

  std::recursive_mutex mutex_;
  std::atomic<bool> open_{false};
  int socket_ = -1;
  const pid_t owner_;
  PathBesideSocket statePath_;

  Backlog backlog_;
  // The bytes that the channel has been told, and those that the socket has taken. The rest are in the
  // backlog.
  uint64_t told_ = 0, sent_ = 0;
  std::atomic<bool> isBehind_{false};
  bool hasUnanswered_ = false;

  // Every channel is in one list, under the ForkLock.
  inline static Channel* newest_ = nullptr;
  Channel* older_ = nullptr;
  static const int forkHandler_;
  inline static std::atomic<uint64_t> activity_{0};
};

}  // namespace kclock
