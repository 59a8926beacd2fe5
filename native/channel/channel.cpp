#include "channel.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "failure.hpp"
#include "fork.hpp"

namespace kclock {
namespace {

struct FrameHeader {
  MessageKind kind;
  uint32_t size;
};
static_assert(sizeof(FrameHeader) == 8);
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

// A program that has closed a standard stream may still write to its number, or put a file there.
int socketAboveStandardStreams() {
  const int lowest = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (lowest < 0 || lowest > STDERR_FILENO) return lowest;
  const int moved = fcntl(lowest, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(lowest);
  return moved;
}

}  // namespace

Message& Message::blob(std::string_view bytes) {
  word(bytes.size());
  fields_.append(bytes);
  return *this;
}

Message& Message::lastBlob(std::string_view bytes) {
  borrowed_ = bytes;
  return word(bytes.size());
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
  {
    const ForkLock lock;
    older_ = std::exchange(newest_, this);
    if (path) socket_ = socketAboveStandardStreams();
  }
  open_ = socket_ >= 0 && connectTo(path);
}

Channel::~Channel() {
  const ForkLock lock;
  Channel** link = &newest_;
  while (*link != this) link = &(*link)->older_;
  *link = older_;
  if (socket_ >= 0) close(socket_);
}

// A child that outlived its parent would keep the connection open, and kclock would not see the parent end.
void Channel::closeInherited() {
  for (Channel* channel = newest_; channel; channel = channel->older_) {
    channel->open_ = false;
    if (channel->socket_ >= 0) close(std::exchange(channel->socket_, -1));
  }
}

const int Channel::forkHandler_ = pthread_atfork(nullptr, nullptr, closeInherited);

bool Channel::connectTo(const char* path) {
  sockaddr_un address{AF_UNIX, {}};
  if (std::strlen(path) >= sizeof address.sun_path) return false;
  std::strcpy(address.sun_path, path);
  while (connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

bool Channel::isInherited() const {
  return getpid() != owner_;
}

void Channel::tell(const Message& message) {
  if (!isOpen()) return;
  std::lock_guard lock(mutex_);
  open_ = open_ && send(message);
}

Answer Channel::ask(const Message& message) {
  if (!isOpen()) return Answer();
  std::lock_guard lock(mutex_);
  std::string fields;
  open_ = open_ && send(message) && receive(fields);
  return open_ ? Answer(std::move(fields)) : Answer();
}

// Linux calls a socket writable while three quarters of its buffer, which has 208 KiB, are free.
Channel::Claim Channel::claimIfIdle() {
  Claim claim(mutex_, std::try_to_lock);
  pollfd room{socket_, POLLOUT, 0};
  return claim && (!isOpen() || poll(&room, 1, 0) == 1) ? std::move(claim) : Claim();
}

bool Channel::send(const Message& message) {
  const auto& [kind, fields, borrowed] = message;
  FrameHeader header{kind, static_cast<uint32_t>(fields.size() + borrowed.size())};
  iovec parts[] = {{&header, sizeof header},
                   {const_cast<char*>(fields.data()), fields.size()},
                   {const_cast<char*>(borrowed.data()), borrowed.size()}};
  msghdr all{};
  all.msg_iov = parts;
  all.msg_iovlen = std::size(parts);
  for (size_t left = sizeof header + header.size; left > 0;) {
    // Without MSG_NOSIGNAL, the death of kclock would kill the program with SIGPIPE.
    const ssize_t result = sendmsg(socket_, &all, MSG_NOSIGNAL);
    if (result < 0 && errno != EINTR) return false;
    size_t sent = std::max<ssize_t>(result, 0);
    left -= sent;
    bytesSent_ += sent;
    for (iovec& part : parts) {
      const size_t taken = std::min(sent, part.iov_len);
      part = {static_cast<char*>(part.iov_base) + taken, part.iov_len - taken};
      sent -= taken;
    }
  }
  return true;
}

bool Channel::receive(std::string& fields) {
  FrameHeader header{};
  return receiveAll(&header, sizeof header) && hadMemoryFor([&] { fields.resize(header.size); }) &&
         receiveAll(fields.data(), fields.size());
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
