#include "hierarchy/meshlet.h"
#include <string.h>

static void gather(meshlet_mesh *restrict faces, const mesh *mesh, uint32_t first, uint32_t *restrict numbers,
                   uint32_t base)
{
    const local_index *corners = mesh->corners + 3 * (size_t)first;
    uint32_t count = 0;
    for (uint32_t corner = 0; corner < 3 * faces->face_count; corner++)
        faces->corners[corner] = number_by_first_use(corners[corner], numbers, base, faces->vertices, &count);
    faces->vertex_count = count;
    for (uint32_t v = 0; v < count; v++)
        for (int axis = 0; axis < 3; axis++)
            faces->coordinates[axis][v] =
                (uint32_t)(int32_t)mesh->vertices[faces->vertices[v]].position[axis];
}

meshlet **meshlets_make(mesh *mesh, meshlet_limits limits, arena *arena, uint32_t *count,
                        local_index *originals)
{
    const uint32_t *starts = split_faces(mesh, limits, arena, count, originals);
    return starts ? meshlets_of_runs(mesh, starts, *count, limits, arena) : NULL;
}

meshlet **meshlets_of_runs(const mesh *mesh, const uint32_t *starts, uint32_t count, meshlet_limits limits,
                           arena *arena)
{
    meshlet **meshlets = ARENA_NEW(arena, meshlet *, count);
    uint32_t *numbers = ARENA_ZEROED(arena, uint32_t, mesh->vertex_count);
    uint16_t *edges = ARENA_ZEROED(arena, uint16_t, (size_t)limits.vertices * limits.vertices);
    meshlet *encoded =
        arena_take_zeroed(arena, 1, sizeof *encoded + meshlet_size_limit(mesh->layout) + limits.triangles);
    __auto_type bound = SIMD_PICK(meshlet_bound);
    meshlet_mesh faces;
    for (uint32_t i = 0, base = 1; i < count && !arena_failed(arena); i++, base += faces.vertex_count) {
        faces.face_count = starts[i + 1] - starts[i];
        gather(&faces, mesh, starts[i], numbers, base);
        encoded->record = (meshlet_record){.last_vertex = (uint8_t)(faces.vertex_count - 1),
                                           .last_triangle = (uint8_t)(faces.face_count - 1)};
        bound(&faces, &encoded->record);
        encoded->record.geometry =
            limits.is_draft
                ? 0
                : (uint32_t)meshlet_encode(&faces, mesh, encoded->record.lower, edges, encoded->geometry);
        memset(encoded->geometry + encoded->record.geometry, UINT8_MAX, faces.face_count);
        meshlets[i] = arena_copy(arena, encoded, 1, meshlet_size(encoded));
    }
    return arena_failed(arena) ? NULL : meshlets;
}

void meshlet_face_errors(const meshlet *meshlet, float *errors)
{
    const uint8_t *shares = meshlet->geometry + meshlet->record.geometry;
    const float unit = meshlet_error(meshlet) / 256;
    for (uint32_t face = 0; face < meshlet_faces(meshlet); face++)
        errors[face] = unit * (float)(shares[face] + 1);
}

void meshlet_set_face_errors(meshlet *meshlet, const float *errors)
{
    uint8_t *shares = meshlet->geometry + meshlet->record.geometry;
    const float units = 256.001f / meshlet_error(meshlet); /* the excess covers the rounding */
    for (uint32_t face = 0; face < meshlet_faces(meshlet); face++)
        shares[face] = errors[face] * units < UINT8_MAX ? (uint8_t)(errors[face] * units) : UINT8_MAX;
}
