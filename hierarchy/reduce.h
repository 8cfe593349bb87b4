/* Halving one group, and measuring what that costs. */
#pragma once
#include "mesh/mesh.h"

typedef struct reduction {
    mesh mesh;
    double error;     /* a bound on the two-sided distance to the group, in grid steps */
    bool is_stuck;    /* too much of the group is border; the other fields are unset */
    bool is_loosened; /* the topology had to change */
} reduction;

typedef struct reduce_options {
    uint32_t cluster_triangles; /* the result aims at a multiple of this */
    uint32_t level;
    double carried_error; /* the largest among the group's clusters */
} reduce_options;

/* The result is in `arena`; false when that has failed. */
bool reduce_group(const mesh *group, const reduce_options *options, arena *arena, reduction *reduced);
