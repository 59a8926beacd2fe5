// Zone markers for OpenCL C. To a driver they are nothing. kclock preprocesses the source once more, with
// KC_DETAIL_EDITOR defined, and puts probes where these calls stand. Of source that is compiled offline
// kclock sees only the SPIR-V, so there the markers are that language's. Only a driver defines
// __OPENCL_VERSION__.

#ifndef KCLOCK_DETAIL_ZONES_OPENCL_C_H
#define KCLOCK_DETAIL_ZONES_OPENCL_C_H

#include "../platform.h"

#if defined(KC_DETAIL_OPENCL) && defined(KC_DETAIL_EDITOR) && !defined(KC_DISABLE)
#define KC_ZONE(name) kc_detail_zone(name)
#define KC_ZONE_WITH(name, payload) kc_detail_zone_with(name, payload)
#define KC_BEGIN(name) kc_detail_begin(name)
#define KC_BEGIN_WITH(name, payload) kc_detail_begin_with(name, payload)
#define KC_END(name) kc_detail_end(name)
#define KC_MARK(name) kc_detail_mark(name)
#define KC_MARK_WITH(name, payload) kc_detail_mark_with(name, payload)
#define KC_KEEP(value) kc_detail_keep(value)
#elif defined(KC_DETAIL_OPENCL) && (defined(__SPIR__) || defined(__SPIRV__)) && \
    !defined(__OPENCL_VERSION__) && !defined(KC_DISABLE)
#include "../markers/spirv-opencl-c.h"
#elif defined(KC_DETAIL_OPENCL)
#define KC_ZONE(name) ((void)0)
#define KC_ZONE_WITH(name, payload) ((void)(payload))
#define KC_BEGIN(name) ((void)0)
#define KC_BEGIN_WITH(name, payload) ((void)(payload))
#define KC_END(name) ((void)0)
#define KC_MARK(name) ((void)0)
#define KC_MARK_WITH(name, payload) ((void)(payload))
#define KC_KEEP(value) ((void)(value))
#endif

#endif
