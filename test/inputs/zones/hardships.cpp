// Host zones in long runs, crowds and forks, on a virtual clock of 1 GHz that moves only in `spend`. The
// arguments name a scene and give a number.

__thread unsigned long long virtual_now = 1;
#define __builtin_ia32_rdtsc() virtual_now

#include <kclock/kclock.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

namespace {

bool exitsInDrain = false;

void spend(unsigned long long time) {
  virtual_now += time;
}

void work() {
  KC_KERNEL("work");
  for (int visit = 0; visit < 3; visit++) {
    KC_ZONE("stage");
    spend(10);
  }
}

long peakKilobytes() {
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

// Prints by how much the process has grown since the first tenth.
void around(long count) {
  KC_KERNEL("main");
  long early = 0;
  for (long launch = 0; launch < count; launch++) {
    KC_ZONE("step");
    work();
    KC_LAUNCH();
    if (launch == count / 10) early = peakKilobytes();
  }
  std::printf("%ld\n", peakKilobytes() - early);
}

template <typename Work>
std::vector<std::thread> startEight(Work work) {
  std::vector<std::thread> threads;
  for (int thread = 0; thread < 8; thread++) threads.emplace_back(work);
  return threads;
}

void crowd(long count) {
  for (std::thread& thread : startEight([=] {
         for (long run = 0; run < count; run++) {
           work();
           if (run % 16 == 0) KC_LAUNCH();
           if (run % 256 == 0) KC_SESSION();
         }
       }))
    thread.join();
}

// The child leaves the block that it was born in after it has had streams of its own.
void forkInBlock() {
  KC_KERNEL("forking");
  KC_ZONE("fork");
  if (fork() != 0) return spend(1000);
  KC_SESSION();
  for (int run = 0; run < 20; run++) {
    KC_KERNEL("child");
    KC_ZONE("stage");
    spend(7);
  }
  spend(5000);
}

// Prints the number of runs of `work`.
void forks(long count) {
  std::atomic<bool> isOver{false};
  std::atomic<long> runs{0};
  const pid_t parent = getpid();
  std::vector<std::thread> threads = startEight([&] {
    for (long run = 0; run < 200 || !isOver; run++, runs++) {
      work();
      KC_LAUNCH();
      if (run >= 200) usleep(1000);
    }
  });
  for (long child = 0; child < count; child++) {
    forkInBlock();
    if (getpid() != parent) std::exit(0);
    int status;
    if (wait(&status) < 0 || status != 0) std::abort();
  }
  isOver = true;
  for (std::thread& thread : threads) thread.join();
  std::printf("%ld\n", runs.load());
}

// As a library does that is called late, and by then kclock may have stopped.
void lateSession(long count) {
  KC_KERNEL("main");
  for (long launch = 0; launch < count; launch++) {
    work();
    KC_LAUNCH();
  }
  KC_SESSION();
  std::puts("done");
}

// The recorder is stopped during that many launches, and beyond the program's end.
void stopped(long count) {
  kill(std::atoi(std::getenv("RECORDER_PID")), SIGSTOP);
  for (long launch = 0; launch < count; launch++) {
    work();
    KC_LAUNCH();
  }
}

void interrupted() {
  work();
  alarm(60);
  exitsInDrain = true;
  KC_LAUNCH();
}

}  // namespace

// The library reads names through a pipe. This exits there, as a signal handler may.
extern "C" int pipe2(int ends[2], int flags) {
  if (exitsInDrain) std::exit(5);
  return syscall(SYS_pipe2, ends, flags);
}

int main(int, char** words) {
  const std::string_view scene = words[1];
  const long count = std::atol(words[2]);
  kc_detail_program_hertz = 1'000'000'000;
  KC_SESSION();
  if (scene == "around") around(count);
  if (scene == "crowd") crowd(count);
  if (scene == "forks") forks(count);
  if (scene == "interrupted") interrupted();
  if (scene == "late-session") lateSession(count);
  if (scene == "stopped") stopped(count);
}
