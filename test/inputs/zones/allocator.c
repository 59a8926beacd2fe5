// Times its own allocator, so that each KC_KERNEL is entered with the allocator's lock held. So it is too for
// a signal handler that interrupts `malloc`.

#include <kclock/kclock.h>
#include <stdlib.h>
#include <unistd.h>

void* __libc_malloc(size_t bytes);

// A compiler takes it that `malloc` reads neither.
static __thread volatile int isLocked;
static volatile int isTimed;

static void* allocate(size_t bytes) {
  KC_KERNEL("malloc");
  KC_ZONE("search");
  return __libc_malloc(bytes);
}

void* malloc(size_t bytes) {
  // A real lock would never be released.
  if (isLocked) _exit(9);
  isLocked = 1;
  void* const block = isTimed ? allocate(bytes) : __libc_malloc(bytes);
  isLocked = 0;
  return block;
}

int main(void) {
  KC_SESSION();
  isTimed = 1;
  for (int turn = 0; turn < 5000; turn++) {
    void* volatile block = malloc(16);
    free(block);
  }
  isTimed = 0;
}
