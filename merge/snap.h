/* Rounding one cluster's positions to a grid, without damage. */
#pragma once
#include "mesh/mesh.h"

/* Locked points go to the nearest place, as they do in the next cluster. Others go one step further where
 * that saves a face. Gives the farthest move; or INFINITY, with the cluster unchanged, if a face would still
 * lose its area, turn over or fold, points would come together, the surface would turn into stairs, or
 * `scratch` has failed. */
double snap_to_grid(mesh *cluster, double step, arena *scratch);
