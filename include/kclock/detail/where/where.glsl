// The ids of <kclock/kclock.h>, for Vulkan. Lanes and sub-groups need `--target-env vulkan1.1`.

#ifdef GL_KHR_shader_subgroup_ballot
#extension GL_KHR_shader_subgroup_ballot : enable
#endif

#define KC_HAS_IDS 1
#define kc_thread_id(axis) gl_LocalInvocationID[axis]
#define kc_group_size(axis) gl_WorkGroupSize[axis]
#define kc_group_id(axis) gl_WorkGroupID[axis]
#define kc_grid_size(axis) gl_NumWorkGroups[axis]
#define kc_global_id(axis) gl_GlobalInvocationID[axis]

#define kc_lane_id() gl_SubgroupInvocationID
#define kc_sub_group_size() gl_SubgroupSize
#define kc_sub_group_id() gl_SubgroupID
#define kc_lane_mask_eq() packUint2x32(gl_SubgroupEqMask.xy)
#define kc_lane_mask_lt() packUint2x32(gl_SubgroupLtMask.xy)
#define kc_lane_mask_le() packUint2x32(gl_SubgroupLeMask.xy)
#define kc_lane_mask_gt() packUint2x32(gl_SubgroupGtMask.xy)
#define kc_lane_mask_ge() packUint2x32(gl_SubgroupGeMask.xy)

#define KC_HAS_UNIT_ID 0
#define KC_HAS_GRID_ID 0
#define kc_unit_id() kclock_Vulkan_does_not_tell_which_unit_runs_the_code
#define kc_grid_id() kclock_Vulkan_does_not_number_its_launches
