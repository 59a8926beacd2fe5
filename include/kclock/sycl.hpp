// kclock: sycl_ext_oneapi_clock, for SYCL compilers and devices that lack it. MIT licence.
//
//   namespace ext = sycl::ext::oneapi::experimental;
//   if (kc_device_has_clock(device, ext::clock_scope::sub_group)) ...    // on the host, for the aspect
//   uint64_t ticks = ext::clock<ext::clock_scope::sub_group>();          // in a kernel

#ifndef KCLOCK_SYCL_HPP
#define KCLOCK_SYCL_HPP

#include "kclock.h"

#if __has_include(<sycl/ext/oneapi/experimental/clock.hpp>)
#include <sycl/ext/oneapi/experimental/clock.hpp>
// DPC++'s own works where it becomes SPIR-V. Elsewhere it returns 0, or its aspect makes the launch throw. It
// cannot be undeclared, but Clang prefers an overload with `enable_if` to one without.
#if defined(__SYCL_DEVICE_ONLY__) && !defined(KC_DETAIL_SPIR)
#define KC_DETAIL_SYCL_CLOCK __attribute__((enable_if(true, "")))
#endif
#else
#define KC_DETAIL_SYCL_CLOCK
namespace sycl::ext::oneapi::experimental {
enum class clock_scope : int { device = 1, work_group = 2, sub_group = 3 };
}
#endif

#ifndef SYCL_EXT_ONEAPI_CLOCK
#define SYCL_EXT_ONEAPI_CLOCK 1
#endif

#ifdef KC_DETAIL_SYCL_CLOCK
namespace sycl::ext::oneapi::experimental {

template <clock_scope Scope>
inline __attribute__((__always_inline__)) KC_DETAIL_ANYWHERE __UINT64_TYPE__ clock() KC_DETAIL_SYCL_CLOCK {
  static_assert(Scope == clock_scope::sub_group    ? KC_HAS_CLOCK_SUB_GROUP == 1
                : Scope == clock_scope::work_group ? KC_HAS_CLOCK_WORK_GROUP == 1
                                                   : KC_HAS_CLOCK_DEVICE == 1,
                "kclock: this target has no clock of this scope");
#if KC_HAS_CLOCK_SUB_GROUP
  if constexpr (Scope == clock_scope::sub_group) return kc_clock_sub_group();
#endif
#if KC_HAS_CLOCK_WORK_GROUP
  if constexpr (Scope == clock_scope::work_group) return kc_clock_work_group();
#endif
#if KC_HAS_CLOCK_DEVICE
  if constexpr (Scope == clock_scope::device) return kc_clock_device();
#endif
  __builtin_unreachable();
}

}  // namespace sycl::ext::oneapi::experimental
#endif

#ifdef KC_DETAIL_SYCL_HEADERS
// In place of `device.has(sycl::aspect::ext_oneapi_clock_<scope>)`: a header cannot add to that enumeration.
static inline bool kc_device_has_clock(const sycl::device& device,
                                       sycl::ext::oneapi::experimental::clock_scope scope) {
  return (kc_detail::scopes_of(device) >> (static_cast<int>(scope) - 1) & 1) != 0;
}
#endif

#endif
