/* What the memory budget must allow for the final pass of a simplification. */
#pragma once
#include "merge/final_pass.h"
#include <whittle/simplify.h>

/* The end is known only for one level without an error limit: any level of a chain may be the one that
 * finishes on one rank. */
static inline lone_pass lone_pass_for(const whittle_simplify_options *levels, size_t count)
{
    return count == 1 && !(levels->max_error.value > 0)
               ? (lone_pass){FINAL_PASS_TRIANGLES, (double)levels->target_triangles, levels->target_ratio}
               : (lone_pass){.most_triangles = FINAL_PASS_TRIANGLES};
}
