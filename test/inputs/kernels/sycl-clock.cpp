// Device code written to sycl_ext_oneapi_clock.

#ifdef THEIRS_FIRST
#include <sycl/sycl.hpp>
// After sycl.hpp, which includes it in the releases that have it.
#include <sycl/ext/oneapi/experimental/clock.hpp>
#endif

#ifndef THEIRS_ONLY
#include <kclock/sycl.hpp>
static_assert(SYCL_EXT_ONEAPI_CLOCK == 1);
#endif

#include "kernel.h"

namespace ext = sycl::ext::oneapi::experimental;

TWO_READS(read_sub_group, ext::clock<ext::clock_scope::sub_group>())
TWO_READS(read_work_group, ext::clock<ext::clock_scope::work_group>())
TWO_READS(read_device, ext::clock<ext::clock_scope::device>())
