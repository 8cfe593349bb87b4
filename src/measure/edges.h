/* Finding the faces that share each edge of one mesh. */
#pragma once
#include "mesh/dispatch.h"
#include "mesh/mesh.h"

/* Side s runs from corner s of the mesh to the next corner of that face. */
static inline size_t side_end(size_t side)
{
    return side % 3 == 2 ? side - 2 : side + 1;
}

typedef struct edge_rings {
    const local_index *corners; /* the mesh's, as points: a seam does not part faces */
    uint32_t *next;             /* for each side, the next on its edge, in a ring; itself on an open edge */
} edge_rings;

SIMD_DECLARE(bool, edge_rings_build, (edge_rings * rings, const mesh *mesh, arena *arena));

/* A ring falls through the sides' numbers and then returns to its highest, so each has one side that is not
 * above its next. False when `arena` has failed. */
static inline bool edge_rings_build(edge_rings *rings, const mesh *mesh, arena *arena)
{
    return SIMD_PICK(edge_rings_build)(rings, mesh, arena);
}
