/* Rounding one cluster's positions to a grid, without damage. */
#pragma once
#include "mesh/mesh.h"

typedef struct snap_result {
    bool is_sound; /* no face has lost its area, turned over or folded, no points met, and there are no stairs
                    */
    bool needs_locked; /* not sound, but only where locked points stood in the way */
    double moved;      /* the farthest that a point is from where it was at first */
} snap_result;

/* A row ends with the way from its vertex back to where that was at first. */
enum { REMAINDER_WORDS = 3 };

/* Locked points go to the nearest place, as they do in the next cluster. Others go one step further where
 * that saves a face. A result may be snapped again, with other points locked. */
snap_result snap_to_grid(mesh *cluster, double step, arena *scratch);
