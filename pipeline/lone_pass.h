/* What the memory budget must allow for the final pass of a simplification, and for baking after it. */
#pragma once
#include "bake/materials.h"
#include "merge/final_pass.h"
#include "simplify/error_plan.h"
#include "simplify/goal.h"

/* The end is known only for one level that no other limit may stop: any level of a chain may be the one that
 * finishes on one rank. */
static inline lone_pass lone_pass_for(const whittle_simplify_options *levels, size_t count)
{
    const bool is_known = count == 1 && !(levels->max_error.value > 0) && !has_simulation_limits(levels);
    lone_pass pass = {FINAL_PASS_TRIANGLES, is_known ? (double)levels->target_triangles : 0,
                      .ratio = is_known ? levels->target_ratio : 0,
                      .tests_crossings = levels->no_intersections};
    for (size_t i = 0; i < count; i++) {
        if (!levels[i].target_triangles && levels[i].target_ratio == 0 && !has_simulation_limits(&levels[i]))
            pass.guarded_triangles = ERROR_CLUSTER_TRIANGLES;
        pass.may_bake |= levels[i].textures == WHITTLE_TEXTURES_AUTO;
        pass.must_bake |= bake_is_forced(&levels[i]);
    }
    return pass;
}
