// Ids from SPIR-V's built-in variables, by the names that LLVM's translators know.

#ifndef KCLOCK_DETAIL_WHERE_SPIRV_H
#define KCLOCK_DETAIL_WHERE_SPIRV_H

#include "../platform.h"

#define KC_DETAIL_SPIRV_AXES(name, symbol) \
  KC_DETAIL_IMPORTED __SIZE_TYPE__ kc_detail_spirv_##name(int axis) __asm__(symbol "i");
#define KC_DETAIL_SPIRV_SCALAR(name, symbol) \
  KC_DETAIL_IMPORTED kc_u32 kc_detail_spirv_##name(void) __asm__(symbol "v");

KC_DETAIL_SPIRV_AXES(thread_id, "_Z32__spirv_BuiltInLocalInvocationId")
KC_DETAIL_SPIRV_AXES(group_size, "_Z28__spirv_BuiltInWorkgroupSize")
KC_DETAIL_SPIRV_AXES(group_id, "_Z26__spirv_BuiltInWorkgroupId")
KC_DETAIL_SPIRV_AXES(grid_size, "_Z28__spirv_BuiltInNumWorkgroups")
KC_DETAIL_SPIRV_SCALAR(lane_id, "_Z40__spirv_BuiltInSubgroupLocalInvocationId")
KC_DETAIL_SPIRV_SCALAR(sub_group_size, "_Z30__spirv_BuiltInSubgroupMaxSize")
KC_DETAIL_SPIRV_SCALAR(sub_group_id, "_Z25__spirv_BuiltInSubgroupId")

#define KC_DETAIL_SPIRV_FORWARD(name)             \
  KC_DETAIL_FUNCTION kc_u32 kc_##name(int axis) { \
    return (kc_u32)kc_detail_spirv_##name(axis);  \
  }

KC_DETAIL_SPIRV_FORWARD(thread_id)
KC_DETAIL_SPIRV_FORWARD(group_size)
KC_DETAIL_SPIRV_FORWARD(group_id)
KC_DETAIL_SPIRV_FORWARD(grid_size)

#define KC_DETAIL_SUB_GROUP_ID() kc_detail_spirv_sub_group_id()

KC_DETAIL_FUNCTION kc_u32 kc_lane_id(void) {
  return kc_detail_spirv_lane_id();
}

KC_DETAIL_FUNCTION kc_u32 kc_sub_group_size(void) {
  return kc_detail_spirv_sub_group_size();
}

#endif
