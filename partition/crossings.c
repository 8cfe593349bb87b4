/* Two faces that meet do so in some territory, whose cluster has both, as its own or as ghosts. A face may be
 * found in several, so what is found goes back to the face's own cluster. */
#include "partition/crossings.h"
#include "partition/scatter.h"
#include "store/send_buffer.h"

typedef struct crossing_finder {
    fence fence;
    send_buffer found;
} crossing_finder;

static void send_back(send_buffer *buffer, const partition *plan, const crossing_face *face)
{
    const uint64_t cluster = face->key / cluster_order(1);
    if (!task_failed(buffer->task))
        *(crossing_face *)send_buffer_add(buffer, partition_rank(plan, cluster), cluster) = *face;
}

static void note_contact(void *context, local_index a, local_index b, contact kind)
{
    uint8_t *kinds = context;
    kinds[a] = kinds[a] > kind ? kinds[a] : (uint8_t)kind;
    kinds[b] = kinds[b] > kind ? kinds[b] : (uint8_t)kind;
}

static void search_cluster(work_unit *unit, crossing_finder *finder)
{
    const uint32_t own = unit->mesh.face_count;
    ghost_list ghosts;
    mesh joined;
    if (!fence_ghosts(&finder->fence, unit, &ghosts) ||
        !join_ghosts(&joined, &unit->mesh, &ghosts.mesh, unit->scratch))
        return;
    uint8_t *kinds = ARENA_ZEROED(unit->scratch, uint8_t, joined.face_count);
    unit->totals.sums[0] =
        !find_contacts(&joined, NULL, note_contact, kinds, unit->scratch) || !ghosts.is_complete;
    for (local_index face = 0; kinds && face < joined.face_count; face++) {
        if (!kinds[face])
            continue;
        const exact_face corners = exact_face_of(&joined, face);
        const crossing_face crossing = crossing_face_of(
            &corners, kinds[face], face < own ? unit->order + face : ghosts.keys[face - own]);
        send_back(&finder->found, &finder->fence.plan, &crossing);
    }
}

/* Keeps each face once, with its strongest contact, in `merged` unless that is NULL. Gives their number. */
static uint64_t merge_bin(task *task, store *found, uint32_t bin, store *merged)
{
    size_t count = 0, kept = 0;
    const crossing_face *faces =
        store_read_items(found, bin, sizeof *faces, STORE_CONSUME, &task->scratch, &count);
    keyed *order = ARENA_NEW(&task->scratch, keyed, 2 * count);
    if (!order)
        return 0;
    for (size_t i = 0; i < count; i++)
        order[i] = (keyed){(uint32_t)faces[i].key * (CONTACT_PASSES + 1ull) + faces[i].kind, i};
    sort_keyed(order, order + count, count);
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || faces[order[i].value].key != faces[order[i + 1].value].key)
            order[kept++] = order[i];
    crossing_face *room = merged ? store_put(merged, task->comm.rank, bin, 0, kept * sizeof *room) : NULL;
    for (size_t i = 0; room && i < kept; i++)
        room[i] = faces[order[i].value];
    return kept;
}

/* Exchanges the buffer, and destroys its store. */
static uint64_t merge_faces(send_buffer *buffer, store *merged)
{
    task *task = buffer->task;
    uint64_t count = 0;
    send_buffer_exchange(buffer);
    for (work_loop at = loop_over(task, (share){0, store_bin_count(buffer->store)}, 1, NO_PROGRESS);
         loop_next(&at);)
        count += merge_bin(task, buffer->store, (uint32_t)store_bin(buffer->store, at.index), merged);
    store_destroy(buffer->store);
    comm_sum(&task->comm, &count, 1);
    return count;
}

whittle_status find_crossings(crossings *found, const partition *plan, distributed_mesh *clusters,
                              chunk_access access)
{
    task *task = clusters->task;
    const arena_mark mark = arena_save(&task->scratch);
    *found = (crossings){store_create(task), .triangles = clusters->triangles};
    crossing_finder finder = {0};
    fence_build(&finder.fence, plan, clusters, NULL);
    send_buffer_open(&finder.found, task, store_create(task), sizeof(crossing_face));
    uint64_t incomplete = 0;
    /* No map, since a cluster without faces may still have ghosts that meet. */
    for (work_loop at = loop_over(task, (share){0, plan->cluster_count}, 1, WHOLE_STAGE); loop_next(&at);) {
        work_unit unit = {task, &task->scratch, .order = cluster_order(at.index),
                          .cluster = (uint32_t)at.index};
        if (partition_rank(plan, at.index) == task->comm.rank &&
            chunk_read(clusters, unit.order, access, &unit.mesh))
            search_cluster(&unit, &finder);
        incomplete += unit.totals.sums[0];
    }
    fence_close(&finder.fence);
    found->count = merge_faces(&finder.found, found->faces);
    found->is_complete = !comm_max_of(&task->comm, incomplete);
    store_seal(found->faces);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}

/* The sites may be too many to hold at once. */
static void send_back_at_sites(send_buffer *buffer, const partition *plan, store *faces, store *sites,
                               uint32_t bin)
{
    arena *scratch = &buffer->task->scratch;
    size_t count = 0;
    crossing_face *left = store_read_items(faces, bin, sizeof *left, STORE_CONSUME, scratch, &count);
    for (const arena_mark mark = arena_save(scratch); count; arena_restore(scratch, mark)) {
        const record_list some = store_take_some(sites, bin, scratch);
        if (!some.count)
            return;
        for (const record *at = some.items; at < some.items + some.count; at++) {
            const arena_mark inner = arena_save(scratch);
            site_index index;
            if (!site_index_build(&index, at->bytes, at->size / sizeof *left, scratch))
                return;
            for (size_t i = count; i--;)
                if (is_at_site(&index, &left[i])) {
                    send_back(buffer, plan, &left[i]);
                    left[i] = left[--count];
                }
            arena_restore(scratch, inner);
        }
    }
}

static uint64_t count_at_sites(partition *plan, task *task, const crossings *found, const crossings *sites)
{
    store *faces = send_to_territories(plan, task, found->faces, 1, true),
          *near = send_to_territories(plan, task, sites->faces, 1, false);
    send_buffer buffer;
    send_buffer_open(&buffer, task, store_create(task), sizeof(crossing_face));
    for (work_loop at = loop_over(task, (share){0, store_bin_count(faces)}, 1, NO_PROGRESS); loop_next(&at);)
        send_back_at_sites(&buffer, plan, faces, near, (uint32_t)store_bin(faces, at.index));
    store_destroy(faces);
    store_destroy(near);
    return merge_faces(&buffer, NULL);
}

whittle_status find_crossings_in(crossings *found, distributed_mesh *mesh, const crossings *sites)
{
    task *task = mesh->task;
    const arena_mark mark = arena_save(&task->scratch);
    *found = (crossings){.is_complete = true};
    partition plan;
    distributed_mesh clusters = {0};
    if (mesh->triangles && partition_plan(&plan, mesh, CLUSTER_TRIANGLES, 0) == WHITTLE_OK &&
        partition_scatter(&plan, mesh, CHUNK_KEEP, NULL, &clusters) == WHITTLE_OK)
        find_crossings(found, &plan, &clusters, CHUNK_CONSUME);
    distributed_close(&clusters);
    if (sites && sites->count && found->count && !task_failed(task))
        found->count -= count_at_sites(&plan, task, found, sites);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}
