/* Keeping a level in the store, and assigning its meshlets to the next round's clusters.
 *
 * Locks follow the rule of partition/scatter.c: a point is locked when one of its faces leaves its owner,
 * and the owner gets a notice. Only points that other chunks hold need a owner that all ranks agree on; the
 * rest are at owner with their first face, and so are locked only where they must be. */
#include "hierarchy/cluster.h"
#include "mesh/sort.h"
#include "store/clusters.h"
#include <string.h>

void level_open(level *level, task *task, const layout *layout)
{
    distributed_open(&level->surface, task, layout);
    level->meshlets = store_create(task);
}

void level_close(level *level)
{
    distributed_close(&level->surface);
    store_destroy(level->meshlets);
    level->meshlets = NULL;
}

/* All the cluster's meshlets when `members` is NULL. Gives them as stored, with no bytes after a failure. */
static record put_meshlets(store *store, int rank, uint64_t bin, uint64_t order, const cluster *cluster,
                           const uint32_t *members, uint32_t count)
{
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++)
        size += meshlet_size(cluster->meshlets[members ? members[i] : i]);
    char *room = store_put(store, rank, bin, order, size);
    const record stored = {order, size, room};
    for (uint32_t i = 0; room && i < count; i++) {
        const meshlet *meshlet = cluster->meshlets[members ? members[i] : i];
        room = mempcpy(room, meshlet, meshlet_size(meshlet));
    }
    return stored;
}

static bool take_meshlets(store *store, uint64_t bin, arena *arena, cluster *cluster)
{
    const record_list parts = store_read(store, bin, STORE_CONSUME, arena);
    size_t bytes = 0;
    for (size_t i = 0; i < parts.count; i++)
        bytes += parts.items[i].size;
    cluster->meshlets = ARENA_NEW(arena, meshlet *, bytes / sizeof(meshlet));
    cluster->meshlet_count = 0;
    if (arena_failed(arena))
        return false;
    for (size_t i = 0; i < parts.count; i++) {
        char *at = parts.items[i].bytes;
        for (const char *end = at + parts.items[i].size; at < end; at += meshlet_size((meshlet *)at))
            cluster->meshlets[cluster->meshlet_count++] = (meshlet *)at;
    }
    return cluster_index(cluster, arena);
}

bool level_add(level *level, uint32_t number, const cluster *cluster)
{
    const uint64_t order = (uint64_t)number << 32;
    task *task = level->surface.task;
    const record meshlets =
        put_meshlets(level->meshlets, task->rank, order, 0, cluster, NULL, cluster->meshlet_count);
    checkpoint_put_copy(task, SAVED_MESHLETS, meshlets.bytes, meshlets.size);
    checkpoint_put_mesh(task, SAVED_SURFACE, &cluster->mesh);
    return meshlets.bytes && chunk_add(&level->surface, order, &cluster->mesh);
}

whittle_status level_seal(level *level)
{
    distributed_seal(&level->surface);
    return store_exchange(level->surface.task, level->meshlets);
}

bool level_read(const clusters *clusters, uint64_t bin, const layout *layout, arena *arena, cluster *cluster)
{
    *cluster = (struct cluster){0};
    return cluster_read(clusters->meshes, bin, layout, STORE_CONSUME, arena, &cluster->mesh) &&
           (!clusters->meshlets || take_meshlets(clusters->meshlets, bin, arena, cluster));
}

static uint32_t *find_destinations(const cluster *chunk, const partition *plan, arena *arena)
{
    uint32_t *destinations = ARENA_NEW(arena, uint32_t, chunk->meshlet_count);
    vertex *centers = ARENA_NEW(arena, vertex, chunk->meshlet_count);
    if (arena_failed(arena))
        return NULL;
    for (uint32_t i = 0; i < chunk->meshlet_count; i++) {
        centers[i].tag = chunk->mesh.vertices[chunk->mesh.corners[3 * (size_t)chunk->face_start[i]]].tag;
        for (int axis = 0; axis < 3; axis++)
            centers[i].position[axis] = meshlet_middle(&chunk->meshlets[i]->record, axis);
    }
    partition_locate(plan, centers, chunk->meshlet_count, destinations);
    return destinations;
}

/* Moves the locks to the new clusters' borders. Gives (owner, vertex) for each notice to send, by owner. */
static keyed *move_locks(cluster *chunk, const partition *plan, const uint32_t *destinations, arena *arena,
                         uint32_t *notice_count)
{
    const uint32_t count = chunk->mesh.vertex_count;
    vertex *vertices = chunk->mesh.vertices;
    uint32_t *owners = ARENA_NEW(arena, uint32_t, count);
    uint8_t *remote = ARENA_ZEROED(arena, uint8_t, count);
    if (arena_failed(arena))
        return NULL;
    uint32_t foreign = 0;
    for (local_index v = 0; v < count; v++) {
        owners[v] = NO_INDEX;
        if (vertices[v].tag & VERTEX_LOCKED && chunk->points[v] == v) {
            partition_locate(plan, &vertices[v], 1, &owners[v]);
            foreign++;
        }
    }
    cluster_find_borders(chunk, destinations, owners, remote);
    keyed *notices = ARENA_NEW(arena, keyed, 2 * (size_t)foreign);
    if (!notices)
        return NULL;
    *notice_count = 0;
    for (local_index v = 0; v < count; v++) {
        if (remote[v] && vertices[v].tag & VERTEX_LOCKED)
            notices[(*notice_count)++] = (keyed){owners[v], v};
        vertices[v].tag &= ~VERTEX_LOCKED;
        vertices[v].tag |= remote[chunk->points[v]] ? VERTEX_LOCKED | VERTEX_SHARED : 0;
    }
    sort_keyed(notices, notices + foreign, *notice_count);
    return notices;
}

static void put_submesh(const clusters *clusters, const partition *plan, uint32_t bin, uint64_t order,
                        const submesh *submesh)
{
    void *room = store_put(clusters->meshes, plan->ranks[bin], bin, order, packed_size(submesh));
    if (room)
        mesh_pack(submesh, room);
}

static void send_notices(const clusters *clusters, const partition *plan, const mesh *chunk, uint64_t order,
                         const keyed *notices, uint32_t count, arena *scratch)
{
    local_index *picked = ARENA_NEW(scratch, local_index, count);
    for (uint32_t i = 0, run = 0; picked && i < count; i++) {
        picked[run++] = (local_index)notices[i].value;
        if (i + 1 < count && notices[i + 1].key == notices[i].key)
            continue;
        put_submesh(clusters, plan, (uint32_t)notices[i].key, order,
                    &(submesh){chunk, picked, picked, run, run, 0});
        run = 0;
    }
}

static void scatter_chunk(cluster *chunk, uint64_t order, const partition *plan, const clusters *clusters,
                          arena *scratch)
{
    uint32_t notice_count = 0, subset_count = 0;
    const uint32_t *destinations = find_destinations(chunk, plan, scratch);
    const keyed *notices =
        destinations ? move_locks(chunk, plan, destinations, scratch, &notice_count) : NULL;
    if (!notices)
        return;
    send_notices(clusters, plan, &chunk->mesh, order + 1, notices, notice_count, scratch);
    const subset *subsets = cluster_subsets(chunk, destinations, scratch, &subset_count);
    for (uint32_t i = 0; i < subset_count; i++) {
        const arena_mark mark = arena_save(scratch);
        const subset leaving = subsets[i];
        submesh submesh;
        if (!cluster_submesh(chunk, leaving, scratch, &submesh))
            return;
        put_submesh(clusters, plan, leaving.part, order, &submesh);
        put_meshlets(clusters->meshlets, plan->ranks[leaving.part], leaving.part, order, chunk,
                     leaving.members, leaving.count);
        arena_restore(scratch, mark);
    }
}

whittle_status level_scatter(level *level, const partition *plan, clusters *clusters)
{
    task *task = level->surface.task;
    arena *scratch = &task->scratch;
    *clusters = (struct clusters){store_create(task), store_create(task)};
    for (size_t i = 0; i < chunk_count(&level->surface) && !task_failed(task); i++) {
        const arena_mark mark = arena_save(scratch);
        const uint64_t order = chunk_order(&level->surface, i);
        cluster chunk = {0};
        if (chunk_read(&level->surface, i, STORE_CONSUME, scratch, &chunk.mesh) &&
            take_meshlets(level->meshlets, order, scratch, &chunk))
            scatter_chunk(&chunk, order, plan, clusters, scratch);
        arena_restore(scratch, mark);
    }
    store_exchange(task, clusters->meshes);
    return store_exchange(task, clusters->meshlets);
}
