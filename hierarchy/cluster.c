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
    cluster->face_start[0] = cluster->most_vertices = 0;
    for (uint32_t i = 0; i < cluster->meshlet_count; i++) {
        cluster->face_start[i + 1] = cluster->face_start[i] + meshlet_faces(cluster->meshlets[i]);
        cluster->most_vertices += meshlet_vertices(cluster->meshlets[i]);
    }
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
        most_vertices += meshlet_vertices(cluster->meshlets[subset.members[i]]);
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

uint32_t *cluster_face_parts(const cluster *cluster, const uint32_t *part_of, arena *arena)
{
    uint32_t *parts = ARENA_NEW(arena, uint32_t, cluster->mesh.face_count);
    for (uint32_t i = 0; !arena_failed(arena) && i < cluster->meshlet_count; i++)
        for (uint32_t face = cluster->face_start[i], end = cluster->face_start[i + 1]; face < end; face++)
            parts[face] = part_of[i];
    return parts;
}

bool cluster_of_unit(cluster *cluster, const work_unit *unit)
{
    size_t bytes = 0;
    for (size_t i = 0; i < unit->payloads.count; i++)
        bytes += unit->payloads.items[i].size;
    *cluster = (struct cluster){unit->mesh,
                                .meshlets = ARENA_NEW(unit->scratch, meshlet *, bytes / sizeof(meshlet))};
    /* The atlases fill the same array from its end. */
    cluster->atlases = cluster->meshlets ? cluster->meshlets + bytes / sizeof(meshlet) : NULL;
    for (size_t i = 0; cluster->meshlets && i < unit->payloads.count; i++) {
        char *at = unit->payloads.items[i].bytes;
        for (const char *end = at + unit->payloads.items[i].size; at < end;
             at += meshlet_size((meshlet *)at)) {
            if (((meshlet *)at)->record.source == CARRIED_ATLAS) {
                *--cluster->atlases = (meshlet *)at;
                cluster->atlas_count++;
            } else {
                cluster->meshlets[cluster->meshlet_count++] = (meshlet *)at;
            }
        }
    }
    return cluster_index(cluster, unit->scratch);
}

record cluster_payload(const cluster *cluster, const uint32_t *members, uint32_t count, arena *arena)
{
    const meshlet **items = ARENA_NEW(arena, const meshlet *, (size_t)count + cluster->atlas_count);
    if (!items)
        return (record){0};
    for (uint32_t i = 0; i < count; i++)
        items[i] = cluster->meshlets[members ? members[i] : i];
    size_t item_count = count, size = 0;
    for (meshlet *const *atlas = cluster->atlases; atlas && atlas < cluster->atlases + cluster->atlas_count;
         atlas++) {
        uint32_t user = 0;
        while (user < count && items[user]->atlas != (*atlas)->atlas)
            user++;
        if (user < count)
            items[item_count++] = *atlas;
    }
    for (size_t i = 0; i < item_count; i++)
        size += meshlet_size(items[i]);
    char *bytes = arena_take(arena, size, 1), *end = bytes;
    for (size_t i = 0; bytes && i < item_count; i++)
        end = mempcpy(end, items[i], meshlet_size(items[i]));
    return (record){0, bytes ? size : 0, bytes};
}

const uint32_t *assign_meshlets(const work_unit *unit, const partition *plan, distributed_mesh *clusters)
{
    cluster chunk;
    cluster_of_unit(&chunk, unit);
    uint32_t *destinations = ARENA_NEW(unit->scratch, uint32_t, chunk.meshlet_count), count = 0;
    vertex *centers = ARENA_NEW(unit->scratch, vertex, chunk.meshlet_count);
    if (task_failed(unit->task))
        return NULL;
    for (uint32_t i = 0; i < chunk.meshlet_count; i++) {
        centers[i].tag = chunk.mesh.vertices[chunk.mesh.corners[3 * (size_t)chunk.face_start[i]]].tag;
        for (int axis = 0; axis < 3; axis++)
            centers[i].position[axis] = meshlet_middle(&chunk.meshlets[i]->record, axis);
    }
    partition_locate(plan, centers, chunk.meshlet_count, destinations);
    const subset *subsets = cluster_subsets(&chunk, destinations, unit->scratch, &count);
    for (const subset *to = subsets; count--; to++) {
        const record payload = cluster_payload(&chunk, to->members, to->count, unit->scratch);
        store_put_copy(clusters->payloads, partition_rank(plan, to->part), cluster_order(to->part),
                       unit->order, payload.bytes, payload.size);
    }
    return cluster_face_parts(&chunk, destinations, unit->scratch);
}
