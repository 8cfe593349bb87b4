/* From the caller's options to what a run works toward. */
#pragma once
#include "qem/qem.h"
#include "team/pieces.h"
#include <whittle/simplify.h>

typedef struct simplify_goal {
    uint64_t triangles; /* 0 when only the error limits the run */
    bool keep_topology;
    attribute importance; /* see goal_kernel */
    bool has_importance;
    qem_options kernel;
} simplify_goal;

/* Refuses options that make no sense, whatever the mesh. */
whittle_status simplify_check_options(team *team, const whittle_simplify_options *options);

/* `input` is the mesh that ratios and relative lengths refer to, and `name` its name in messages. */
whittle_status simplify_goal_of(simplify_goal *goal, const whittle_simplify_options *options,
                                const piece_set *input, const char *name);

/* It points into `goal`. */
static inline qem_options goal_kernel(const simplify_goal *goal)
{
    qem_options kernel = goal->kernel;
    kernel.importance = goal->has_importance ? &goal->importance : NULL;
    return kernel;
}
