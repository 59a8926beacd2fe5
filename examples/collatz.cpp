// An ordinary SYCL program with an uneven load. It knows nothing of kclock.
//
//   icpx -fsycl -O2 -g collatz.cpp -o collatz
//   ONEAPI_DEVICE_SELECTOR='opencl:*' kclock record --probes all -- ./collatz
//
// It follows the Collatz sequence from many numbers, and adds up their steps: first within each work-group,
// in local memory, and then in a device_global. Later work-groups take more numbers, which the report shows.

#include <cstdint>
#include <iostream>
#include <sycl/sycl.hpp>

constexpr size_t groups = 64;
constexpr size_t group_size = 64;

sycl::ext::oneapi::experimental::device_global<uint32_t> total_steps;

// The calls that a compiler inlines cannot be timed.
[[gnu::noinline]] uint32_t steps_from(uint64_t number) {
  uint32_t steps = 0;
  for (; number != 1; steps++) number = number % 2 == 0 ? number / 2 : 3 * number + 1;
  return steps;
}

void add_to_total(uint32_t steps) {
  using Counter = sycl::atomic_ref<uint32_t, sycl::memory_order::relaxed, sycl::memory_scope::device>;
  Counter(total_steps.get()) += steps;
}

void count_steps(sycl::handler& handler, const uint32_t* starts) {
  sycl::local_accessor<uint32_t> sums(group_size, handler);
  const sycl::nd_range<1> range(groups * group_size, group_size);
  handler.parallel_for<class collatz>(range, [=](sycl::nd_item<1> item) {
    const size_t lane = item.get_local_id(0);
    uint32_t steps = 0;
    for (size_t round = 0; round <= item.get_group(0); round++)
      steps += steps_from(starts[item.get_global_id(0)] + round * groups * group_size);
    sums[lane] = steps;
    for (size_t half = item.get_local_range(0) / 2; half > 0; half /= 2) {
      sycl::group_barrier(item.get_group());
      if (lane < half) sums[lane] += sums[lane + half];
    }
    if (lane == 0) add_to_total(sums[0]);
  });
}

int main() {
  sycl::queue queue{sycl::property::queue::in_order()};
  uint32_t* starts = sycl::malloc_device<uint32_t>(groups * group_size, queue);
  queue.parallel_for(sycl::range<1>(groups * group_size),
                     [=](sycl::id<1> index) { starts[index] = index + 1; });
  queue.submit([&](sycl::handler& handler) { count_steps(handler, starts); });
  uint32_t steps = 0;
  queue.copy(total_steps, &steps).wait();
  std::cout << steps << " steps\n";
  sycl::free(starts, queue);
}
