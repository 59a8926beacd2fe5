// The context by which a zone finds its stream.
//
// A host block with KC_KERNEL may launch a kernel that lacks its own. That kernel must not follow the host's
// pointer.

#ifndef KCLOCK_DETAIL_ZONES_CONTEXT_H
#define KCLOCK_DETAIL_ZONES_CONTEXT_H

#include "../system.h"
#include "recorder-address.h"

#ifdef KC_DETAIL_RECORDER
#include "stream.h"
#else
struct kc_detail_stream;
#endif

#if defined(KC_DETAIL_CUDA) || defined(KC_DETAIL_HIP) || defined(KC_DETAIL_SYCL)

// A kernel captures by copying, which is an error that shows this name.
struct kc_a_kernel_needs_its_own_KC_KERNEL {
  kc_detail_stream* stream;
  KC_DETAIL_ANYWHERE explicit kc_a_kernel_needs_its_own_KC_KERNEL(kc_detail_stream* own) : stream(own) {}
  kc_a_kernel_needs_its_own_KC_KERNEL(const kc_a_kernel_needs_its_own_KC_KERNEL&) = delete;
};

typedef const kc_a_kernel_needs_its_own_KC_KERNEL& kc_detail_context;

#define KC_DETAIL_DECLARE_CONTEXT(own) \
  __attribute__((__unused__)) const kc_a_kernel_needs_its_own_KC_KERNEL kc_context(own)

KC_DETAIL_FUNCTION kc_detail_stream* kc_detail_stream_of(kc_detail_context context) {
  return context.stream;
}

#elif defined(KC_DETAIL_OPENMP)

// A target region maps whatever it names, so there a context from the other side can only be passed over,
// with a warning.
typedef struct {
  kc_detail_stream* stream;
  const kc_u64* side;
} kc_detail_context;

#define KC_DETAIL_DECLARE_CONTEXT(own) \
  const kc_detail_context kc_context __attribute__((__unused__)) = kc_detail_context_of(own)

KC_DETAIL_FUNCTION kc_detail_context kc_detail_context_of(kc_detail_stream* stream) {
  const kc_detail_context context = {stream, &KC_DETAIL_RECORDER};
  return context;
}

KC_DETAIL_FUNCTION kc_detail_stream* kc_detail_stream_of(kc_detail_context context) {
  return context.side == &KC_DETAIL_RECORDER ? context.stream : KC_DETAIL_NULL;
}

#else

typedef kc_detail_stream* kc_detail_context;

#define KC_DETAIL_DECLARE_CONTEXT(own) const kc_detail_context kc_context __attribute__((__unused__)) = own

KC_DETAIL_FUNCTION kc_detail_stream* kc_detail_stream_of(kc_detail_context context) {
  return context;
}

#endif

#endif
