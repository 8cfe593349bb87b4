#include "partition/fence.h"
#include "store/send_buffer.h"

/* A cluster of a scan has under a thousand ghosts. One with more than this would not fit its memory. */
enum { MOST_GHOSTS = 2 * CLUSTER_TRIANGLES };
/* A cluster whose faces reach more territories than this, on average, only tells them so. */
enum { MOST_COPIES = 8 };
/* A mesh is sent this many sites, or as large a share of them as it has of the input's faces. */
enum { LEAST_SITES = 1 << 15 };

typedef struct ghost {
    vertex corners[3];
    uint64_t key;
} ghost;

/* One cluster's faces in one territory, which may be its own. */
typedef struct ghost_record {
    uint64_t count; /* above MOST_GHOSTS, none follow */
    ghost ghosts[];
} ghost_record;

typedef struct ghost_sender {
    work_unit *unit;
    keyed *copies; /* a cluster and a face */
    size_t count, capacity, first_of_face;
    local_index face;
    bool has_too_many; /* the list then has only clusters */
} ghost_sender;

/* Sorts the copies by cluster, and keeps one of each if they are too many. */
static void sort_copies(ghost_sender *sender)
{
    sort_keyed(sender->copies, sender->copies + sender->capacity, sender->count);
    size_t kept = 0;
    for (size_t i = 0; i < sender->count; i++)
        if (!sender->has_too_many || !kept || sender->copies[i].key != sender->copies[kept - 1].key)
            sender->copies[kept++] = sender->copies[i];
    sender->first_of_face = sender->count = kept;
}

static bool add_copy(void *context, uint32_t cluster)
{
    ghost_sender *sender = context;
    /* Most cells that a face passes through in a row have one owner. */
    for (size_t i = sender->first_of_face; i < sender->count; i++)
        if (sender->copies[i].key == cluster)
            return true;
    if (sender->count == sender->capacity) {
        sender->has_too_many = true;
        sort_copies(sender);
    }
    if (sender->count == sender->capacity) {
        fail(&sender->unit->task->error, WHITTLE_NO_MEMORY, "a face is too long to test for crossings");
        return false;
    }
    sender->copies[sender->count++] = (keyed){cluster, sender->face};
    return true;
}

static void send_copies(const fence *fence, const ghost_sender *sender, const keyed *copies, size_t count)
{
    const work_unit *unit = sender->unit;
    const size_t sent = sender->has_too_many || count > MOST_GHOSTS ? 0 : count;
    ghost_record *room = store_put(fence->ghosts, partition_rank(&fence->plan, copies->key), copies->key,
                                   unit->cluster, sizeof *room + sent * sizeof(ghost));
    if (room)
        room->count = sent ? sent : MOST_GHOSTS + 1;
    for (size_t i = 0; room && i < sent; i++) {
        room->ghosts[i].key = cluster_order(unit->cluster) + copies[i].value;
        for (size_t k = 0; k < 3; k++)
            room->ghosts[i].corners[k] = unit->mesh.vertices[unit->mesh.corners[3 * copies[i].value + k]];
    }
}

static void send_ghosts(work_unit *unit, void *context)
{
    const fence *fence = context;
    local_index *faces = ARENA_NEW(unit->scratch, local_index, unit->mesh.face_count);
    const uint32_t count = faces ? list_straddling_faces(&(territory){&fence->plan, .cluster = unit->cluster},
                                                         &unit->mesh, faces, unit->scratch)
                                 : 0;
    ghost_sender sender = {unit, .capacity = MOST_COPIES * (size_t)count + CLUSTER_TRIANGLES};
    sender.copies = ARENA_NEW(unit->scratch, keyed, 2 * sender.capacity);
    for (uint32_t i = 0; i < count && !arena_failed(unit->scratch); i++) {
        const exact_face face = exact_face_of(&unit->mesh, sender.face = faces[i]);
        sender.first_of_face = sender.count;
        if (add_copy(&sender, unit->cluster))
            visit_territories(&fence->plan, (hull){face.corners, 3, 0}, add_copy, &sender);
    }
    if (arena_failed(unit->scratch))
        return;
    sort_copies(&sender);
    for (size_t begin = 0, end = 0; begin < sender.count; begin = end) {
        while (end < sender.count && sender.copies[end].key == sender.copies[begin].key)
            end++;
        send_copies(fence, &sender, sender.copies + begin, end - begin);
    }
}

static bool has_all_cells(const partition *plan)
{
    return !plan->cells.top || plan->cells.fetched_count == cells_subtree_count(&plan->cells);
}

typedef struct face_sender {
    const partition *plan;
    send_buffer buffer;
    const crossing_face *face;
    uint32_t last; /* the cluster that it went to */
} face_sender;

static bool send_face(void *context, uint32_t cluster)
{
    face_sender *sender = context;
    if (cluster != sender->last && !task_failed(sender->buffer.task))
        *(crossing_face *)send_buffer_add(&sender->buffer, partition_rank(sender->plan, cluster), cluster) =
            *sender->face;
    sender->last = cluster;
    return true;
}

/* Without a sender, this only asks for the cells. */
static void visit_faces(const partition *plan, task *task, store *faces, double share, bool by_reach,
                        face_sender *sender)
{
    for (work_loop at = loop_over(task, (struct share){0, store_bin_count(faces)}, 1, NO_PROGRESS);
         loop_next(&at);) {
        size_t count = 0;
        const crossing_face *items = store_read_items(faces, (uint32_t)store_bin(faces, at.index),
                                                      sizeof *items, STORE_KEEP, &task->scratch, &count);
        for (size_t i = 0; i < count; i++) {
            const double *centroid = items[i].centroid, radius = by_reach ? items[i].longest_edge : 0;
            if (!sender) {
                box bounds = box_empty();
                box_include(&bounds, centroid);
                want_territories(plan, bounds, radius);
            } else if ((double)(hash_mix(items[i].key + 1) >> 32) < 0x1p32 * share) {
                sender->face = &items[i];
                sender->last = NO_INDEX;
                visit_territories(plan, (hull){&items[i].centroid, 1, radius}, send_face, sender);
            }
        }
    }
}

store *send_to_territories(partition *plan, task *task, store *faces, double share, bool by_reach)
{
    if (!has_all_cells(plan))
        visit_faces(plan, task, faces, share, by_reach, NULL);
    cells_fetch_wanted(&plan->cells, task);
    const arena_mark mark = arena_save(&task->scratch);
    face_sender sender = {.plan = plan};
    send_buffer_open(&sender.buffer, task, store_create(task), sizeof(crossing_face));
    visit_faces(plan, task, faces, share, by_reach, &sender);
    send_buffer_exchange(&sender.buffer);
    arena_restore(&task->scratch, mark);
    return sender.buffer.store;
}

whittle_status fence_build(fence *fence, const partition *plan, const distributed_mesh *clusters,
                           const crossings *sites)
{
    task *task = clusters->task;
    fence_close(fence);
    *fence = (struct fence){*plan, store_create(task), NULL};
    cells_renew_tables(&fence->plan.cells, task);
    for (work_loop at = loop_over(task, (share){0, chunk_count(clusters)}, 1, NO_PROGRESS);
         !has_all_cells(&fence->plan) && loop_next(&at);) {
        mesh cluster;
        if (chunk_read(clusters, chunk_order(clusters, at.index), CHUNK_KEEP, &cluster))
            want_territories(&fence->plan, mesh_bounds(&cluster), 0);
    }
    cells_fetch_wanted(&fence->plan.cells, task);
    distributed_mesh borrowed = *clusters;
    if (plan->cluster_count > 1)
        map_clusters(&borrowed, &(cluster_map){send_ghosts, fence, .access = CHUNK_KEEP});
    store_exchange(task, fence->ghosts);
    if (sites && sites->count)
        fence->sites = send_to_territories(
            &fence->plan, task, sites->faces,
            fmax(LEAST_SITES / (double)sites->count, (double)clusters->triangles / (double)sites->triangles),
            false);
    return task->error.status;
}

void fence_close(fence *fence)
{
    store_destroy(fence->ghosts);
    store_destroy(fence->sites);
    fence->ghosts = fence->sites = NULL;
}

static void append_ghosts(ghost_list *list, const ghost_record *record)
{
    mesh *mesh = &list->mesh;
    for (const ghost *at = record->ghosts; at < record->ghosts + record->count; at++) {
        list->keys[mesh->face_count++] = at->key;
        for (int k = 0; k < 3; k++, mesh->vertex_count++) {
            mesh->vertices[mesh->vertex_count] = at->corners[k];
            mesh->vertices[mesh->vertex_count].tag |= VERTEX_SHARED;
            mesh->corners[mesh->vertex_count] = mesh->vertex_count;
        }
    }
}

/* The faces in the unit's territory that straddle its border: its own, or else the others'. */
static bool read_straddling(const fence *fence, const work_unit *unit, bool own, ghost_list *list)
{
    arena *arena = unit->scratch;
    size_t count = 0;
    const keyed *tickets = store_tickets(fence->ghosts, unit->cluster, arena, &count);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        const ghost_record *header =
            store_fetch(fence->ghosts, unit->cluster, tickets[i], sizeof *header, arena);
        total += header && (tickets[i].key == unit->cluster) == own ? header->count : 0;
    }
    list->is_complete = total <= MOST_GHOSTS;
    total = list->is_complete ? total : 0;
    list->keys = ARENA_NEW(arena, uint64_t, total);
    if (!mesh_allocate(&list->mesh, layout_bare(unit->mesh.layout), 3 * (uint32_t)total, (uint32_t)total,
                       arena))
        return false;
    list->mesh.vertex_count = list->mesh.face_count = 0;
    for (size_t i = 0; total && i < count; i++) {
        const arena_mark mark = arena_save(arena);
        const ghost_record *record =
            (tickets[i].key == unit->cluster) == own
                ? store_fetch(fence->ghosts, unit->cluster, tickets[i], SIZE_MAX, arena)
                : NULL;
        if (record)
            append_ghosts(list, record);
        arena_restore(arena, mark);
    }
    return !arena_failed(arena);
}

bool fence_ghosts(const fence *fence, const work_unit *unit, ghost_list *ghosts)
{
    return read_straddling(fence, unit, false, ghosts);
}

/* Locks all points of a cluster that cannot know its surroundings. */
static void lock_straddling(const fence *fence, work_unit *unit, bool has_ghosts)
{
    const arena_mark mark = arena_save(unit->scratch);
    ghost_list own;
    if (!read_straddling(fence, unit, true, &own))
        return;
    const bool locks_all = !has_ghosts || !own.is_complete;
    const size_t mask = hash_table_size(own.mesh.vertex_count) - 1;
    local_index *table = ARENA_NO_INDICES(unit->scratch, mask + 1);
    for (local_index v = 0; table && v < own.mesh.vertex_count; v++)
        *point_slot_in(table, mask, own.mesh.vertices, &own.mesh.vertices[v]) = v;
    for (vertex *at = unit->mesh.vertices; table && at < unit->mesh.vertices + unit->mesh.vertex_count; at++)
        if (locks_all || *point_slot_in(table, mask, own.mesh.vertices, at) != NO_INDEX)
            at->tag |= VERTEX_LOCKED | VERTEX_SHARED;
    arena_restore(unit->scratch, mark);
}

typedef struct fenced_cluster {
    surroundings around;
    territory territory;
} fenced_cluster;

static bool holds_hull(void *territory, const double (*corners)[3], int count, double radius)
{
    return territory_holds(territory, (hull){corners, count, radius});
}

static uint32_t list_straddling(void *territory, const mesh *mesh, local_index *faces, arena *scratch)
{
    return list_straddling_faces(territory, mesh, faces, scratch);
}

const surroundings *fence_in(const fence *fence, work_unit *unit)
{
    fenced_cluster *own = fence ? ARENA_NEW(unit->scratch, fenced_cluster, 1) : NULL;
    ghost_list ghosts;
    if (!own || !fence_ghosts(fence, unit, &ghosts))
        return NULL;
    lock_straddling(fence, unit, ghosts.is_complete);
    *own = (fenced_cluster){{ghosts.mesh, .holds = holds_hull, .list_straddling = list_straddling,
                             .territory = fence->plan.cells.top ? &own->territory : NULL},
                            {&fence->plan, .cluster = unit->cluster}};
    size_t count = 0;
    const crossing_face *sites =
        store_read_items(fence->sites, unit->cluster, sizeof *sites, STORE_KEEP, unit->scratch, &count);
    return site_index_build(&own->around.sites, sites, count, unit->scratch) ? &own->around : NULL;
}
