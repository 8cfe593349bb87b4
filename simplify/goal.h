/* From the caller's options to what a run works toward. */
#pragma once
#include "qem/qem.h"
#include "simplify/fields.h"
#include <jansson.h>
#include <whittle/simplify.h>

typedef struct simplify_goal {
    uint64_t triangles;   /* 0 when only the error limits the run */
    attribute importance; /* see goal_kernel */
    bool has_importance;
    field_rules fields; /* likewise */
    qem_options kernel;
    double join;      /* in model units; 0 for none */
    const char *dump; /* or NULL */
    size_t level;     /* its number in the chain */
    size_t made_from; /* one more than the number of the level that it starts from; 0 for the input */
    json_t *inputs;   /* borrowed; paths that a dump may not replace, or NULL */
    const struct kept_scene *scene; /* or NULL */
    /* NULL if faces may come to cross. Else the input's crossings, which the run finds unless it has a store.
     */
    struct crossings *sites;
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

/* Whether the options set limits, on fields, angles or lengths, that only the kernel's steps keep. */
static inline bool has_simulation_limits(const whittle_simplify_options *options)
{
    return options->field_limit_count || options->min_angle > 0 || options->max_edge.value > 0;
}

/* Sets how the fields count. In a chain, `figures` are the same for all levels, and so is `largest_error`,
 * the last of their limits on distance, or 0. */
whittle_status simplify_goal_add_fields(simplify_goal *goal, const whittle_simplify_options *options,
                                        const distributed_mesh *input, const field_figures *figures,
                                        double largest_error, const char *name);

/* It points into `goal`. Limits on fields need the measured steps of an error limit. */
static inline qem_options goal_kernel(const simplify_goal *goal)
{
    qem_options kernel = goal->kernel;
    kernel.importance = goal->has_importance ? &goal->importance : NULL;
    kernel.fields = &goal->fields;
    kernel.ignores_distance = goal->fields.limited_count && kernel.error_limit == 0;
    kernel.error_limit = kernel.ignores_distance ? goal->fields.limit_length : kernel.error_limit;
    return kernel;
}
