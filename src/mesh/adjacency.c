#include "mesh/adjacency.h"

bool edge_rings_build(edge_rings *rings, const mesh *mesh, arena *arena)
{
    const size_t count = 3 * (size_t)mesh->face_count;
    local_index *corners = ARENA_NEW(arena, local_index, count);
    const arena_mark mark = arena_save(arena);
    const local_index *points = mesh_points(mesh, arena);
    if (arena_failed(arena))
        return false;
    for (size_t corner = 0; corner < count; corner++)
        corners[corner] = points[mesh->corners[corner]];
    arena_restore(arena, mark);
    rings->corners = corners;
    return SIMD_PICK(edge_rings_link)(rings, mesh->vertex_count, mesh->face_count, arena);
}

static bool corners_differ(const mesh *mesh, size_t a, size_t b, const attribute *attribute)
{
    const attribute_word *first = mesh_row(mesh, mesh->corners[a]),
                         *second = mesh_row(mesh, mesh->corners[b]);
    for (uint32_t word = attribute->offset; first != second && word < attribute->offset + attribute->width;
         word++)
        if (first[word].label != second[word].label)
            return true;
    return false;
}

bool is_seam(const mesh *mesh, const edge_rings *rings, uint32_t side, const attribute *attribute)
{
    const size_t other = rings->next[side];
    const bool is_aligned = rings->corners[side] == rings->corners[other];
    return attribute &&
           (corners_differ(mesh, side, is_aligned ? other : side_end(other), attribute) ||
            corners_differ(mesh, side_end(side), is_aligned ? side_end(other) : other, attribute));
}

void find_borders(const mesh *mesh, const local_index *points, const uint32_t *part_of_face,
                  uint32_t *restrict owners, uint8_t *restrict on_border)
{
    const local_index *corner = mesh->corners;
    for (uint32_t face = 0, count = mesh->face_count; face < count; face++) {
        const uint32_t part = part_of_face[face];
        for (const local_index *end = corner + 3; corner < end; corner++) {
            const local_index point = points[*corner];
            const uint32_t known = owners[point],
                           owner = known + ((part + 1) & -(uint32_t)(known == NO_INDEX));
            owners[point] = owner;
            on_border[point] |= owner != part;
        }
    }
}
