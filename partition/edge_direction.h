/* The direction along which most of a mesh's faces are longest, as on a CAD cylinder. */
#pragma once
#include "store/distributed_mesh.h"

/* Collective. A unit vector, or zeroes, from the sampled faces. It is the same on any number of ranks. */
whittle_status find_edge_direction(distributed_mesh *mesh, double direction[3]);
