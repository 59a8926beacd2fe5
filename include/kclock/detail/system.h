// The little that host code needs of the C library. It is declared here under names of our own, so that the
// header needs no other, and works under `-std=c99` and `-ffreestanding`. Only code that asks for a rate
// links to it.

#ifndef KCLOCK_DETAIL_SYSTEM_H
#define KCLOCK_DETAIL_SYSTEM_H

#include "platform.h"

#ifdef __cplusplus
#define KC_DETAIL_NULL nullptr
#else
#define KC_DETAIL_NULL ((void*)0)
#endif

#if defined(__linux__) && defined(__LP64__)

typedef struct {
  long seconds, nanoseconds;
} kc_detail_timespec;

int kc_detail_clock_gettime(int clock, kc_detail_timespec* time) KC_DETAIL_LINKED(clock_gettime);
void* kc_detail_dlopen(const char* name, int flags) KC_DETAIL_LINKED(dlopen);
void* kc_detail_dlsym(void* library, const char* name) KC_DETAIL_LINKED(dlsym);
char* kc_detail_getenv(const char* name) KC_DETAIL_LINKED(secure_getenv);

// 0 where there is no such clock.
KC_DETAIL_HOST_FUNCTION kc_u64 kc_detail_monotonic_ns(void) {
  const int clock_monotonic = 1;
  kc_detail_timespec now = {0, 0};
  kc_detail_clock_gettime(clock_monotonic, &now);
  return (kc_u64)now.seconds * 1000000000u + (kc_u64)now.nanoseconds;
}

// Stores the address of a runtime's function in the function pointer at `function`, and tells whether there
// is one. The copy that the program already uses comes before `libraries`, a list that ends with a null
// pointer.
KC_DETAIL_HOST_FUNCTION int kc_detail_bind(void* function, const char* name, const char* const* libraries) {
  const int rtld_lazy = 1, rtld_noload = 4;
  void* address = kc_detail_dlsym(KC_DETAIL_NULL, name);
  for (int flags = rtld_lazy | rtld_noload; flags > 0; flags -= rtld_noload) {
    for (int index = 0; !address && libraries[index]; index++) {
      void* library = kc_detail_dlopen(libraries[index], flags);
      if (library) address = kc_detail_dlsym(library, name);
    }
  }
  __builtin_memcpy(function, &address, sizeof address);
  return address != KC_DETAIL_NULL;
}

// The function of that name in the library that a variable of the environment names, or null.
KC_DETAIL_HOST_FUNCTION void* kc_detail_from_environment(const char* variable, const char* name) {
  const int rtld_lazy = 1;
  const char* path = kc_detail_getenv(variable);
  void* library = path && *path ? kc_detail_dlopen(path, rtld_lazy) : KC_DETAIL_NULL;
  return library ? kc_detail_dlsym(library, name) : KC_DETAIL_NULL;
}

#else

KC_DETAIL_HOST_FUNCTION void* kc_detail_from_environment(const char* variable, const char* name) {
  (void)variable, (void)name;
  return KC_DETAIL_NULL;
}

KC_DETAIL_HOST_FUNCTION kc_u64 kc_detail_monotonic_ns(void) {
  return 0;
}

KC_DETAIL_HOST_FUNCTION int kc_detail_bind(void* function, const char* name, const char* const* libraries) {
  (void)function, (void)name, (void)libraries;
  return 0;
}

#endif

#endif
