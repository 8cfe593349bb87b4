#include "qem/unchecked_try.h"
#include "measure/geometry.h"
#include "measure/nearest.h"
#include "measure/surroundings.h"
#include "mesh/sort.h"
#include "qem/passes.h"

/* A second try locks the points around the faces that crossed in the first, and leaves them to a later step.
 * That is given up if they are over one in so many of the result's points, or the pairs are too many. */
enum { MOST_TRIES = 3, POINTS_PER_LOCK = 16, MOST_PAIRS = 4096 };
/* Smaller clusters take no time either way. */
enum { LEAST_FACES = 2048 };
/* Most crossings come in the last passes, so they are tried in runs that each leave under a third. */
enum { MATCHING_PASSES = 2, FAST_PASSES = 3 };

/* Marks the locks of a try. No vertex has this flag until the fit has ended. */
#define TRIAL_LOCK (VERTEX_LOCKED | VERTEX_UNFITTED)

typedef struct pair_list {
    uint32_t count; /* may be more than are listed */
    local_index faces[2 * MOST_PAIRS];
} pair_list;

static void list_pair(void *context, local_index a, local_index b, contact kind)
{
    (void)kind;
    pair_list *pairs = context;
    if (pairs->count++ < MOST_PAIRS)
        memcpy(pairs->faces + 2 * (size_t)(pairs->count - 1), (local_index[]){a, b}, sizeof(local_index[2]));
}

/* Each step that made a face at a lock has been tested for that. */
static bool is_in_territory(const mesh *cluster, const surroundings *around, arena *scratch)
{
    local_index *faces = around->territory ? ARENA_NEW(scratch, local_index, cluster->face_count) : NULL;
    for (uint32_t left = faces ? around->list_straddling(around->territory, cluster, faces, scratch) : 0;
         left--;) {
        const local_index *at = cluster->corners + 3 * (size_t)faces[left];
        if (!((cluster->vertices[at[0]].tag | cluster->vertices[at[1]].tag | cluster->vertices[at[2]].tag) &
              VERTEX_LOCKED))
            return false;
    }
    return !arena_failed(scratch);
}

static uint64_t key_of_face(const mesh *mesh, size_t face)
{
    const local_index *at = mesh->corners + 3 * face;
    return point_key(&mesh->vertices[at[0]]) + point_key(&mesh->vertices[at[1]]) +
           point_key(&mesh->vertices[at[2]]);
}

/* The slot of a key in a table of `mask + 1`, or else the free one for it. */
static keyed *key_slot(keyed *table, size_t mask, uint64_t key)
{
    size_t at = key & mask;
    while (table[at].value && table[at].key != key)
        at = (at + 1) & mask;
    return &table[at];
}

/* Keeps, at the front of `pairs`, each face that neither `before` nor the ghosts have. Gives their number. */
static uint32_t keep_new_faces(const mesh *joined, uint32_t own_faces, pair_list *pairs, const mesh *before,
                               arena *scratch)
{
    enum { NEW = 1, KNOWN = 2 };
    const size_t mask = hash_table_size(2 * (size_t)pairs->count) - 1;
    keyed *table = ARENA_ZEROED(scratch, keyed, mask + 1);
    uint64_t *keys = ARENA_NEW(scratch, uint64_t, before->vertex_count);
    if (arena_failed(scratch))
        return 0;
    for (uint32_t i = 0; i < 2 * pairs->count; i++) {
        const uint64_t key = key_of_face(joined, pairs->faces[i]);
        if (pairs->faces[i] < own_faces)
            *key_slot(table, mask, key) = (keyed){key, NEW};
    }
    for (local_index v = 0; v < before->vertex_count; v++)
        keys[v] = point_key(&before->vertices[v]);
    for (const local_index *at = before->corners; at < before->corners + 3 * (size_t)before->face_count;
         at += 3) {
        keyed *slot = key_slot(table, mask, keys[at[0]] + keys[at[1]] + keys[at[2]]);
        slot->value = slot->value ? KNOWN : 0;
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i < 2 * pairs->count; i++) {
        keyed *slot = key_slot(table, mask, key_of_face(joined, pairs->faces[i]));
        if (slot->value == NEW) {
            slot->value = KNOWN;
            pairs->faces[count++] = pairs->faces[i];
        }
    }
    return count;
}

/* About half of a well-shaped face's edge. A sliver's length would lock far too much. */
static double reach_of(const mesh *mesh, size_t face)
{
    return sqrt(face_area(mesh, face) / 2);
}

/* Locks the vertices of `before` that are near some faces. Gives how many more those are. */
static uint32_t lock_around(mesh *before, const mesh *joined, const local_index *faces, uint32_t count,
                            arena *scratch)
{
    mesh near = *joined;
    near.face_count = count;
    near.corners = ARENA_NEW(scratch, local_index, 3 * (size_t)count);
    nearest_hit *hits = ARENA_NEW(scratch, nearest_hit, before->vertex_count);
    if (arena_failed(scratch))
        return 0;
    double reach = 0;
    for (size_t i = 0; i < count; i++) {
        memcpy(near.corners + 3 * i, joined->corners + 3 * (size_t)faces[i], sizeof(local_index[3]));
        reach = fmax(reach, reach_of(&near, i));
    }
    nearest_index index;
    if (!nearest_build(&index, &near, scratch))
        return 0;
    for (local_index v = 0; v < before->vertex_count; v++)
        hits[v].distance = (float)reach;
    nearest_improve(&index, before->vertices->position, sizeof(vertex), before->vertex_count, NULL, 0, hits);
    uint32_t locked = 0;
    for (local_index v = 0; v < before->vertex_count; v++)
        if (hits[v].face != NO_INDEX && hits[v].distance <= reach_of(&near, hits[v].face) &&
            !(before->vertices[v].tag & VERTEX_LOCKED)) {
            before->vertices[v].tag |= TRIAL_LOCK;
            locked++;
        }
    return locked;
}

static void clear_trial_locks(mesh *mesh)
{
    for (vertex *at = mesh->vertices; at < mesh->vertices + mesh->vertex_count; at++)
        at->tag &= at->tag & VERTEX_UNFITTED ? ~TRIAL_LOCK : UINT64_MAX;
}

typedef enum verdict { VERDICT_KEEP, VERDICT_RETRY, VERDICT_GIVE_UP } verdict;

/* Locks points of `before` for another try. */
static verdict judge_try(const mesh *cluster, mesh *before, const surroundings *around, bool may_retry,
                         arena *scratch)
{
    mesh joined;
    pair_list pairs;
    pairs.count = 0;
    if (!is_in_territory(cluster, around, scratch) ||
        !join_ghosts(&joined, cluster, &around->ghosts, scratch) ||
        !find_contacts(&joined, NULL, list_pair, &pairs, scratch) || pairs.count > MOST_PAIRS)
        return VERDICT_GIVE_UP;
    const uint32_t count =
        pairs.count ? keep_new_faces(&joined, cluster->face_count, &pairs, before, scratch) : 0;
    if (!count)
        return VERDICT_KEEP;
    const uint32_t most = cluster->vertex_count / POINTS_PER_LOCK,
                   locked = may_retry && count < most
                                ? lock_around(before, &joined, pairs.faces, count, scratch)
                                : 0;
    return locked && locked < most ? VERDICT_RETRY : VERDICT_GIVE_UP;
}

/* False, with the cluster as it was, if faces came to cross in every try. Counts `passes` down. */
static bool try_unchecked(mesh *cluster, const qem_options *options, int *passes, cluster_work *work,
                          const void *context, arena *scratch)
{
    const arena_mark outer = arena_save(scratch);
    mesh before;
    if (cluster->face_count < LEAST_FACES || options->error_limit > 0 ||
        !mesh_copy(&before, cluster, scratch))
        return false;
    const arena_mark mark = arena_save(scratch);
    const int most_passes = *passes;
    verdict verdict = VERDICT_RETRY;
    for (int try = 1; verdict == VERDICT_RETRY && !arena_failed(scratch); try++) {
        qem_tally tally = {0};
        qem_options trial = *options;
        *passes = most_passes;
        trial.unchecked_passes = passes;
        trial.tally = &tally;
        work(cluster, &trial, context, scratch);
        arena_restore(scratch, mark);
        verdict = arena_failed(scratch)
                      ? VERDICT_GIVE_UP
                      : judge_try(cluster, &before, options->surroundings, try < MOST_TRIES, scratch);
        arena_restore(scratch, mark);
        if (verdict != VERDICT_KEEP)
            mesh_assign(cluster, &before);
        else if (options->tally)
            qem_tally_add(options->tally, tally);
    }
    clear_trial_locks(cluster);
    arena_restore(scratch, outer);
    return verdict == VERDICT_KEEP;
}

void work_without_crossings(mesh *cluster, const qem_options *options, cluster_work *work,
                            const void *context, arena *scratch)
{
    if (!options->surroundings || !try_unchecked(cluster, options, &(int){INT32_MAX}, work, context, scratch))
        work(cluster, options, context, scratch);
}

static void make_passes(mesh *cluster, const qem_options *options, const void *context, arena *scratch)
{
    (void)context;
    run_passes(cluster, options, scratch);
}

void run_passes_without_crossings(mesh *cluster, const qem_options *options, arena *scratch)
{
    /* Accurate passes take longer to redo than to test. */
    for (bool is_clear = options->pass_kind != QEM_ACCURATE; is_clear;) {
        int passes = options->pass_kind == QEM_MATCHING ? MATCHING_PASSES : FAST_PASSES;
        const uint32_t before = cluster->face_count;
        is_clear = try_unchecked(cluster, options, &passes, make_passes, NULL, scratch);
        if (is_clear && passes >= 0)
            return;
        is_clear &= cluster->face_count < before - before / 8;
    }
    run_passes(cluster, options, scratch);
}
