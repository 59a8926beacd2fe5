// `PROGRAM SCENE NUMBER [MODULE]`: hard ways to use any API, each of which prints what its kernels computed.
//
// The API's class has `launch(groups)`, which any thread may call; `finish()`, which waits for all launches;
// `churn(groups)`, which makes everything for one launch, waits for it and destroys it all; and `print()`.
#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

template <typename Api>
class Hardships {
 public:
  static int play(char** arguments) {
    const std::string_view name = arguments[1];
    const int number = std::atoi(arguments[2]);
    if (name == "closed-input") close(STDIN_FILENO);
    if (name == "signals") raiseSignalsConstantly();
    api_ = new Api(arguments[3]);
    for (const auto& [known, scene] : scenes) {
      if (name == known) scene(number);
    }
    api_->finish();
    api_->print();
    delete api_;
    return 0;
  }

 private:
  static void waited(int count) {
    for (int index = 0; index < count; index++) {
      api_->launch(1);
      api_->finish();
    }
  }

  // It waits only now and then, so that the driver's own queue stays short.
  static void many(int count) {
    for (int index = 1; index <= count; index++) {
      api_->launch(1);
      if (index % 500 == 0) api_->finish();
    }
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    std::fprintf(stderr, "peak %ld KiB\n", usage.ru_maxrss);
  }

  // Each thread has its own size of launch. In a round it makes five, one of them with objects of its own.
  static void crowd(int rounds) {
    std::vector<std::thread> threads;
    for (unsigned groups = 1; groups <= 8; groups++) {
      threads.emplace_back([=] {
        for (int round = 0; round < rounds; round++) {
          for (int index = 0; index < 4; index++) api_->launch(groups);
          api_->churn(groups);
          api_->finish();
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
  }

  // Two threads make that many launches each, and meanwhile children come and go.
  static void forks(int count) {
    waited(1);
    std::atomic<int> busy{2};
    const auto work = [&] {
      waited(count);
      busy--;
    };
    std::thread threads[] = {std::thread(work), std::thread(work)};
    for (int child = 0; busy > 0 && child < 60; child++) {
      const pid_t process = fork();
      if (process == 0) leaveChild(child % 3);
      int status;
      if (waitpid(process, &status, 0) != process || status != 0)
        std::printf("child %d ended with %d\n", child, status);
    }
    for (std::thread& thread : threads) thread.join();
  }

  [[noreturn]] static void leaveChild(int way) {
    alarm(60);
    if (way == 0) execlp("true", "true", nullptr);
    // As the destructor of a static object would.
    if (way == 1) api_->releaseInChild();
    std::exit(0);
  }

  // The child stays as long as the program's parent does.
  static void daemon(int count) {
    waited(count);
    const pid_t parent = getppid();
    if (fork() != 0) return;
    for (int stream = 0; stream < 3; stream++) close(stream);
    for (int turn = 0; turn < 6000 && kill(parent, 0) == 0; turn++) usleep(10'000);
    _exit(0);
  }

  // A file takes the place of standard input, whatever has had that number since it was closed.
  static void closedInput(int count) {
    waited(count);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    waited(count);
  }

  // They interrupt system calls.
  static void raiseSignalsConstantly() {
    struct sigaction action {};
    action.sa_handler = [](int) {};
    sigaction(SIGALRM, &action, nullptr);
    const itimerval often{{0, 2000}, {0, 2000}};
    setitimer(ITIMER_REAL, &often, nullptr);
  }

  static void signalRecorder(int signal) { kill(std::atoi(std::getenv("RECORDER_PID")), signal); }

  // The recorder is stopped during that many launches, and beyond the program's end.
  static void stopped(int count) {
    waited(1);
    signalRecorder(SIGSTOP);
    waited(count);
  }

  // It then goes on, in time for three launches of another size.
  static void continued(int count) {
    stopped(count);
    signalRecorder(SIGCONT);
    sleep(2);
    for (int index = 0; index < 3; index++) api_->launch(2);
  }

  // The layer has a new kernel to ask about, and that many launches follow.
  static void unanswered(int count) {
    stopped(5);
    api_->churn(3);
    waited(count);
  }

  // The exit handler is older than any that the layer adds at the first launch.
  static void lastWords(int count) {
    std::atexit([] {
      api_->launch(2);
      api_->finishUnseen();
      delete api_;
    });
    waited(count);
    std::exit(0);
  }

  static constexpr std::pair<std::string_view, void (*)(int)> scenes[] = {
      {"waited", waited},        {"many", many},
      {"crowd", crowd},          {"forks", forks},
      {"daemon", daemon},        {"closed-input", closedInput},
      {"signals", waited},       {"stopped", stopped},
      {"last-words", lastWords}, {"continued", continued},
      {"unanswered", unanswered}};

  inline static Api* api_;
};
