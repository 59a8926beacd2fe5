// Where an editor reaches, a zone is one of two things, and C++ chooses by the type of `kc_context`. If
// `KC_KERNEL` or `KC_CONTEXT` has declared one, the zone records itself. Otherwise the name is the constant
// in zones.h, and the zone is an inert marker.

#ifndef KCLOCK_DETAIL_ZONES_DISPATCH_H
#define KCLOCK_DETAIL_ZONES_DISPATCH_H

#include "../markers/markers.h"

// No editor reaches a host function. Clang's pass for the device refuses this call in one, and the name is
// the message. nvcc judges calls in the host's pass, where it cannot tell one from a function for both sides.
#ifdef __CUDA_ARCH__
#define KC_DETAIL_WHERE_EDITED KC_DETAIL_DEVICE
#else
#define KC_DETAIL_WHERE_EDITED KC_DETAIL_ANYWHERE
#endif

static inline __attribute__((__always_inline__, __unused__)) KC_DETAIL_WHERE_EDITED kc_detail_no_context
kc_zones_on_the_host_need_KC_KERNEL(kc_detail_no_context none) {
  return none;
}

template <typename Marker, typename State>
struct kc_detail_open_scope {
  Marker marker;
  State state;
  // Under -G, nvcc inlines it only if that is spelt out.
  inline __attribute__((__always_inline__)) KC_DETAIL_ANYWHERE ~kc_detail_open_scope() {
    kc_detail_end_scope(marker, &state);
  }
};

template <typename Marker>
KC_DETAIL_FUNCTION void kc_detail_end_scope(Marker marker, kc_detail_no_context*) {
  marker.leave();
}

template <bool has_payload, char kind = 'z', unsigned name_at = 0, unsigned name_bytes = 0, typename Marker>
KC_DETAIL_FUNCTION void kc_detail_point(kc_detail_no_context, Marker marker, const char*, kc_u32 payload) {
  has_payload ? marker.put(payload) : marker.put();
}

template <bool has_payload, typename Marker>
KC_DETAIL_FUNCTION kc_detail_open_scope<Marker, kc_detail_no_context> kc_detail_scope(
    kc_detail_no_context none, Marker marker, const char* site, kc_u32 payload) {
  kc_detail_point<has_payload>(none, marker, site, payload);
  return {marker, none};
}

#ifdef KC_DETAIL_RECORDER

KC_DETAIL_FUNCTION kc_detail_stream* kc_zones_on_the_host_need_KC_KERNEL(kc_detail_context context) {
  return kc_detail_stream_of(context);
}

template <typename Marker>
KC_DETAIL_FUNCTION void kc_detail_end_scope(Marker, kc_detail_zone* zone) {
  kc_detail_close(zone);
}

template <bool has_payload, char kind, unsigned name_at, unsigned name_bytes, typename Marker>
KC_DETAIL_FUNCTION void kc_detail_point(kc_detail_stream* stream, Marker, const char* site, kc_u32 payload) {
  kc_detail_instant(stream, kind, site, name_at, name_bytes, has_payload, payload);
}

template <bool has_payload, typename Marker>
KC_DETAIL_FUNCTION kc_detail_open_scope<Marker, kc_detail_zone> kc_detail_scope(kc_detail_stream* stream,
                                                                                Marker marker,
                                                                                const char* site,
                                                                                kc_u32 payload) {
  return {marker, kc_detail_open(stream, site, has_payload, payload)};
}

#elif defined(KC_DETAIL_SYCL)

KC_DETAIL_FUNCTION kc_detail_no_context kc_zones_on_the_host_need_KC_KERNEL(kc_detail_context) {
  return {};
}

#endif

#endif
