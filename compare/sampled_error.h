/* How far a fixed sample of the input's surface lies from a result: cheap enough for every run, but no bound.
 */
#pragma once
#include "compare/point_tree.h"
#include "store/distributed_mesh.h"

/* The same on every rank, with neighbours mostly in a row. */
typedef struct surface_sample {
    surface_point *points;
    size_t count;
} surface_sample;

typedef struct sampled_error {
    double mean, largest; /* in model units */
} sampled_error;

/* Both are collective. The sample is spread evenly by area, and lives in the task's scratch.
 */
whittle_status sample_surface(distributed_mesh *input, surface_sample *sample);
whittle_status measure_sampled_error(const surface_sample *sample, distributed_mesh *result,
                                     sampled_error *error);
