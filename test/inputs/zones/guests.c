// With -DGUEST, a plug-in that has zones and no session. Otherwise a program that loads one before its
// session, and another after it.

#include <dlfcn.h>
#include <kclock/kclock.h>

#ifdef GUEST

void visit(void) {
  KC_KERNEL(GUEST);
  KC_ZONE("inside");
}

#else

int main(int argc, char** argv) {
  void* early = dlopen(argv[1], RTLD_NOW);
  KC_SESSION();
  if (dlerror()) return 1;
  void* late = dlopen(argv[argc - 1], RTLD_NOW);
  ((void (*)(void))dlsym(early, "visit"))();
  ((void (*)(void))dlsym(late, "visit"))();
  return 0;
}

#endif
