/* The meshlets of a cut as a mesh in the store. */
#pragma once
#include "hierarchy/file.h"
#include "store/distributed_mesh.h"
#include <whittle/hierarchy.h>

/* Collective. Opens `mesh`, which the caller closes, and fills it and `extras`. Each rank
 * decodes its share of the meshlets, and their borders are joined by position. */
whittle_status hierarchy_extract(hierarchy_file *file, const whittle_cut_choice *meshlets, uint32_t count,
                                 whittle_coloring coloring, distributed_mesh *mesh, extras *extras);
