// Stands in for the header of newer DPC++ releases, as far as a user can tell: a specialisation for each
// scope, which reads the clock on SPIR and is 0 everywhere else.

#pragma once

#ifndef SYCL_EXTERNAL
#define SYCL_EXTERNAL
#endif

SYCL_EXTERNAL unsigned long __spirv_ReadClockKHR(int scope);

#if defined(__SPIR__) || defined(__SPIRV__)
#define READ(scope) __spirv_ReadClockKHR(static_cast<int>(clock_scope::scope))
#else
#define READ(scope) 0
#endif

#define SPECIALISE(scope)                            \
  template <>                                        \
  inline unsigned long clock<clock_scope::scope>() { \
    return READ(scope);                              \
  }

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi::experimental {

enum class clock_scope : int { device = 1, work_group, sub_group };

template <clock_scope Scope>
inline unsigned long clock();

SPECIALISE(device)
SPECIALISE(work_group)
SPECIALISE(sub_group)

}  // namespace ext::oneapi::experimental
}  // namespace _V1
}  // namespace sycl
