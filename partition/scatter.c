/* Each chunk is cut into submeshes, one for each cluster that it touches.
 *
 * A point is locked when one of its faces goes to a cluster other than the point's owner. That needs no
 * topology and no second exchange: a remote cluster gets it locked, and its owner gets a notice. */
#include "partition/scatter.h"
#include "mesh/adjacency.h"
#include "mesh/hash.h"
#include "mesh/packed.h"
#include "partition/assign.h"
#include "partition/graph.h"
#include <string.h>

/* A cluster that the chunk touches. */
typedef struct destination {
    uint32_t cluster;
    uint32_t face_end, notice_end; /* counts at first; after grouping, where its runs end */
} destination;

typedef struct scatterer {
    const partition *plan;
    face_assigner *assign;
    distributed_mesh clusters;
    keyed *slots; /* a hash table of clusters, with one more than their places in `destinations` */
    size_t slot_mask;
    bool is_unjoined;
    destination *destinations;
    uint32_t destination_count;

    mesh chunk;
    uint32_t *owner, *face_slots; /* places in `destinations` */
    uint8_t *remote;              /* for each vertex: it has a face in another cluster than its owner */
    local_index *faces, *notices;
    local_index *picked, *corners, *numbers;
} scatterer;

static inline keyed *find_slot(const scatterer *scatterer, uint32_t cluster)
{
    size_t at = cluster & scatterer->slot_mask;
    while (scatterer->slots[at].value && scatterer->slots[at].key != cluster)
        at = (at + 1) & scatterer->slot_mask;
    return &scatterer->slots[at];
}

static inline uint32_t slot_of(scatterer *scatterer, uint32_t cluster)
{
    keyed *slot = find_slot(scatterer, cluster);
    if (!slot->value) {
        scatterer->destinations[scatterer->destination_count] = (destination){.cluster = cluster};
        *slot = (keyed){cluster, ++scatterer->destination_count};
    }
    return (uint32_t)slot->value - 1;
}

static void assign_by_corners(scatterer *scatterer)
{
    uint32_t *owner = scatterer->owner;
    partition_locate(scatterer->plan, scatterer->chunk.vertices, scatterer->chunk.vertex_count, owner);
    for (local_index v = 0; v < scatterer->chunk.vertex_count; v++)
        owner[v] = slot_of(scatterer, owner[v]);
    const local_index *corners = scatterer->chunk.corners;
    for (uint32_t face = 0, count = scatterer->chunk.face_count; face < count; face++, corners += 3) {
        const uint32_t a = owner[corners[0]], b = owner[corners[1]], c = owner[corners[2]];
        const uint32_t slot = majority(a, b, c);
        if ((a ^ b) | (b ^ c))
            for (int corner = 0; corner < 3; corner++)
                scatterer->remote[corners[corner]] |= owner[corners[corner]] != slot;
        scatterer->face_slots[face] = slot;
        scatterer->destinations[slot].face_end++;
    }
}

/* Only points that other chunks have need an owner that all ranks can tell. The rest belong to the cluster of
 * their first face, and so are locked only where they must be. */
static void assign_as_given(scatterer *scatterer, const uint32_t *clusters, const local_index *points)
{
    const mesh *chunk = &scatterer->chunk;
    uint32_t *owner = scatterer->owner;
    for (local_index v = 0; v < chunk->vertex_count; v++) {
        owner[v] = NO_INDEX;
        if (chunk->vertices[v].tag & VERTEX_LOCKED && points[v] == v) {
            partition_locate(scatterer->plan, &chunk->vertices[v], 1, &owner[v]);
            owner[v] = slot_of(scatterer, owner[v]);
        }
    }
    for (uint32_t face = 0; face < chunk->face_count; face++) {
        scatterer->face_slots[face] = slot_of(scatterer, clusters[face]);
        scatterer->destinations[scatterer->face_slots[face]].face_end++;
    }
    find_borders(chunk, points, scatterer->face_slots, owner, scatterer->remote);
    for (local_index v = 0; v < chunk->vertex_count; v++) {
        owner[v] = owner[points[v]];
        scatterer->remote[v] = scatterer->remote[points[v]];
    }
}

/* Lists in `picked` the locked vertices whose other copies, in other chunks, may not know it. */
static uint32_t lock_vertices(scatterer *scatterer)
{
    uint32_t count = 0;
    for (local_index v = 0; v < scatterer->chunk.vertex_count; v++) {
        uint64_t *tag = &scatterer->chunk.vertices[v].tag;
        *tag &= scatterer->is_unjoined ? 0 : ~VERTEX_LOCKED;
        if (!scatterer->remote[v] || scatterer->is_unjoined)
            continue;
        if (*tag & VERTEX_SHARED) {
            scatterer->picked[count++] = v;
            scatterer->destinations[scatterer->owner[v]].notice_end++;
        }
        *tag |= VERTEX_LOCKED | VERTEX_SHARED;
    }
    return count;
}

static void group_by_destination(scatterer *scatterer, uint32_t notice_count)
{
    destination *destinations = scatterer->destinations;
    for (uint32_t slot = 0, faces = 0, notices = 0; slot < scatterer->destination_count; slot++) {
        const destination counts = destinations[slot];
        destinations[slot] = (destination){counts.cluster, faces, notices};
        faces += counts.face_end;
        notices += counts.notice_end;
    }
    for (uint32_t face = 0, count = scatterer->chunk.face_count; face < count; face++)
        scatterer->faces[destinations[scatterer->face_slots[face]].face_end++] = face;
    for (uint32_t i = 0; i < notice_count; i++)
        scatterer->notices[destinations[scatterer->owner[scatterer->picked[i]]].notice_end++] =
            scatterer->picked[i];
}

/* Numbers the faces' vertices by first use. Numbers rise from submesh to submesh, so any below `base`
 * is an earlier submesh's and the array is never cleared. */
static uint32_t renumber(scatterer *scatterer, uint32_t first_face, uint32_t end_face, uint32_t base)
{
    local_index *restrict numbers = scatterer->numbers, *restrict picked = scatterer->picked;
    local_index *restrict corners = scatterer->corners;
    uint32_t count = 0;
    for (uint32_t at = first_face; at < end_face; at++) {
        const local_index *from = scatterer->chunk.corners + 3 * (size_t)scatterer->faces[at];
        for (int corner = 0; corner < 3; corner++)
            *corners++ = number_by_first_use(from[corner], numbers, base, picked, &count);
    }
    return count;
}

/* Between processes it is compressed. Threads would spend more on that than on the copy. */
static void send_submesh(const scatterer *scatterer, const submesh *submesh, uint32_t cluster,
                         work_unit *unit)
{
    const comm *comm = &unit->task->comm;
    store *meshes = scatterer->clusters.meshes;
    const int rank = partition_rank(scatterer->plan, cluster);
    if (rank != comm->rank && !comm->threads) {
        const arena_mark mark = arena_save(unit->scratch);
        const record compressed = mesh_compress(submesh, unit->scratch);
        store_put_copy(meshes, rank, cluster_order(cluster), unit->order, compressed.bytes, compressed.size);
        arena_restore(unit->scratch, mark);
        return;
    }
    void *room = store_put(meshes, rank, cluster_order(cluster), unit->order, packed_size(submesh));
    if (room)
        mesh_pack(submesh, room);
}

static void send_submeshes(scatterer *scatterer, work_unit *unit)
{
    destination previous = {0};
    for (uint32_t slot = 0, base = 1; slot < scatterer->destination_count; slot++) {
        const destination to = scatterer->destinations[slot];
        const uint32_t used = renumber(scatterer, previous.face_end, to.face_end, base);
        const uint32_t notices = to.notice_end - previous.notice_end;
        memcpy(scatterer->picked + used, scatterer->notices + previous.notice_end,
               notices * sizeof(local_index));
        const submesh submesh = {&scatterer->chunk, scatterer->picked, scatterer->corners,
                                 used + notices,    notices,           to.face_end - previous.face_end};
        base += used;
        previous = to;
        if (submesh.vertex_count)
            send_submesh(scatterer, &submesh, to.cluster, unit);
    }
}

static void cut_chunk(work_unit *unit, void *context)
{
    scatterer *scatterer = context;
    arena *scratch = unit->scratch;
    scatterer->chunk = unit->mesh;
    scatterer->chunk.layout = &scatterer->clusters.layout;
    const uint32_t *given =
        scatterer->assign ? scatterer->assign(unit, scatterer->plan, &scatterer->clusters) : NULL;
    const local_index *points = given ? mesh_points(&unit->mesh, scratch) : NULL;
    const size_t vertices = scatterer->chunk.vertex_count, faces = scatterer->chunk.face_count;
    scatterer->owner = ARENA_NEW(scratch, uint32_t, vertices);
    scatterer->remote = ARENA_ZEROED(scratch, uint8_t, vertices);
    scatterer->numbers = ARENA_ZEROED(scratch, local_index, vertices);
    scatterer->notices = ARENA_NEW(scratch, local_index, vertices);
    scatterer->picked = ARENA_NEW(scratch, local_index, 2 * vertices + 1);
    scatterer->face_slots = ARENA_NEW(scratch, uint32_t, faces);
    scatterer->faces = ARENA_NEW(scratch, local_index, faces);
    scatterer->corners = ARENA_NEW(scratch, local_index, 3 * faces);
    if (arena_failed(scratch))
        return;
    if (given)
        assign_as_given(scatterer, given, points);
    else
        assign_by_corners(scatterer);
    group_by_destination(scatterer, lock_vertices(scatterer));
    send_submeshes(scatterer, unit);
    while (scatterer->destination_count) /* the latest first, so that the earlier ones are still found */
        find_slot(scatterer, scatterer->destinations[--scatterer->destination_count].cluster)->value = 0;
}

static whittle_status scatter(const partition *plan, distributed_mesh *mesh, chunk_access access,
                              face_assigner *assign, bool is_unjoined, distributed_mesh *clusters)
{
    task *task = mesh->task;
    const arena_mark mark = arena_save(&task->scratch);
    partition near = *plan;
    cells_fetch(&near.cells, task, mesh);
    const double reached =
        plan->cells.top ? 1 + (double)near.cells.fetched_count * CELLS_PER_SUBTREE : INFINITY;
    const size_t most = (size_t)fmin(plan->cluster_count, reached);
    scatterer scatterer = {&near,
                           assign,
                           *mesh,
                           ARENA_ZEROED(&task->scratch, keyed, hash_table_size(most)),
                           hash_table_size(most) - 1,
                           is_unjoined,
                           .destinations = ARENA_NEW(&task->scratch, destination, most)};
    scatterer.clusters.layout = is_unjoined ? *layout_bare(&mesh->layout) : mesh->layout;
    scatterer.clusters.meshes = store_create(task);
    scatterer.clusters.face_layout = (layout){0};
    scatterer.clusters.samples = NULL;
    scatterer.clusters.boxes = NULL;
    scatterer.clusters.box_count = 0;
    scatterer.clusters.payloads = assign ? store_create(task) : NULL;
    scatterer.clusters.cluster_count = plan->cluster_count;
    map_clusters(mesh, &(cluster_map){cut_chunk, &scatterer, access, .shows_progress = true});
    arena_restore(&task->scratch, mark);
    if (access == CHUNK_CONSUME)
        distributed_close(mesh);
    distributed_replace(clusters, &scatterer.clusters);
    if (assign)
        store_exchange(task, clusters->payloads);
    return store_exchange(task, clusters->meshes);
}

whittle_status partition_scatter(const partition *plan, distributed_mesh *mesh, chunk_access access,
                                 face_assigner *assign, distributed_mesh *clusters)
{
    return scatter(plan, mesh, access, assign, false, clusters);
}

whittle_status partition_scatter_unjoined(const partition *plan, distributed_mesh *mesh, chunk_access access,
                                          distributed_mesh *clusters)
{
    return scatter(plan, mesh, access, NULL, true, clusters);
}

whittle_status scatter_into_clusters(distributed_mesh *mesh, uint32_t seed)
{
    task *task = mesh->task;
    const arena_mark mark = arena_save(&task->scratch);
    partition plan;
    partition_cut(&plan, mesh, CLUSTER_TRIANGLES, seed);
    if (assign_clusters(&plan, mesh, NULL, true) == WHITTLE_OK)
        partition_scatter(&plan, mesh, CHUNK_CONSUME, NULL, mesh);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}
