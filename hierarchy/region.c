#include "hierarchy/region.h"
#include "mesh/sort.h"
#include <string.h>

bool region_index(region *region, arena *arena)
{
    region->face_start = ARENA_NEW(arena, uint32_t, (size_t)region->cluster_count + 1);
    region->numbers = ARENA_ZEROED(arena, local_index, region->mesh.vertex_count);
    region->base = 1;
    region->points = mesh_points(&region->mesh, arena);
    if (arena_failed(arena))
        return false;
    region->face_start[0] = 0;
    for (uint32_t i = 0; i < region->cluster_count; i++)
        region->face_start[i + 1] = region->face_start[i] + cluster_faces(region->clusters[i]);
    return true;
}

subset *region_subsets(const region *region, const uint32_t *part_of, arena *arena, uint32_t *count)
{
    const uint32_t clusters = region->cluster_count;
    subset *subsets = ARENA_NEW(arena, subset, clusters);
    uint32_t *members = ARENA_NEW(arena, uint32_t, clusters);
    keyed *order = ARENA_NEW(arena, keyed, 2 * (size_t)clusters);
    *count = 0;
    if (arena_failed(arena))
        return NULL;
    for (uint32_t i = 0; i < clusters; i++)
        order[i] = (keyed){part_of[i], i};
    sort_keyed(order, order + clusters, clusters);
    for (uint32_t i = 0; i < clusters; i++) {
        if (i == 0 || order[i].key != order[i - 1].key)
            subsets[(*count)++] = (subset){.part = (uint32_t)order[i].key, .members = members + i};
        members[i] = (uint32_t)order[i].value;
        subsets[*count - 1].count++;
    }
    return subsets;
}

bool region_excerpt(region *region, subset subset, arena *arena, excerpt *excerpt)
{
    size_t faces = 0, most_vertices = 0;
    for (uint32_t i = 0; i < subset.count; i++) {
        faces += cluster_faces(region->clusters[subset.members[i]]);
        most_vertices += region->clusters[subset.members[i]]->record.last_vertex + 1u;
    }
    local_index *restrict picked = ARENA_NEW(arena, local_index, most_vertices + 1);
    local_index *restrict corners = ARENA_NEW(arena, local_index, 3 * faces);
    if (arena_failed(arena))
        return false;
    const uint32_t base = region->base;
    uint32_t count = 0;
    local_index *to = corners;
    for (const uint32_t *member = subset.members; member < subset.members + subset.count; member++) {
        const local_index *from = region->mesh.corners + 3 * (size_t)region->face_start[*member];
        for (const local_index *end = from + 3 * (size_t)cluster_faces(region->clusters[*member]); from < end;
             from++)
            *to++ = number_by_first_use(*from, region->numbers, base, picked, &count);
    }
    region->base += count;
    *excerpt = (struct excerpt){&region->mesh, picked, corners, count, 0, (uint32_t)faces};
    return true;
}

void region_find_borders(const region *region, const uint32_t *part_of, uint32_t *restrict homes,
                         uint8_t *restrict abroad)
{
    const local_index *corner = region->mesh.corners, *points = region->points;
    for (uint32_t i = 0; i < region->cluster_count; i++) {
        const uint32_t part = part_of[i];
        for (const local_index *end = corner + 3 * (size_t)cluster_faces(region->clusters[i]); corner < end;
             corner++) {
            const local_index point = points[*corner];
            const uint32_t known = homes[point], home = known + ((part + 1) & -(uint32_t)(known == NO_INDEX));
            homes[point] = home;
            abroad[point] |= home != part;
        }
    }
}
