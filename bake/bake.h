/* Giving a simplified mesh a new atlas, filled from the input. Everything here is collective.
 *
 * Open a source on the input, and plan each level. A level whose plan bakes something is simplified from
 * shape_of_source, and then baked. */
#pragma once
#include "bake/shape.h"
#include "bake/sizes.h"
#include "store/driver.h"

#define KEEPS_COORDINATES "its material keeps its texture coordinates"

/* Local. Tells what was asked for and is not baked, and what baking leaves out. */
void warn_of_plan(task *task, const bake_plan *plan, const whittle_simplify_options *level);

/* Local. Whether the input must be surveyed for a level that ends at `triangles`. */
bool may_bake(const whittle_simplify_options *level, uint64_t triangles, const distributed_mesh *input,
              const extras *extras);

/* Plans each of `count` levels, which end at `triangles`. `source` and `plans` start as all zeroes, and stay
 * so where nothing is baked; the caller closes them. `input` is left as it is. It refuses a scratch disk that
 * is too small. */
whittle_status bake_prepare(bake_source *source, bake_plan *plans, distributed_mesh *input,
                            const extras *extras, const whittle_simplify_options *levels,
                            const uint64_t *triangles, size_t count, const whittle_files *files);

typedef struct bake_goal {
    const char *output;
    whittle_image_format format;
    uint64_t texels;      /* of all maps together; 0 follows the triangle count */
    double mean_distance; /* from the input to the shape */
    saved_step
        *saved; /* in a checkpoint; the images are taken from there if it has a number, and else it is set */
    double until; /* the progress at the end */
} bake_goal;

/* Replaces `baked` and `baked_extras`, which the caller closes after a failure too, and sets the report's
 * figures on baking. `shape` is left as it is. */
whittle_status bake_mesh(distributed_mesh *baked, extras *baked_extras, distributed_mesh *shape,
                         const bake_plan *plan, const bake_goal *goal, whittle_simplify_report *report);
