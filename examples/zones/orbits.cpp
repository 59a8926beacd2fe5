// SYCL: each body's pull from all the others, and then its step.
//
//   icpx -fsycl -O2 $(kclock flags) orbits.cpp -o orbits && kclock record -- ./orbits

#include <kclock/kclock.h>

#include <cstdio>
#include <sycl/sycl.hpp>

int main() {
  constexpr size_t bodies = 2048;
  sycl::queue queue{sycl::property::queue::in_order()};
  float* places = sycl::malloc_shared<float>(2 * bodies, queue);
  for (size_t body = 0; body < bodies; body++) places[body] = body * body % 1009;
  for (int step = 0; step < 4; step++) {
    const float* from = places + step % 2 * bodies;
    float* to = places + (step + 1) % 2 * bodies;
    queue.parallel_for<class orbits>(bodies, [=](sycl::id<1> body) {
      float pull = 0;
      KC_BEGIN("pull");
      for (size_t other = 0; other < bodies; other++) {
        const float distance = from[other] - from[body];
        pull += distance / (1 + distance * distance);
      }
      KC_KEEP(pull);
      KC_END("pull");
      KC_ZONE("step");
      to[body] = from[body] + pull / 16;
    });
  }
  queue.wait();
  std::printf("body 0 is at %.0f\n", places[0]);
  sycl::free(places, queue);
}
