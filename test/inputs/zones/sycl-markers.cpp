// Markers in the shapes that an optimiser makes of SYCL kernels. It prints what the kernels computed, and the
// work-group sizes that the driver chose for two that differ only in their markers.

#include <kclock/kclock.h>

#include <cstdio>
#include <numeric>
#include <sycl/reduction.hpp>
#include <sycl/sycl.hpp>

constexpr int count = 8192;
constexpr int group = 64;

static unsigned mixed(unsigned state, int turns) {
  for (int turn = 0; turn < turns; turn++) state = (state ^ state >> 3) * 1664525u + 1;
  return state;
}

[[gnu::noinline]] static unsigned helped(unsigned state, int turns) {
  KC_ZONE_ANY("helper");
  return mixed(state, turns);
}

static unsigned with_context(KC_CONTEXT, unsigned state) {
  KC_ZONE("context");
  return state + 1;
}

static unsigned own_group_size() {
  return sycl::ext::oneapi::this_work_item::get_nd_item<1>().get_local_range(0);
}

// DPC++ names this kernel after the function around it, whose parameters so must be the same in both passes.
static void launch_named(KC_CONTEXT, sycl::queue& queue, unsigned* states, unsigned* size) {
  KC_MARK("launch");
  queue.parallel_for(count, [=](sycl::id<1> index) {
    KC_KERNEL("named");
    states[index] = with_context(kc_context, states[index]);
    if (index == 0) *size = own_group_size();
  });
}

int main(int arguments, char**) {
  const int three = arguments + 2;
  sycl::queue queue{sycl::property::queue::in_order()};
  unsigned* states = sycl::malloc_shared<unsigned>(count + 3, queue);
  unsigned *sizes = states + count, *sum = sizes + 2;
  std::iota(states, states + count + 3, 0);
  const sycl::nd_range<1> grid(count, group);

  queue.parallel_for<class unmarked>(count, [=](sycl::id<1> index) {
    states[index]++;
    if (index == 0) sizes[0] = own_group_size();
  });
  {
    KC_KERNEL("host");
    launch_named(kc_context, queue, states, sizes + 1);
  }

  queue.parallel_for<class loops>(grid, [=](sycl::nd_item<1> item) {
    unsigned& state = states[item.get_global_id(0)];
    KC_ZONE("all");
#pragma unroll
    for (int turn = 0; turn < 4; turn++) {
      KC_ZONE_WITH("unrolled", turn);
      state = mixed(state, 1);
    }
    int turn = 0;
    do {
      KC_BEGIN("größe \"1\"");
      state = helped(state, three);
      sycl::group_barrier(item.get_group());
      KC_END("größe \"1\"");
      KC_MARK_WITH("turn", turn);
    } while (++turn < three);
    for (;; turn++) {
      KC_ZONE("left");
      if (turn == 2 * three) return;
      if (turn == 4) continue;
      state += turn;
    }
  });

  queue.parallel_for<class sides>(grid, [=](sycl::nd_item<1> item) {
    const int index = item.get_global_id(0);
    if (index >= count - three) return;
    if (index % 2 == 0) {
      KC_ZONE("even");
      states[index] *= 3;
    } else {
      KC_ZONE("odd");
      states[index] *= 3;
    }
  });

  queue.parallel_for<class rounded>(count - three, [=](sycl::id<1> index) {
    KC_ZONE("outer");
    states[index] = helped(states[index], three);
  });

  queue.parallel_for<class reduced>(count, sycl::reduction(sum, sycl::plus<>()),
                                    [=](sycl::id<1> index, auto& total) {
                                      KC_KERNEL("reduced");
                                      KC_ZONE("outer");
                                      total += helped(states[index], three);
                                    });
  queue.wait();
  std::printf("%u in groups of %u and %u\n", *sum, sizes[0], sizes[1]);
}
