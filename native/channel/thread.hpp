#pragma once

#include <pthread.h>
#include <signal.h>

#include <thread>
#include <utility>

namespace kclock {

// Starts a thread that nobody waits for, and that takes none of the program's signals.
template <typename Work>
void startThread(Work work) {
  sigset_t all, earlier;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &earlier);
  std::thread(std::move(work)).detach();
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
}

}  // namespace kclock
