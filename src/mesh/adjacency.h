/* Which faces meet. The kernel's fans, which it rebuilds in every pass, are the only other adjacency. */
#pragma once
#include "mesh/dispatch.h"
#include "mesh/mesh.h"

/* A side is a half-edge: side s runs from corner s of the mesh to the next corner of that face. */
static inline size_t side_end(size_t side)
{
    return side % 3 == 2 ? side - 2 : side + 1;
}

/* The sides on each edge, as a cycle in falling order. Only its lowest side has a `next` that is not below
 * it, so that test visits each edge once. */
typedef struct edge_rings {
    const local_index *corners; /* as points: a seam does not part faces */
    uint32_t *next;             /* for each side, the next on its edge, in a ring; itself on an open edge */
} edge_rings;

/* Both are false when `arena` has failed. The second takes `rings->corners` as they are. */
bool edge_rings_build(edge_rings *rings, const mesh *mesh, arena *arena);
SIMD_DECLARE(bool, edge_rings_link,
             (edge_rings * rings, uint32_t point_count, uint32_t face_count, arena *arena));

/* Whether `attribute`, which may be NULL, differs between a side and the next of its ring. */
bool is_seam(const mesh *mesh, const edge_rings *rings, uint32_t side, const attribute *attribute);

/* Gives each point the part of its first face in `owners`, unless it has an owner there already (others are
 * NO_INDEX), and marks in `on_border` those that have a face in another part. `points` is from mesh_points.
 */
void find_borders(const mesh *mesh, const local_index *points, const uint32_t *part_of_face, uint32_t *owners,
                  uint8_t *on_border);
