// SYCL kernels of many shapes. The program prints a digest of all that they compute.

#include <iostream>
#include <sycl/sycl.hpp>

namespace experimental = sycl::ext::oneapi::experimental;

constexpr size_t count = 1024;
constexpr sycl::specialization_id<unsigned> factor(1);
experimental::device_global<unsigned> launches;

template <typename T>
struct Fill {
  T* values;
  void operator()(sycl::id<1> index) const { values[index] = index * 7 + 1; }
};

int main() {
  sycl::queue queue{sycl::property::queue::in_order()};
  unsigned* values = sycl::malloc_shared<unsigned>(count, queue);
  unsigned* sum = sycl::malloc_shared<unsigned>(1, queue);
  const unsigned first = 40;
  queue.copy(&first, launches);
  queue.parallel_for(sycl::range<1>(count), Fill<unsigned>{values});

  queue.parallel_for<class reverse>(sycl::nd_range<1>(count, 64), [=](sycl::nd_item<1> item) {
    auto& tile = *sycl::ext::oneapi::group_local_memory_for_overwrite<unsigned[64]>(item.get_group());
    tile[item.get_local_id(0)] = values[item.get_global_id(0)];
    sycl::group_barrier(item.get_group());
    values[item.get_global_id(0)] = tile[63 - item.get_local_id(0)];
  });

  const sycl::nd_range<3> cube({4, 8, 32}, {2, 2, 16});
  queue.parallel_for<class shuffle>(cube, [=](sycl::nd_item<3> item) [[sycl::reqd_sub_group_size(8)]] {
    unsigned& own = values[item.get_global_linear_id()];
    own +=
        sycl::permute_group_by_xor(item.get_sub_group(), own, 5) * item.get_sub_group().get_local_range()[0];
    own += sycl::reduce_over_group(item.get_group(), own, sycl::plus<>());
  });

  for (unsigned round = 2; round < 4; round++) {
    queue.submit([&](sycl::handler& handler) {
      handler.set_specialization_constant<factor>(round);
      handler.single_task<class scale>([=](sycl::kernel_handler constants) {
        for (size_t index = 0; index < count; index++)
          values[index] = values[index] * constants.get_specialization_constant<factor>() + launches;
        launches.get()++;
      });
    });
  }

  queue.submit([&](sycl::handler& handler) {
    handler.parallel_for_work_group<class hierarchy>(sycl::range<1>(16), sycl::range<1>(64), [=](auto group) {
      const unsigned shared = group.get_group_id(0) * 3;
      group.parallel_for_work_item([&](sycl::h_item<1> item) { values[item.get_global_id(0)] += shared; });
    });
  });

  *sum = 0;
  queue.parallel_for(sycl::nd_range<1>(count, 64), sycl::reduction(sum, sycl::plus<>()),
                     [=](sycl::nd_item<1> item, auto& total) {
                       total += values[item.get_global_id(0)] * (item.get_global_id(0) + 1);
                     });
  unsigned last = 0;
  queue.copy(launches, &last).wait();
  std::cout << *sum << ' ' << last << '\n';
}
