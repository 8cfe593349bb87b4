/* From the caller's options to what a run works toward. */
#pragma once
#include "qem/qem.h"
#include "store/distributed_mesh.h"
#include <jansson.h>
#include <whittle/simplify.h>

typedef struct simplify_goal {
    uint64_t triangles;   /* 0 when only the error limits the run */
    attribute importance; /* see goal_kernel */
    bool has_importance;
    qem_options kernel;
    double join;      /* in model units; 0 for none */
    const char *dump; /* or NULL */
    size_t level;     /* its number in the chain */
    size_t made_from; /* one more than the number of the level that it starts from; 0 for the input */
    json_t *inputs;   /* borrowed; paths that a dump may not replace, or NULL */
    const struct kept_scene *scene; /* or NULL */
    const struct crossings *sites;  /* the input's, where only those may stay; else NULL */
} simplify_goal;

/* Refuses options that make no sense, whatever the mesh. */
whittle_status simplify_check_options(task *task, const whittle_simplify_options *options);

/* Adds all that shapes the result to a hash, by which a checkpoint knows its run. */
uint64_t simplify_hash_options(uint64_t hash, const whittle_simplify_options *options);

/* 0 when only the error limits the run. */
uint64_t simplify_target_of(const whittle_simplify_options *options, uint64_t input_triangles);

/* `input` is the mesh that ratios and relative lengths refer to, and `name` its name in messages. */
whittle_status simplify_goal_of(simplify_goal *goal, const whittle_simplify_options *options,
                                const distributed_mesh *input, const char *name);

/* It points into `goal`. */
static inline qem_options goal_kernel(const simplify_goal *goal)
{
    qem_options kernel = goal->kernel;
    kernel.importance = goal->has_importance ? &goal->importance : NULL;
    return kernel;
}
