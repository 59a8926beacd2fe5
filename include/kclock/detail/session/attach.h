// Reaches the session library, which `kclock record` names in the environment. It allocates through the
// device's callback, drains the buffers and speaks to kclock. Without it, or with KC_DISABLE, all of this
// does nothing.

#ifndef KCLOCK_DETAIL_SESSION_ATTACH_H
#define KCLOCK_DETAIL_SESSION_ATTACH_H

#include "../rate/measure.h"
#include "survey.h"

// Not a dynamic symbol: each shared library has its own, whose handlers also run when it is unloaded.
int kc_detail_atexit(void (*handler)(void)) __asm__("atexit");

KC_DETAIL_HOST_FUNCTION kc_u64 kc_detail_ask(int request, const kc_detail_device* device) {
  static const char this_file = 0;
  kc_detail_library* library = KC_DETAIL_NULL;
#ifndef KC_DISABLE
  const void* address = kc_detail_from_environment(KC_DETAIL_LIBRARY_VARIABLE, "kclock_session");
  __builtin_memcpy(&library, &address, sizeof address);
#endif
  return library ? library(KC_DETAIL_INTERFACE, KC_VERSION, request, &this_file, device) : 0;
}

KC_DETAIL_HOST_FUNCTION int kc_detail_is_recording(void) {
  return kc_detail_ask(kc_detail_request_is_recording, KC_DETAIL_NULL) != 0;
}

KC_DETAIL_HOST_FUNCTION void kc_detail_end_launch(void) {
  kc_detail_ask(kc_detail_request_launch, KC_DETAIL_NULL);
}

KC_DETAIL_HOST_FUNCTION void kc_detail_unload(void) {
  kc_detail_ask(kc_detail_request_unload, KC_DETAIL_NULL);
}

// Handlers run in reverse order. So this one, which comes after the runtime has started, still finds it
// alive, and this file's names and callbacks in place. The host's session opens before any runtime starts, so
// a device needs a handler of its own.
KC_DETAIL_HOST_FUNCTION void kc_detail_drain_at_unload(int is_device) {
  static int is_registered[2] = {0, 0};
  if (!__atomic_exchange_n(&is_registered[is_device], 1, __ATOMIC_RELAXED))
    kc_detail_atexit(kc_detail_unload);
}

// The address of the device's buffer, or 0. A device that has one keeps it.
KC_DETAIL_HOST_FUNCTION kc_u64 kc_detail_open_device(const kc_detail_device* device) {
  const kc_u64 buffer = kc_detail_ask(kc_detail_request_open, device);
  if (buffer != 0) kc_detail_drain_at_unload(device->serve != KC_DETAIL_NULL);
  return buffer;
}

KC_DETAIL_HOST_FUNCTION void kc_detail_start_host(void) {
  kc_detail_keep_host_hertz();
  if (!kc_detail_is_recording()) return;
  const kc_detail_device host = {
      "host", "", 0, kc_detail_program_hertz, kc_detail_take_survey(), KC_DETAIL_NULL, KC_DETAIL_NULL};
  const kc_u64 buffer = kc_detail_open_device(&host);
  // Running streams still use an earlier buffer, also once kclock has stopped recording.
  if (buffer != 0 && buffer != kc_detail_recorder_program)
    __atomic_store_n(&kc_detail_recorder_program, buffer, __ATOMIC_RELEASE);
}

#endif
