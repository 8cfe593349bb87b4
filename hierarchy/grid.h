/* The one grid that all levels snap to. */
#pragma once
#include "store/distributed_mesh.h"

typedef struct grid {
    double origin[3], step; /* a power of two, and the origin a multiple of it */
    bool doubles;           /* coordinates are too large for floats */
} grid;

/* Collective. The step is at most `wanted`, or with 0 follows from the short edges. */
whittle_status grid_choose(grid *grid, distributed_mesh *mesh, double wanted);

/* To grid coordinates. */
void grid_snap(const grid *grid, mesh *mesh);
