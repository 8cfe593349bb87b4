/* Smooth normals that keep creases. */
#pragma once
#include "store/distributed_mesh.h"

/* Of 50 degrees, which is clear of the 45 and 60 of regular prisms, where rounding would decide. */
#define CREASE_COSINE 0.6428f

/* Collective. Gives the mesh unit normals, in place of any that it has. An edge is a crease where the cosine
 * between its faces is below `crease_cosine`; vertices are split there. Seams and the borders of chunks leave
 * no trace. The chunks keep their orders and the order of their faces, but not their payloads. */
whittle_status smooth_normals(distributed_mesh *mesh, float crease_cosine);
