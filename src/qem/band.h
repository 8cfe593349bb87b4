/* The part of a cluster around its VERTEX_UNFITTED points, so that fitting those costs little. */
#pragma once
#include "mesh/mesh.h"

enum { BAND_CELLS = 64 }; /* so that a row of cells is one word */

typedef struct band {
    /* Two rings of faces, and any others in their cells. All its other points are locked, and an id is a
     * point of the cluster. */
    mesh mesh;
    mesh *cluster;
    const local_index *points; /* of the cluster's vertices */
    /* A grid over the band, with a bit set in each cell that the first ring may reach. */
    double lower[3], cells_per_unit;
    uint64_t rows[BAND_CELLS][BAND_CELLS];
} band;

/* Clears the flags in the cluster. With `keeps_all`, the band has the other faces too, locked, for a fit that
 * must not run into them. NULL when `arena` has failed. */
band *band_extract(mesh *cluster, bool keeps_all, arena *arena);

/* Drops the faces of `dense` that lie nowhere near the first ring. */
void band_filter(const band *band, mesh *dense);

/* Copies the band's positions and error to the cluster. */
void band_apply(const band *band);
