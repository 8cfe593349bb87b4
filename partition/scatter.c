/* Cutting pieces into fragments, one for each cluster that a piece touches.
 *
 * A point is locked when one of its faces goes to a cluster other than the point's home. That needs no
 * topology and no second exchange: away from home it is locked on sight, and its home gets a notice. */
#include "mesh/packed.h"
#include "partition/partition.h"
#include "team/cells.h"
#include <string.h>

/* A cluster that the piece touches. */
typedef struct destination {
    uint32_t cluster;
    uint32_t face_end, notice_end; /* counts at first; after grouping, where its runs end */
} destination;

typedef struct cutter {
    const partition *plan;
    store *clusters;
    uint32_t *slot_of_cluster; /* one more than its place in `destinations`; all 0 between pieces */
    destination *destinations;
    uint32_t destination_count;

    mesh piece;
    uint32_t *home, *face_slots; /* places in `destinations` */
    uint8_t *abroad;             /* for each vertex: it has a face that leaves its home */
    local_index *faces, *notices;
    local_index *picked, *corners, *numbers;
} cutter;

static void find_homes(cutter *cutter)
{
    partition_locate(cutter->plan, cutter->piece.vertices, cutter->piece.vertex_count, cutter->home);
    uint32_t count = 0;
    for (local_index v = 0; v < cutter->piece.vertex_count; v++) {
        uint32_t *slot = &cutter->slot_of_cluster[cutter->home[v]];
        if (!*slot) {
            cutter->destinations[count++] = (destination){.cluster = cutter->home[v]};
            *slot = count;
        }
        cutter->home[v] = *slot - 1;
    }
    cutter->destination_count = count;
    for (uint32_t slot = 0; slot < count; slot++)
        cutter->slot_of_cluster[cutter->destinations[slot].cluster] = 0;
}

static void assign_faces(cutter *cutter)
{
    const uint32_t *home = cutter->home;
    const local_index *corners = cutter->piece.corners;
    for (uint32_t face = 0, count = cutter->piece.face_count; face < count; face++, corners += 3) {
        const uint32_t a = home[corners[0]], b = home[corners[1]], c = home[corners[2]];
        const uint32_t slot = majority(a, b, c);
        if ((a ^ b) | (b ^ c))
            for (int corner = 0; corner < 3; corner++)
                cutter->abroad[corners[corner]] |= home[corners[corner]] != slot;
        cutter->face_slots[face] = slot;
        cutter->destinations[slot].face_end++;
    }
}

/* Lists in `picked` the locked vertices whose other copies, in other pieces, may not know it. */
static uint32_t lock_vertices(cutter *cutter)
{
    uint32_t count = 0;
    for (local_index v = 0; v < cutter->piece.vertex_count; v++) {
        uint64_t *tag = &cutter->piece.vertices[v].tag;
        *tag &= ~VERTEX_LOCKED;
        if (!cutter->abroad[v])
            continue;
        if (*tag & VERTEX_SHARED) {
            cutter->picked[count++] = v;
            cutter->destinations[cutter->home[v]].notice_end++;
        }
        *tag |= VERTEX_LOCKED | VERTEX_SHARED;
    }
    return count;
}

static void group_by_destination(cutter *cutter, uint32_t notice_count)
{
    destination *destinations = cutter->destinations;
    for (uint32_t slot = 0, faces = 0, notices = 0; slot < cutter->destination_count; slot++) {
        const destination counts = destinations[slot];
        destinations[slot] = (destination){counts.cluster, faces, notices};
        faces += counts.face_end;
        notices += counts.notice_end;
    }
    for (uint32_t face = 0, count = cutter->piece.face_count; face < count; face++)
        cutter->faces[destinations[cutter->face_slots[face]].face_end++] = face;
    for (uint32_t i = 0; i < notice_count; i++)
        cutter->notices[destinations[cutter->home[cutter->picked[i]]].notice_end++] = cutter->picked[i];
}

/* Numbers the faces' vertices by first use. Numbers rise from fragment to fragment, so any below `base`
 * is an earlier fragment's and the array is never cleared. */
static uint32_t renumber(cutter *cutter, uint32_t first_face, uint32_t end_face, uint32_t base)
{
    local_index *restrict numbers = cutter->numbers, *restrict picked = cutter->picked;
    local_index *restrict corners = cutter->corners;
    uint32_t count = 0;
    for (uint32_t at = first_face; at < end_face; at++) {
        const local_index *from = cutter->piece.corners + 3 * (size_t)cutter->faces[at];
        for (int corner = 0; corner < 3; corner++)
            *corners++ = number_by_first_use(from[corner], numbers, base, picked, &count);
    }
    return count;
}

static void send_fragments(cutter *cutter, uint64_t order)
{
    destination previous = {0};
    for (uint32_t slot = 0, base = 1; slot < cutter->destination_count; slot++) {
        const destination to = cutter->destinations[slot];
        const uint32_t used = renumber(cutter, previous.face_end, to.face_end, base);
        const uint32_t notices = to.notice_end - previous.notice_end;
        memcpy(cutter->picked + used, cutter->notices + previous.notice_end, notices * sizeof(local_index));
        const excerpt fragment = {&cutter->piece, cutter->picked, cutter->corners,
                                  used + notices, notices,        to.face_end - previous.face_end};
        base += used;
        previous = to;
        void *room = fragment.vertex_count ? store_put(cutter->clusters, cutter->plan->owners[to.cluster],
                                                       to.cluster, order, packed_size(&fragment))
                                           : NULL;
        if (room)
            mesh_pack(&fragment, room);
    }
}

static void cut_piece(cutter *cutter, uint64_t order, arena *scratch)
{
    const size_t vertices = cutter->piece.vertex_count, faces = cutter->piece.face_count;
    cutter->home = ARENA_NEW(scratch, uint32_t, vertices);
    cutter->abroad = ARENA_ZEROED(scratch, uint8_t, vertices);
    cutter->numbers = ARENA_ZEROED(scratch, local_index, vertices);
    cutter->notices = ARENA_NEW(scratch, local_index, vertices);
    cutter->picked = ARENA_NEW(scratch, local_index, 2 * vertices + 1);
    cutter->face_slots = ARENA_NEW(scratch, uint32_t, faces);
    cutter->faces = ARENA_NEW(scratch, local_index, faces);
    cutter->corners = ARENA_NEW(scratch, local_index, 3 * faces);
    if (arena_failed(scratch))
        return;
    find_homes(cutter);
    assign_faces(cutter);
    group_by_destination(cutter, lock_vertices(cutter));
    send_fragments(cutter, order);
}

store *partition_scatter(const partition *plan, piece_set *mesh, store_access access)
{
    team *team = mesh->team;
    arena *scratch = &team->scratch;
    const arena_mark outer = arena_save(scratch);
    cutter cutter = {.plan = plan,
                     .clusters = store_create(team),
                     .slot_of_cluster = ARENA_ZEROED(scratch, uint32_t, plan->cluster_count),
                     .destinations = ARENA_NEW(scratch, destination, plan->cluster_count)};
    const size_t count = pieces_count(mesh);
    for (size_t piece = 0; piece < count && progress_step(team, piece, count); piece++) {
        const arena_mark mark = arena_save(scratch);
        if (pieces_read(mesh, piece, access, scratch, &cutter.piece))
            cut_piece(&cutter, pieces_order(mesh, piece), scratch);
        arena_restore(scratch, mark);
    }
    arena_restore(scratch, outer);
    if (store_deliver(team, cutter.clusters) == WHITTLE_OK)
        return cutter.clusters;
    store_destroy(cutter.clusters);
    return NULL;
}
