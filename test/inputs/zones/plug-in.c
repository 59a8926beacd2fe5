// An OpenMP plug-in that opens the device; and with -DPROGRAM, a program that unloads it and goes on.

#include <dlfcn.h>
#include <kclock/kclock.h>

#ifndef PROGRAM

void start(void) {
  KC_SESSION();
}

#else

int main(int argc, char** argv) {
  void* library = dlopen(argv[argc - 1], RTLD_NOW);
  ((void (*)(void))dlsym(library, "start"))();
  KC_SESSION();
  dlclose(library);
  for (int launch = 0; launch < 3; launch++) {
#pragma omp target
    { KC_KERNEL("after"); }
    KC_LAUNCH();
  }
  return 0;
}

#endif
