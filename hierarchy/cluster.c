#include "hierarchy/cluster.h"
#include "mesh/sort.h"
#include <string.h>

bool cluster_index(cluster *cluster, arena *arena)
{
    cluster->face_start = ARENA_NEW(arena, uint32_t, (size_t)cluster->meshlet_count + 1);
    cluster->numbers = ARENA_ZEROED(arena, local_index, cluster->mesh.vertex_count);
    cluster->base = 1;
    cluster->points = mesh_points(&cluster->mesh, arena);
    if (arena_failed(arena))
        return false;
    cluster->face_start[0] = 0;
    for (uint32_t i = 0; i < cluster->meshlet_count; i++)
        cluster->face_start[i + 1] = cluster->face_start[i] + meshlet_faces(cluster->meshlets[i]);
    return true;
}

subset *cluster_subsets(const cluster *cluster, const uint32_t *part_of, arena *arena, uint32_t *count)
{
    const uint32_t meshlets = cluster->meshlet_count;
    subset *subsets = ARENA_NEW(arena, subset, meshlets);
    uint32_t *members = ARENA_NEW(arena, uint32_t, meshlets);
    keyed *order = ARENA_NEW(arena, keyed, 2 * (size_t)meshlets);
    *count = 0;
    if (arena_failed(arena))
        return NULL;
    for (uint32_t i = 0; i < meshlets; i++)
        order[i] = (keyed){part_of[i], i};
    sort_keyed(order, order + meshlets, meshlets);
    for (uint32_t i = 0; i < meshlets; i++) {
        if (i == 0 || order[i].key != order[i - 1].key)
            subsets[(*count)++] = (subset){.part = (uint32_t)order[i].key, .members = members + i};
        members[i] = (uint32_t)order[i].value;
        subsets[*count - 1].count++;
    }
    return subsets;
}

bool cluster_submesh(cluster *cluster, subset subset, arena *arena, submesh *submesh)
{
    size_t faces = 0, most_vertices = 0;
    for (uint32_t i = 0; i < subset.count; i++) {
        faces += meshlet_faces(cluster->meshlets[subset.members[i]]);
        most_vertices += cluster->meshlets[subset.members[i]]->record.last_vertex + 1u;
    }
    local_index *restrict picked = ARENA_NEW(arena, local_index, most_vertices + 1);
    local_index *restrict corners = ARENA_NEW(arena, local_index, 3 * faces);
    if (arena_failed(arena))
        return false;
    const uint32_t base = cluster->base;
    uint32_t count = 0;
    local_index *to = corners;
    for (const uint32_t *member = subset.members; member < subset.members + subset.count; member++) {
        const local_index *from = cluster->mesh.corners + 3 * (size_t)cluster->face_start[*member];
        for (const local_index *end = from + 3 * (size_t)meshlet_faces(cluster->meshlets[*member]);
             from < end; from++)
            *to++ = number_by_first_use(*from, cluster->numbers, base, picked, &count);
    }
    cluster->base += count;
    *submesh = (struct submesh){&cluster->mesh, picked, corners, count, 0, (uint32_t)faces};
    return true;
}

void cluster_find_borders(const cluster *cluster, const uint32_t *part_of, uint32_t *restrict owners,
                          uint8_t *restrict remote)
{
    const local_index *corner = cluster->mesh.corners, *points = cluster->points;
    for (uint32_t i = 0; i < cluster->meshlet_count; i++) {
        const uint32_t part = part_of[i];
        for (const local_index *end = corner + 3 * (size_t)meshlet_faces(cluster->meshlets[i]); corner < end;
             corner++) {
            const local_index point = points[*corner];
            const uint32_t known = owners[point],
                           owner = known + ((part + 1) & -(uint32_t)(known == NO_INDEX));
            owners[point] = owner;
            remote[point] |= owner != part;
        }
    }
}
