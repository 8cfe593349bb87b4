/* The clusters of a cut as a mesh in the store. */
#pragma once
#include "hierarchy/file.h"
#include "team/pieces.h"
#include <whittle/hierarchy.h>

/* Collective; agrees inside. Opens `mesh`, which the caller closes, and fills it and `extras`. Each rank
 * decodes its share of the clusters, and their borders are joined by position. */
whittle_status hierarchy_extract(hierarchy_file *file, const whittle_cut_choice *clusters, uint32_t count,
                                 whittle_coloring coloring, piece_set *mesh, extras *extras);
