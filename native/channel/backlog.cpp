#include "backlog.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

namespace kclock {

// A process has several shims, and a shim several channels.
Backlog::Backlog(const char* socketPath) {
  const long long now = std::chrono::steady_clock::now().time_since_epoch().count();
  std::snprintf(path_, sizeof path_, "%s%s%x-%llx-%p", socketPath, backlogInfix, getpid(), now,
                static_cast<void*>(this));
}

bool Backlog::write(uint64_t position, std::string_view bytes) {
  if (writeAt(backlogHeadBytes + position, bytes)) return true;
  head_.hasLostBytes = true;
  saveHead();
  return false;
}

size_t Backlog::read(uint64_t position, char* buffer, size_t size) const {
  return std::max<ssize_t>(pread(file_, buffer, size, backlogHeadBytes + position), 0);
}

void Backlog::clear() {
  // If this fails, the bytes only take room: kclock reads none that it has had from the socket.
  [[maybe_unused]] const int result = ftruncate(file_, backlogHeadBytes);
}

void Backlog::countMissed(uint64_t launches) {
  head_.missedLaunches += launches;
  saveHead();
}

void Backlog::noteUnanswered() {
  head_.hasUnanswered = true;
  saveHead();
}

void Backlog::saveHead() {
  writeAt(0, wire::Encoded(head_).copied());
}

bool Backlog::writeAt(uint64_t offset, std::string_view bytes) {
  // To pass the limit would kill the program with SIGXFSZ.
  rlimit fileSize{};
  if (getrlimit(RLIMIT_FSIZE, &fileSize) != 0 || offset + bytes.size() > fileSize.rlim_cur) return false;
  if (file_ < 0) {
    constexpr mode_t ownerOnly = S_IRUSR | S_IWUSR;
    file_ = aboveStandardStreams(open(path_, O_RDWR | O_CREAT | O_CLOEXEC, ownerOnly));
    // Whatever the program's umask, kclock must be able to read it.
    fchmod(file_, ownerOnly);
  }
  return pwrite(file_, bytes.data(), bytes.size(), offset) == static_cast<ssize_t>(bytes.size());
}

}  // namespace kclock
