// The header in SYCL kernels. With ELSEWHERE defined, it is the program's second file, which has no session.

#include <kclock/sycl.hpp>

#include "report.h"

extern sycl::queue* queue;
double seconds_elsewhere();

template <typename Word, typename Work>
static Word* on_device(int count, Work work) {
  Word* out = sycl::malloc_shared<Word>(count, *queue);
  queue->single_task([=] { work(out); }).wait();
  return out;
}

#ifdef ELSEWHERE

double seconds_elsewhere() {
  return *on_device<double>(1, [](double* out) { *out = kc_wtime(); });
}

#else

namespace ext = sycl::ext::oneapi::experimental;
sycl::queue* queue;

template <ext::clock_scope Scope>
static void read_standard(kc_u64* out) {
  for (int index = 0; index < 4; index++) {
    work();
    out[index] = ext::clock<Scope>();
  }
}

int main() {
  sycl::queue cpu(sycl::cpu_selector_v);
  queue = &cpu;
  const auto has = [&](ext::clock_scope scope) { return kc_device_has_clock(cpu.get_device(), scope); };
  printf("aspects %d %d %d\n", has(ext::clock_scope::sub_group), has(ext::clock_scope::work_group),
         has(ext::clock_scope::device));
  print_words("readings", on_device<kc_u64>(reading_count, [](kc_u64* out) { read_clocks(out); }),
              reading_count);
  const auto standard = [](kc_u64* out) {
    read_standard<ext::clock_scope::sub_group>(out);
    read_standard<ext::clock_scope::work_group>(out + 4);
    read_standard<ext::clock_scope::device>(out + 8);
  };
  print_words("standard", on_device<kc_u64>(reading_count, standard), reading_count);

#if KC_HAS_IDS
  const sycl::nd_range<3> range({4, 6, 48}, {2, 2, 24});
  const int count = static_cast<int>(range.get_global_range().size()) * id_count;
  kc_u64* ids = sycl::malloc_shared<kc_u64>(count, cpu);
  cpu.parallel_for(range, [=](sycl::nd_item<3>) { read_ids(ids); }).wait();
  print_words("ids", ids, count);
#endif

  printf("early %f\nhertz %f\n", seconds_elsewhere(), kc_ticks_per_second(cpu));
  KC_SESSION(cpu);
  printf("tick %.12g\n", *on_device<double>(1, [](double* out) { *out = kc_wtick(); }));
  print_agreement(seconds_elsewhere);
}

#endif
