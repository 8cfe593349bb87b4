#include "qem/bounded.h"
#include "measure/step_error.h"
#include "mesh/radius.h"
#include "qem/bounded_try.h"
#include "qem/field_bound.h"
#include "qem/guard.h"
#include "qem/guarded_fit.h"
#include "qem/quality.h"

/* The later tries make no new collapses, and lock twice as many rings each time around the faces that exceed
 * the limit. Both counts are chosen. */
enum { MOST_TRIES = 14, COLLAPSING_TRIES = 7 };

/* The most moves and flips of a try, for each vertex. Chosen. */
enum { REMESHING_STEPS = 4 };

static const float WORTHWHILE_SHARE = 0.6f; /* of the faces, left; chosen */

/* The table holds one more than each id. */
static global_id *id_slot(global_id *table, size_t mask, const vertex *vertex)
{
    size_t slot = hash_mix(vertex_id(vertex)) & mask;
    while (table[slot] && table[slot] != vertex_id(vertex) + 1)
        slot = (slot + 1) & mask;
    return &table[slot];
}

/* Marks the points of `before` that became the corners of the marked faces of `after`. */
static void mark_origins(const mesh *before, const mesh *after, const bool *exceeding,
                         const local_index *points, bool *marks, arena *scratch)
{
    size_t count = 0;
    for (size_t face = 0; face < after->face_count; face++)
        count += exceeding[face];
    const size_t mask = hash_table_size(3 * count) - 1;
    global_id *table = ARENA_ZEROED(scratch, global_id, mask + 1);
    for (size_t corner = 0; table && corner < 3 * (size_t)after->face_count; corner++)
        if (exceeding[corner / 3])
            *id_slot(table, mask, &after->vertices[after->corners[corner]]) =
                vertex_id(&after->vertices[after->corners[corner]]) + 1;
    for (local_index v = 0; table && count && v < before->vertex_count; v++)
        marks[points[v]] |= *id_slot(table, mask, &before->vertices[v]) != 0;
}

/* The fields' bound is one number for the cluster, so under a limit on them the distance is too. */
bool accept_step(mesh *cluster, const mesh *before, const qem_options *options, bool *const exceeding[2],
                 arena *scratch)
{
    const step_limits limits = {options->error_limit, options->error_enough, options->unit_exponent};
    const double left = options->error_limit - before->error;
    if (arena_failed(scratch) || (limits_fields(options->fields) && !(left > 0)))
        return false;
    cluster->error = before->error;
    bool is_kept = options->ignores_distance || measure_step(before, cluster, &limits, exceeding, scratch);
    if (limits_fields(options->fields) && (is_kept || exceeding[0]) && !arena_failed(scratch)) {
        for (int side = 0; side < 2 && is_kept && exceeding[side]; side++)
            memset(exceeding[side], 0, (side ? cluster : before)->face_count * sizeof(bool));
        const double length = options->fields->limit_length, most = left / length;
        const double change = bound_field_change(before, cluster, options->fields, most, exceeding, scratch);
        is_kept &= change <= most;
        cluster->error = fmin(fmax(cluster->error, before->error + change * length), options->error_limit);
        spread_error(cluster, options->unit_exponent, true);
    }
    return is_kept;
}

/* Accepts the try, or counts a violation at the vertices around each face that exceeds the limit. */
static bool accept_try(mesh *cluster, const mesh *before, const qem_options *options, int try,
                       try_history *history, arena *scratch)
{
    bool *const exceeding[2] = {ARENA_ZEROED(scratch, bool, before->face_count),
                                ARENA_ZEROED(scratch, bool, cluster->face_count)};
    if (accept_step(cluster, before, options, exceeding, scratch))
        return true;
    bool *near = ARENA_ZEROED(scratch, bool, before->vertex_count);
    const local_index *points = arena_failed(scratch) ? NULL : mesh_points(before, scratch);
    if (!points)
        return false;
    mark_origins(before, cluster, exceeding[1], points, near, scratch);
    const size_t corners = 3 * (size_t)before->face_count;
    for (int ring = 0; ring < (try < COLLAPSING_TRIES ? 1 : 1 << (try - COLLAPSING_TRIES)); ring++) {
        for (size_t corner = 0; corner < corners; corner++)
            near[points[before->corners[corner]]] |= exceeding[0][corner / 3];
        for (size_t corner = 0; corner < corners; corner++)
            exceeding[0][corner / 3] |= near[points[before->corners[corner]]];
    }
    for (local_index v = 0; v < before->vertex_count; v++) {
        uint8_t *violations = &history->violations[v];
        history->is_exceeding[v] = near[points[v]];
        if (near[points[v]])
            *violations = try + 1 < COLLAPSING_TRIES && *violations < LOCKING_VIOLATIONS
                              ? (uint8_t)(*violations + 1)
                              : LOCKING_VIOLATIONS;
    }
    return false;
}

/* Under a limit on fields, an early step that does little is not worth the part of the limit that it would
 * use up in the whole cluster. */
static bool is_worth_measuring(const mesh *cluster, const mesh *before, const qem_options *options)
{
    return cluster->face_count < before->face_count &&
           (options->pass_kind == QEM_ACCURATE || !limits_fields(options->fields) ||
            mesh_placed_faces(cluster) <= options->target_faces + 1 ||
            (float)cluster->face_count < WORTHWHILE_SHARE * (float)before->face_count);
}

static bool open_history(try_history *history, const mesh *cluster, const qem_options *options, arena *arena)
{
    const uint32_t count = cluster->vertex_count,
                   spare = has_quality_limits(options) ? REMESHING_STEPS * count : 0;
    const bool is_fitted =
        options->pass_kind == QEM_ACCURATE && !options->target_faces && !has_quality_limits(options);
    *history = (try_history){TRY_FIRST,
                             ARENA_ZEROED(arena, uint8_t, count),
                             ARENA_NEW(arena, bool, count),
                             ARENA_NEW(arena, bool, count),
                             is_fitted ? ARENA_ZEROED(arena, float4, count) : NULL,
                             {ARENA_NEW(arena, logged_collapse, (size_t)count + spare), .spare = spare},
                             {ARENA_NEW(arena, logged_collapse, (size_t)count + spare), .spare = spare}};
    return !arena_failed(arena);
}

/* Where a step did little, as in thinning borders, what a failed try can regain is not worth a guard. */
static void prepare_retry(try_history *history, const mesh *cluster, const mesh *before,
                          const qem_options *options, int try)
{
    const collapse_log made = history->log;
    history->log =
        (collapse_log){history->earlier.items,
                       .spare = has_quality_limits(options) ? REMESHING_STEPS * before->vertex_count : 0};
    history->earlier = made;
    if (history->kind == TRY_FIRST)
        history->kind = options->limit < NO_COST_LIMIT && !guards_every_step(options) &&
                                is_mild_step(before->face_count, cluster->face_count)
                            ? TRY_UNDO
                            : TRY_AGAIN;
    else if (history->kind == TRY_AGAIN && try + 1 >= COLLAPSING_TRIES)
        history->kind = TRY_REPEAT;
}

void simplify_within_limit(mesh *cluster, const qem_options *options, arena *scratch)
{
    mesh before;
    try_history history;
    spread_error(cluster, options->unit_exponent, limits_fields(options->fields));
    if (mesh_placed_faces(cluster) <= options->target_faces ||
        (limits_fields(options->fields) && cluster->error >= options->error_limit) ||
        !open_history(&history, cluster, options, scratch) || !mesh_copy(&before, cluster, scratch))
        return;
    for (local_index v = 0; options->removed && v < cluster->vertex_count; v++)
        options->removed[BORDER_LEVEL] += (cluster->vertices[v].tag & VERTEX_LOCKED) != 0;
    for (int try = 0; try < MOST_TRIES; try++) {
        const arena_mark mark = arena_save(scratch);
        qem_tally tally = {0};
        qem_options trial = *options;
        trial.tally = &tally;
        if (!run_try(cluster, &trial, &history, scratch) || options->removed)
            return;
        arena_restore(scratch, mark); /* measuring needs nothing of the passes' */
        const bool worthwhile = is_worth_measuring(cluster, &before, options);
        if (worthwhile && accept_try(cluster, &before, options, try, &history, scratch)) {
            if (options->tally)
                qem_tally_add(options->tally, tally);
            return;
        }
        arena_restore(scratch, mark);
        prepare_retry(&history, cluster, &before, options, try);
        mesh_assign(cluster, &before);
        if (!worthwhile || arena_failed(scratch))
            return;
    }
}
