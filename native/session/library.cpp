// The session library, which `KC_SESSION` loads under `kclock record`. include/kclock/detail/session/attach.h
// calls it.

#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <list>
#include <map>
#include <memory>

#include "../channel/failure.hpp"
#include "buffer.hpp"
#include "host-buffer.hpp"
#include "host-pools.hpp"
#include "plug-ins.hpp"

namespace kclock {
namespace {

struct Session {
  std::string api;
  uint64_t number;
  // The files that can serve the device, any of which may be unloaded. The host's is null.
  std::map<const void*, kc_detail_device> callers;
  std::unique_ptr<Buffer> buffer;
};

// Refuses the thread that holds it: a signal handler may call `exit` in the midst of a drain. A thread-local
// flag would not do, since in a library that is loaded late it can crash LeakSanitizer.
class CheckedLock {
 public:
  explicit CheckedLock(pthread_mutex_t& mutex) : mutex_(mutex), isTaken_(pthread_mutex_lock(&mutex) == 0) {}
  CheckedLock(const CheckedLock&) = delete;
  ~CheckedLock() {
    if (isTaken_) pthread_mutex_unlock(&mutex_);
  }

  bool isTaken() const { return isTaken_; }

 private:
  pthread_mutex_t& mutex_;
  const bool isTaken_;
};

// The host as its first session described it, with its buffer. A forked child keeps it.
std::atomic<const kc_detail_device*> host{nullptr};
const std::string* hostVersion = nullptr;

uint64_t hostBuffer() {
  return host ? host.load()->survey.words[kc_detail_survey_recorder] : 0;
}

void keepHost(const char* version, kc_detail_device device, uint64_t buffer) {
  // The caller's texts go when it is unloaded.
  device.api = "host";
  device.name = "";
  device.survey.words[kc_detail_survey_recorder] = buffer;
  hostVersion = new std::string(version);
  host = new kc_detail_device(device);
}

struct Sessions {
  pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
  std::list<Session> all;

  // A forked child's first stream opens a session for the host, whether the child calls `KC_SESSION` or not.
  void makeRoom(uint64_t address) {
    if (address == hostBuffer() && isForked(address)) add(hostVersion->c_str(), nullptr, *host);
    for (Session& session : all) {
      if (session.buffer->address() != address) continue;
      // Another thread may have done it while this one waited.
      if (HostPools(address).isPressed()) session.buffer->drain(kc_detail_request_make_room);
      return;
    }
    abandonHostBuffer(address);
  }

  uint64_t add(const char* version, const void* caller, const kc_detail_device& device) {
    auto buffer = std::make_unique<Buffer>(version, device);
    const uint64_t address = buffer->address();
    if (!address) return 0;
    all.push_back({device.api, device.number, {{caller, device}}, std::move(buffer)});
    if (!device.serve && !host) keepHost(version, device, address);
    return address;
  }

  uint64_t open(const char* version, const void* caller, const kc_detail_device& device) {
    if (!device.serve) caller = nullptr;
    for (Session& session : all) {
      if (session.api != device.api || session.number != device.number) continue;
      // Code that has lost the address may be on a device that was reset, which a drain finds out.
      if (device.survey.words[kc_detail_survey_recorder] == 0)
        session.buffer->drain(kc_detail_request_unload);
      if (!session.buffer->address()) continue;
      session.callers.emplace(caller, device);
      return session.buffer->address();
    }
    return add(version, caller, device);
  }

  // A buffer whose session ends is not freed, since other files' kernels may still write to it.
  void drain(int request, const void* caller) {
    for (Session& session : all) {
      if (request != kc_detail_request_launch) session.callers.erase(caller);
      if (session.callers.empty()) {
        session.buffer->drain(kc_detail_request_end);
      } else if (request != kc_detail_request_end) {
        session.buffer->serveBy(session.callers.begin()->second);
        session.buffer->drain(request);
      }
    }
    all.remove_if([](const Session& session) { return session.callers.empty(); });
  }
};

// Never destroyed, since the program may call until its last moment. A forked child starts afresh: its
// parent's mutex may be held, and its parent's devices are not its own.
Sessions*& sessions() {
  static Sessions* current = [] {
    pthread_atfork(nullptr, nullptr, [] {
      sessions() = new Sessions;
      leaveHostBuffersToParent();
    });
    return new Sessions;
  }();
  return current;
}

uint64_t underLock(const char* version, int request, const void* caller, const kc_detail_device* device) {
  const CheckedLock lock(sessions()->mutex);
  if (!lock.isTaken()) return 0;
  if (request == kc_detail_request_open) return sessions()->open(version, caller, *device);
  sessions()->drain(request, caller);
  return 0;
}

uint64_t answer(int interface, const char* version, int request, const void* caller, const void* device) {
  if (interface != KC_DETAIL_INTERFACE) {
    static std::atomic<bool> isTold{false};
    if (!isTold.exchange(true)) Channel().ask(greeting(interface, version));
    return 0;
  }
  if (request == kc_detail_request_is_recording) return 1;
  const uint64_t address = underLock(version, request, caller, static_cast<const kc_detail_device*>(device));
  // Outside our lock, for which a thread that holds the loader's lock may be waiting.
  if (address && address == hostBuffer()) shareWithPlugIns(address);
  return address;
}

}  // namespace

// The program did not ask for this call, so it must not see a changed `errno`, nor be cancelled in it.
void makeRoom(uint64_t address) {
  const int programsError = errno;
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  hadMemoryFor([&] {
    const CheckedLock lock(sessions()->mutex);
    if (lock.isTaken()) sessions()->makeRoom(address);
  });
  pthread_setcancelstate(cancellation, nullptr);
  errno = programsError;
}

}  // namespace kclock

extern "C" __attribute__((visibility("default"))) kc_detail_library kclock_session;

kc_u64 kclock_session(int interface, const char* version, int request, const void* caller,
                      const void* device) {
  const int programsError = errno;
  uint64_t result = 0;
  // Without memory the program goes on, and kclock notices what is missing.
  kclock::hadMemoryFor([&] { result = kclock::answer(interface, version, request, caller, device); });
  errno = programsError;
  return result;
}

// After the program's own destructors, which may still have had zones.
__attribute__((destructor)) static void endHostSession() {
  kclock_session(KC_DETAIL_INTERFACE, KC_VERSION, kc_detail_request_end, nullptr, nullptr);
}
