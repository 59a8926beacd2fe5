// A kernel with zones, of which only some launches lie between the profiler's calls. A grid's size names its
// launch.

#include <dlfcn.h>
#include <kclock/kclock.h>

__global__ void marked() {
  KC_KERNEL("marked");
  KC_ZONE("zone");
}

// The runtime's calls, whose header is in a package of its own, come down to these.
static void tellDriver(const char* call) {
  reinterpret_cast<int (*)()>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), call))();
}

int main() {
  KC_SESSION();
  marked<<<400, 32>>>();
  tellDriver("cuProfilerStart");
  marked<<<2, 32>>>();
  marked<<<3, 32>>>();
  tellDriver("cuProfilerStop");
  marked<<<4, 32>>>();
  tellDriver("cuProfilerStart");
  marked<<<5, 32>>>();
}
