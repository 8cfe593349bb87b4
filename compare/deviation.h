/* How far one surveyed mesh is from another, one way. */
#pragma once
#include "compare/survey.h"
#include <whittle/compare.h>

typedef struct deviation {
    const survey *source, *target;
    double samples_per_area;
    probes probes; /* each source cluster asks for its vertices, then for its samples */
    whittle_distances distances;
} deviation;

/* Collective. Both meshes have faces. Close it after a failure too. */
whittle_status deviation_open(deviation *deviation, const survey *source, const survey *target);
void deviation_close(deviation *deviation);

/* The distances of a source cluster's vertices, in the scratch arena; or NULL. */
const float *deviation_read(const deviation *deviation, const work_unit *cluster);

/* Collective. The largest distance either way between a surveyed mesh and another, which is consumed. */
double largest_deviation(const survey *original, distributed_mesh *result);
