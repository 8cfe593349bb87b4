#include "hierarchy/cluster.h"
#include <string.h>

static void gather(patch *restrict patch, const mesh *mesh, uint32_t first, uint32_t *restrict numbers,
                   uint32_t base)
{
    const local_index *corners = mesh->corners + 3 * (size_t)first;
    uint32_t count = 0;
    for (uint32_t corner = 0; corner < 3 * patch->face_count; corner++)
        patch->corners[corner] = number_by_first_use(corners[corner], numbers, base, patch->vertices, &count);
    patch->vertex_count = count;
    for (uint32_t v = 0; v < count; v++)
        for (int axis = 0; axis < 3; axis++)
            patch->coordinates[axis][v] =
                (uint32_t)(int32_t)mesh->vertices[patch->vertices[v]].position[axis];
}

cluster **clusters_make(mesh *mesh, cluster_limits limits, arena *arena, uint32_t *count)
{
    const uint32_t *starts = split_faces(mesh, limits, arena, count);
    if (!starts)
        return NULL;
    cluster **clusters = ARENA_NEW(arena, cluster *, *count);
    uint32_t *numbers = ARENA_ZEROED(arena, uint32_t, mesh->vertex_count);
    uint16_t *edges = ARENA_ZEROED(arena, uint16_t, (size_t)limits.vertices * limits.vertices);
    cluster *draft =
        arena_take_zeroed(arena, 1, sizeof *draft + patch_size_limit(mesh->layout) + limits.triangles);
    __typeof__(patch_bound_portable) *bound = LANES_PICK(patch_bound);
    patch patch;
    for (uint32_t i = 0, base = 1; i < *count && !arena_failed(arena); i++, base += patch.vertex_count) {
        patch.face_count = starts[i + 1] - starts[i];
        gather(&patch, mesh, starts[i], numbers, base);
        draft->record = (cluster_record){.last_vertex = (uint8_t)(patch.vertex_count - 1),
                                         .last_triangle = (uint8_t)(patch.face_count - 1)};
        bound(&patch, &draft->record);
        draft->record.geometry =
            (uint32_t)patch_encode(&patch, mesh, draft->record.lower, edges, draft->geometry);
        memset(draft->geometry + draft->record.geometry, UINT8_MAX, patch.face_count);
        clusters[i] = arena_take(arena, 1, cluster_size(draft));
        if (clusters[i])
            memcpy(clusters[i], draft, cluster_size(draft));
    }
    return arena_failed(arena) ? NULL : clusters;
}

void cluster_face_errors(const cluster *cluster, float *errors)
{
    const uint8_t *shares = cluster->geometry + cluster->record.geometry;
    const float unit = cluster_error(cluster) / 256;
    for (uint32_t face = 0; face < cluster_faces(cluster); face++)
        errors[face] = unit * (float)(shares[face] + 1);
}

void cluster_set_face_errors(cluster *cluster, const float *errors)
{
    uint8_t *shares = cluster->geometry + cluster->record.geometry;
    const float units = 256.001f / cluster_error(cluster); /* the excess covers the rounding */
    for (uint32_t face = 0; face < cluster_faces(cluster); face++)
        shares[face] = errors[face] * units < UINT8_MAX ? (uint8_t)(errors[face] * units) : UINT8_MAX;
}
