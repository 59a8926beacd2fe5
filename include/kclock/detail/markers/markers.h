// Inert markers, which cost nothing until kclock's editor turns them into probes.
//
// Where an editor reaches this pass's code, the file for its processor defines KC_DETAIL_MARKER(kind, name).
// `kind` is a letter in quotes, as in a site's text. The result is an object with these members:
//
//   put(), put(payload)   the marker itself
//   leave()               a way out of the scope that it began
//
// Besides the letters of the sites, there are "a" for `KC_ZONE_ANY`, and "r" for a `KC_KERNEL` that has the
// recorder. "k" is one that has not.

#ifndef KCLOCK_DETAIL_MARKERS_H
#define KCLOCK_DETAIL_MARKERS_H

#include "../zones/recorder-address.h"

#if !defined(KC_DETAIL_CUDA) && !defined(KC_DETAIL_SYCL)
#elif defined(KC_DETAIL_ONE_PASS) || defined(KC_DETAIL_ADAPTIVECPP)
#elif defined(KC_DETAIL_NVPTX)
#include "nvptx.h"
#elif defined(KC_DETAIL_SPIR) && !defined(KC_DETAIL_RECORDER)
// SPIR-V with the recorder may never pass the editor, which then could not say that a marker was lost.
#include "spirv.h"
#elif !defined(__SYCL_DEVICE_ONLY__)
#include "host-pass.h"
#endif

#endif
