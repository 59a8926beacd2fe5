#include "channel.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace kclock {
namespace {

struct FrameHeader {
  MessageKind kind;
  uint32_t size;
};
static_assert(sizeof(FrameHeader) == 8);
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

}  // namespace

Message& Message::blob(std::string_view bytes) {
  word(bytes.size());
  fields_.append(bytes);
  return *this;
}

Message& Message::texts(const std::vector<std::string>& all) {
  word(all.size());
  for (const std::string& text : all) blob(text);
  return *this;
}

Message& Message::environment() {
  std::vector<std::string> assignments;
  for (char** assignment = environ; assignment && *assignment; assignment++)
    assignments.push_back(*assignment);
  return texts(assignments);
}

uint32_t Answer::word() {
  uint32_t value = 0;
  take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::string Answer::blob() {
  return take(word());
}

std::string Answer::take(size_t size) {
  std::string bytes = fields_.substr(offset_, size);
  offset_ += bytes.size();
  return bytes;
}

Channel::Channel() : owner_(getpid()) {
  const char* path = std::getenv(socketVariable);
  sockaddr_un address{AF_UNIX, {}};
  if (!path || std::strlen(path) >= sizeof address.sun_path) return;
  std::strcpy(address.sun_path, path);
  socket_ = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  open_ = socket_ >= 0 && connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
}

Channel::~Channel() {
  if (socket_ >= 0) close(socket_);
}

bool Channel::isOpen() const {
  return open_ && getpid() == owner_;
}

void Channel::tell(const Message& message) {
  if (!isOpen()) return;
  std::lock_guard lock(mutex_);
  open_ = open_ && send(message);
}

Answer Channel::ask(const Message& message) {
  if (!isOpen()) return Answer();
  std::lock_guard lock(mutex_);
  FrameHeader header{};
  open_ = open_ && send(message) && receiveAll(&header, sizeof header);
  std::string fields(open_ ? header.size : 0, '\0');
  open_ = open_ && receiveAll(fields.data(), fields.size());
  return open_ ? Answer(std::move(fields)) : Answer();
}

bool Channel::send(const Message& message) {
  const FrameHeader header{message.kind_, static_cast<uint32_t>(message.fields_.size())};
  return sendAll(&header, sizeof header) && sendAll(message.fields_.data(), message.fields_.size());
}

bool Channel::sendAll(const void* bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    // Without MSG_NOSIGNAL, the death of kclock would kill the program with SIGPIPE.
    const ssize_t sent = ::send(socket_, static_cast<const char*>(bytes) + done, size - done, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    done += std::max<ssize_t>(sent, 0);
  }
  return true;
}

bool Channel::receiveAll(void* bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t received = recv(socket_, static_cast<char*>(bytes) + done, size - done, 0);
    if (received == 0 || (received < 0 && errno != EINTR)) return false;
    done += std::max<ssize_t>(received, 0);
  }
  return true;
}

}  // namespace kclock
