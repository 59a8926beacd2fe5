// Host zones on a virtual clock of 1 GHz, which moves only in `spend`. The arguments name a scene and give a
// number.

__thread unsigned long long virtual_now = 0xfffffff0;
#define __builtin_ia32_rdtsc() virtual_now

#include <dlfcn.h>
#include <kclock/kclock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

extern "C" void helper(KC_CONTEXT);

namespace {

void spend(unsigned long long time) {
  virtual_now += time;
}

template <int time>
void stage(KC_CONTEXT) {
  KC_ZONE("stage");
  spend(time);
}

void loose() {
  KC_ZONE_ANY("loose");
  spend(7);
}

void visits(long count) {
  KC_KERNEL("visits");
  for (long visit = 0; visit < count; visit++) stage<10>(kc_context);
}

// Its last zone is the costliest.
void endless(long count) {
  KC_KERNEL("endless");
  for (long visit = 0; visit < count; visit++) stage<10>(kc_context);
  for (long visit = 0; visit < count; visit++) loose();
  for (long visit = 0; visit < count; visit++) {
    KC_BEGIN("last");
    spend(2'000'000'000);
    KC_END("last");
  }
}

// The last tenth is twenty times as heavy.
void runs(long count) {
  for (long run = 0; run < count; run++) {
    KC_KERNEL_AT("runs", run);
    KC_ZONE("work");
    spend(run < count - count / 10 ? 1 : 20);
  }
}

void runsInside(long count) {
  KC_KERNEL("main");
  runs(count);
}

void runsTwoDeep(long count) {
  KC_KERNEL("main");
  for (long turn = 0; turn < count; turn++) {
    KC_KERNEL("turn");
    runs(1);
  }
}

// Making that many visits would take minutes, so this adds so many times 2^32 to the count of one.
void countless(long carries) {
  KC_KERNEL("countless");
  stage<10>(kc_context);
  KC_ZONE("often");
  spend(carries << 33);
  const kc_detail_words control = kc_detail_control();
  control[*kc_detail_place_in(control + kc_detail_find_cell()) + kc_detail_node_count + 1] += carries;
}

std::jmp_buf back;

void jumpBack(KC_CONTEXT) {
  KC_ZONE("left");
  spend(1);
  std::longjmp(back, 1);
}

void jumps(long) {
  KC_KERNEL("jumps");
  if (!setjmp(back)) jumpBack(kc_context);
  stage<10>(kc_context);
}

void repeats(long count) {
  for (long launch = 0; launch < count; launch++) runs(10);
}

void descend(KC_CONTEXT, long depth) {
  KC_ZONE("level");
  spend(1);
  if (depth > 1) descend(kc_context, depth - 1);
}

void deep(long depth) {
  KC_KERNEL("deep");
  descend(kc_context, depth);
}

// A scope ends while a zone that began in it is open, and a zone with a context lies in one without.
void crossed(long) {
  KC_KERNEL("crossed");
  KC_ZONE_ANY("outer");
  {
    KC_ZONE("issue");
    KC_BEGIN("copy");
    stage<1>(kc_context);
  }
  stage<10>(kc_context);
  KC_END("copy");
  spend(100);
}

void shared(long) {
  KC_KERNEL("shared");
  std::thread([&] { stage<10>(kc_context); }).join();
  stage<1>(kc_context);
}

void nested(long) {
  KC_KERNEL("nested");
  spend(1);
  {
    KC_ZONE("outer");
    spend(2);
    stage<10>(KC_CONTEXT);
    stage<20>(kc_context);
    loose();
    helper(kc_context);
    spend(3);
  }
  stage<100>(kc_context);
}

void ties(long) {
  KC_KERNEL("ties");
  for (int turn = 0; turn < 4; turn++) {
    KC_MARK("turn");
    KC_ZONE("step");
    { KC_ZONE("nothing"); }
    spend(1024);
  }
}

// Two copies are in flight, and each is awaited two turns later, in the middle of a computation.
void pipeline(long) {
  KC_KERNEL("pipeline");
  KC_BEGIN_WITH("copy", 0);
  spend(1);
  KC_BEGIN_WITH("copy", 1);
  for (int tile = 0; tile < 4; tile++) {
    spend(1);
    KC_ZONE_WITH("compute", 0xfffffff0 + tile);
    spend(10);
    KC_END("copy");
    if (tile < 2) KC_BEGIN_WITH("copy", tile + 2);
    spend(100);
  }
}

void unpaired(long) {
  KC_KERNEL("unpaired");
  KC_END("laod");
  for (int turn = 0; turn < 3; turn++) {
    KC_BEGIN("turn");
    spend(10);
    if (turn == 0) continue;
    KC_END("turn");
    spend(100);
  }
  KC_BEGIN("returns");
  spend(5);
}

void slow(long) {
  KC_KERNEL("slow");
  KC_ZONE("minute");
  for (int second = 0; second < 6; second++) {
    KC_BEGIN("ten seconds");
    spend(10'000'000'000);
    KC_END("ten seconds");
  }
}

void growing(long) {
  for (int launch = 0; launch < 3; launch++) {
    {
      KC_KERNEL("growing");
      spend(1);
      if (launch > 0) stage<10>(kc_context);
      if (launch > 1) loose();
    }
    KC_LAUNCH();
  }
}

void launches(long count) {
  for (long launch = 0; launch < count; launch++) {
    for (int group = 0; group < 8; group++) {
      KC_KERNEL_AT("numbered", group);
      spend(100 * launch + group + 1);
    }
    visits(20);
    KC_LAUNCH();
  }
}

void widening(long) {
  for (int launch = 1; launch <= 2; launch++) {
    for (int group = 0; group < 4 * launch; group++) {
      KC_KERNEL_AT("widening", group);
      spend(1);
    }
    spend(1000);
  }
}

void enclosed(long count) {
  KC_KERNEL("main");
  std::thread(launches, count).join();
}

void crowd(long count) {
  std::vector<std::thread> threads;
  for (int thread = 0; thread < 4; thread++) {
    threads.emplace_back([=] {
      for (long run = 0; run < count; run++) {
        visits(3);
        if (run % 16 == 0) KC_LAUNCH();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

void orphan(long) {
  visits(1);
  loose();
}

// It ends by that signal, or by `_exit`, in the midst of a run.
void crash(long signal) {
  visits(1);
  KC_LAUNCH();
  runs(1000);
  KC_KERNEL("unfinished");
  if (signal) raise(signal);
  _exit(3);
}

void closes(long) {
  visits(1);
  for (int descriptor = 3; descriptor < 256; descriptor++) close(descriptor);
  sleep(2);
  visits(1);
}

void forks(long isAbrupt) {
  visits(1);
  if (fork() == 0) {
    visits(100);
    if (isAbrupt) _exit(0);
    KC_LAUNCH();
    std::exit(0);
  }
  wait(nullptr);
}

void plugIn(long) {
  void* library = dlopen(std::getenv("PLUG_IN"), RTLD_NOW);
  reinterpret_cast<void (*)()>(dlsym(library, "plug_in"))();
  dlclose(library);
  visits(1);
}

void hostile(long) {
  static const int readOnly = 7;
  KC_KEEP(const_cast<int&>(readOnly));
  KC_KERNEL("\x1b[2J\"größe\"\n=1+1");
  KC_ZONE("a name that is longer than the pieces in which names are fetched, and then some more");
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(long)> scenes = {{"nested", nested},
                                                        {"ties", ties},
                                                        {"pipeline", pipeline},
                                                        {"unpaired", unpaired},
                                                        {"slow", slow},
                                                        {"endless", endless},
                                                        {"growing", growing},
                                                        {"visits", visits},
                                                        {"launches", launches},
                                                        {"crowd", crowd},
                                                        {"widening", widening},
                                                        {"enclosed", enclosed},
                                                        {"orphan", orphan},
                                                        {"crash", crash},
                                                        {"forks", forks},
                                                        {"plug-in", plugIn},
                                                        {"hostile", hostile},
                                                        {"runs", runs},
                                                        {"repeats", repeats},
                                                        {"deep", deep},
                                                        {"crossed", crossed},
                                                        {"shared", shared},
                                                        {"closes", closes},
                                                        {"jumps", jumps},
                                                        {"runs-two-deep", runsTwoDeep},
                                                        {"countless", countless},
                                                        {"runs-inside", runsInside}};
  kc_detail_program_hertz = 1'000'000'000;
  visits(5);
  if (!std::getenv("NO_SESSION")) KC_SESSION();
  scenes.at(argv[1])(argc > 2 ? std::atol(argv[2]) : 0);
  std::puts("done");
}
