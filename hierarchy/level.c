/* Keeping a level in the store, and dealing its clusters to the next round's regions.
 *
 * Locks follow the rule of partition/scatter.c: a point is locked when one of its faces leaves its home,
 * and the home gets a notice. Only points that other pieces hold need a home that all ranks agree on; the
 * rest are at home with their first face, and so are locked only where they must be. */
#include "hierarchy/region.h"
#include "mesh/sort.h"
#include "team/clusters.h"
#include <string.h>

void level_open(level *level, team *team, const layout *layout)
{
    pieces_open(&level->surface, team, layout);
    level->clusters = store_create(team);
}

void level_close(level *level)
{
    pieces_close(&level->surface);
    store_destroy(level->clusters);
    level->clusters = NULL;
}

/* All the region's clusters when `members` is NULL. Gives them as stored, with no bytes after a failure. */
static parcel put_clusters(store *store, int rank, uint64_t bin, uint64_t order, const region *region,
                           const uint32_t *members, uint32_t count)
{
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++)
        size += cluster_size(region->clusters[members ? members[i] : i]);
    char *room = store_put(store, rank, bin, order, size);
    const parcel stored = {order, size, room};
    for (uint32_t i = 0; room && i < count; i++) {
        const cluster *cluster = region->clusters[members ? members[i] : i];
        room = mempcpy(room, cluster, cluster_size(cluster));
    }
    return stored;
}

static bool take_clusters(store *store, uint64_t bin, arena *arena, region *region)
{
    const parcels parts = store_read(store, bin, STORE_CONSUME, arena);
    size_t bytes = 0;
    for (size_t i = 0; i < parts.count; i++)
        bytes += parts.items[i].size;
    region->clusters = ARENA_NEW(arena, cluster *, bytes / sizeof(cluster));
    region->cluster_count = 0;
    if (arena_failed(arena))
        return false;
    for (size_t i = 0; i < parts.count; i++) {
        char *at = parts.items[i].bytes;
        for (const char *end = at + parts.items[i].size; at < end; at += cluster_size((cluster *)at))
            region->clusters[region->cluster_count++] = (cluster *)at;
    }
    return region_index(region, arena);
}

bool level_add(level *level, uint32_t number, const region *region)
{
    const uint64_t order = (uint64_t)number << 32;
    team *team = level->surface.team;
    const parcel clusters =
        put_clusters(level->clusters, team->rank, order, 0, region, NULL, region->cluster_count);
    checkpoint_put_copy(team, SAVED_CLUSTERS, clusters.bytes, clusters.size);
    checkpoint_put_mesh(team, SAVED_SURFACE, &region->mesh);
    return clusters.bytes && pieces_add(&level->surface, order, &region->mesh);
}

whittle_status level_seal(level *level)
{
    pieces_seal(&level->surface);
    return store_deliver(level->surface.team, level->clusters);
}

bool region_read(const regions *regions, uint64_t bin, const layout *layout, arena *arena, region *region)
{
    *region = (struct region){0};
    return cluster_read(regions->meshes, bin, layout, STORE_CONSUME, arena, &region->mesh) &&
           (!regions->clusters || take_clusters(regions->clusters, bin, arena, region));
}

static uint32_t *find_destinations(const region *piece, const partition *plan, arena *arena)
{
    uint32_t *destinations = ARENA_NEW(arena, uint32_t, piece->cluster_count);
    vertex *centers = ARENA_NEW(arena, vertex, piece->cluster_count);
    if (arena_failed(arena))
        return NULL;
    for (uint32_t i = 0; i < piece->cluster_count; i++) {
        centers[i].tag = piece->mesh.vertices[piece->mesh.corners[3 * (size_t)piece->face_start[i]]].tag;
        for (int axis = 0; axis < 3; axis++)
            centers[i].position[axis] = cluster_middle(&piece->clusters[i]->record, axis);
    }
    partition_locate(plan, centers, piece->cluster_count, destinations);
    return destinations;
}

/* Moves the locks to the new regions' borders. Gives (home, vertex) for each notice to send, by home. */
static keyed *move_locks(region *piece, const partition *plan, const uint32_t *destinations, arena *arena,
                         uint32_t *notice_count)
{
    const uint32_t count = piece->mesh.vertex_count;
    vertex *vertices = piece->mesh.vertices;
    uint32_t *homes = ARENA_NEW(arena, uint32_t, count);
    uint8_t *abroad = ARENA_ZEROED(arena, uint8_t, count);
    if (arena_failed(arena))
        return NULL;
    uint32_t foreign = 0;
    for (local_index v = 0; v < count; v++) {
        homes[v] = NO_INDEX;
        if (vertices[v].tag & VERTEX_LOCKED && piece->points[v] == v) {
            partition_locate(plan, &vertices[v], 1, &homes[v]);
            foreign++;
        }
    }
    region_find_borders(piece, destinations, homes, abroad);
    keyed *notices = ARENA_NEW(arena, keyed, 2 * (size_t)foreign);
    if (!notices)
        return NULL;
    *notice_count = 0;
    for (local_index v = 0; v < count; v++) {
        if (abroad[v] && vertices[v].tag & VERTEX_LOCKED)
            notices[(*notice_count)++] = (keyed){homes[v], v};
        vertices[v].tag &= ~VERTEX_LOCKED;
        vertices[v].tag |= abroad[piece->points[v]] ? VERTEX_LOCKED | VERTEX_SHARED : 0;
    }
    sort_keyed(notices, notices + foreign, *notice_count);
    return notices;
}

static void put_fragment(const regions *regions, const partition *plan, uint32_t bin, uint64_t order,
                         const excerpt *fragment)
{
    void *room = store_put(regions->meshes, plan->owners[bin], bin, order, packed_size(fragment));
    if (room)
        mesh_pack(fragment, room);
}

static void send_notices(const regions *regions, const partition *plan, const mesh *piece, uint64_t order,
                         const keyed *notices, uint32_t count, arena *scratch)
{
    local_index *picked = ARENA_NEW(scratch, local_index, count);
    for (uint32_t i = 0, run = 0; picked && i < count; i++) {
        picked[run++] = (local_index)notices[i].value;
        if (i + 1 < count && notices[i + 1].key == notices[i].key)
            continue;
        put_fragment(regions, plan, (uint32_t)notices[i].key, order,
                     &(excerpt){piece, picked, picked, run, run, 0});
        run = 0;
    }
}

static void scatter_piece(region *piece, uint64_t order, const partition *plan, const regions *regions,
                          arena *scratch)
{
    uint32_t notice_count = 0, subset_count = 0;
    const uint32_t *destinations = find_destinations(piece, plan, scratch);
    const keyed *notices =
        destinations ? move_locks(piece, plan, destinations, scratch, &notice_count) : NULL;
    if (!notices)
        return;
    send_notices(regions, plan, &piece->mesh, order + 1, notices, notice_count, scratch);
    const subset *subsets = region_subsets(piece, destinations, scratch, &subset_count);
    for (uint32_t i = 0; i < subset_count; i++) {
        const arena_mark mark = arena_save(scratch);
        const subset leaving = subsets[i];
        excerpt fragment;
        if (!region_excerpt(piece, leaving, scratch, &fragment))
            return;
        put_fragment(regions, plan, leaving.part, order, &fragment);
        put_clusters(regions->clusters, plan->owners[leaving.part], leaving.part, order, piece,
                     leaving.members, leaving.count);
        arena_restore(scratch, mark);
    }
}

whittle_status level_scatter(level *level, const partition *plan, regions *regions)
{
    team *team = level->surface.team;
    arena *scratch = &team->scratch;
    *regions = (struct regions){store_create(team), store_create(team)};
    for (size_t i = 0; i < pieces_count(&level->surface) && !team_failed(team); i++) {
        const arena_mark mark = arena_save(scratch);
        const uint64_t order = pieces_order(&level->surface, i);
        region piece = {0};
        if (pieces_read(&level->surface, i, STORE_CONSUME, scratch, &piece.mesh) &&
            take_clusters(level->clusters, order, scratch, &piece))
            scatter_piece(&piece, order, plan, regions, scratch);
        arena_restore(scratch, mark);
    }
    store_deliver(team, regions->meshes);
    return store_deliver(team, regions->clusters);
}
