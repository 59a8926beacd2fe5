// The file in which a channel leaves what a stopped kclock cannot take. See src/capture/channel/backlog.ts.
#pragma once

#include <sys/un.h>

#include <cstdint>
#include <string_view>

#include "descriptor.hpp"
#include "messages.generated.hpp"

namespace kclock {

// Room for the socket's path and a suffix.
using PathBesideSocket = char[sizeof(sockaddr_un::sun_path) + 64];

class Backlog {
 public:
  // It only chooses a name. The file is made when there is something to put in it.
  explicit Backlog(const char* socketPath);
  Backlog(const Backlog&) = delete;
  ~Backlog() { closeIfOpen(file_); }

  std::string_view path() const { return path_; }

  // Positions count the connection's bytes from its first. False if the file has no room for them.
  bool write(uint64_t position, std::string_view bytes);
  // Gives how many bytes it has read.
  size_t read(uint64_t position, char* buffer, size_t size) const;
  // Gives back the room of the bytes, which have all been sent.
  void clear();

  void countMissed(uint64_t launches);
  void noteUnanswered();

 private:
  bool writeAt(uint64_t offset, std::string_view bytes);
  void saveHead();

  PathBesideSocket path_;
  int file_ = -1;
  wire::BacklogHead head_;
};

}  // namespace kclock
