/* How far a fixed sample of the input's surface lies from a result: cheap enough for every run, but no bound.
 */
#pragma once
#include "team/pieces.h"

typedef struct surface_point {
    double position[3];
    uint64_t order; /* which does not depend on the ranks */
} surface_point;

/* The same on every rank, with neighbours mostly in a row. */
typedef struct surface_sample {
    surface_point *points;
    size_t count;
} surface_sample;

typedef struct sampled_error {
    double mean, largest; /* in model units */
} sampled_error;

/* Both are collective and agree inside. The sample is spread evenly by area, and lives in the team's scratch.
 */
whittle_status sample_surface(piece_set *input, surface_sample *sample);
whittle_status measure_sampled_error(const surface_sample *sample, piece_set *result, sampled_error *error);
