// A device, as `KC_SESSION` describes it to the session library. A change here needs a new `headerInterface`.

#ifndef KCLOCK_DETAIL_SESSION_DEVICE_H
#define KCLOCK_DETAIL_SESSION_DEVICE_H

#include "../platform.h"
#include "../zones/layout.generated.h"

// The result is an address for the first, and otherwise whether it was done.
enum {
  kc_detail_task_allocate,
  // If `to` is 1, it may be declined, and the buffer is drained later.
  kc_detail_task_wait,
  kc_detail_task_read,
  kc_detail_task_write,
  // If it is not done, the library writes zeros.
  kc_detail_task_clear,
  // Copies one piece of a site's text, which may lie where only a kernel can read it, into the buffer.
  kc_detail_task_fetch_text
};

// A thread's handle is the address of a block of at least this size.
enum { kc_detail_smallest_thread = 256 };

typedef struct {
  kc_u64 words[kc_detail_survey_words];
} kc_detail_survey;

typedef struct kc_detail_device {
  const char* api;
  const char* name;
  // Tells it from the API's other devices.
  kc_u64 number;
  kc_u64 hertz;
  kc_detail_survey survey;
  // Null for the host.
  kc_u64 (*serve)(const struct kc_detail_device* device, int task, kc_u64 to, kc_u64 from, kc_u64 bytes);
  void* state;
} kc_detail_device;

// The function that a buffer in the program's own memory names.
typedef kc_u64 kc_detail_helper(kc_u32* control, int help, kc_u64 value);

// The library's one function, which stays as it is in every release. `caller` tells the files of a program
// apart.
typedef kc_u64 kc_detail_library(int interface, const char* version, int request, const void* caller,
                                 const void* device);

#endif
