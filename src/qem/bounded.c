#include "qem/bounded.h"
#include "measure/bound.h"
#include "measure/nearest.h"
#include "qem/field_bound.h"
#include "qem/guard.h"
#include "qem/passes.h"
#include "qem/quality.h"

/* The later tries make no new collapses, and lock twice as many rings each time around the faces that exceed
 * the limit. Both counts are chosen. */
enum { MOST_TRIES = 14, COLLAPSING_TRIES = 7 };

/* The most moves and flips of a try, for each vertex. Chosen. */
enum { REMESHING_STEPS = 4 };

/* The guard's share of the error that is left. Under --error 0.1% on the bunny and the gargoyle, a last share
 * of 0.8 leaves 14% more triangles; 0.99 leaves 6% fewer, and took 1.8 times as long. The early share is
 * chosen lower, as a redo there costs more than a few triangles do. */
static const double LAST_TOLERANCE = 0.9, EARLY_TOLERANCE = 0.8;
static const float WORTHWHILE_SHARE = 0.6f; /* of the faces, left; chosen */

/* Marks the faces of `before` that lie under the marked faces of `after`. */
static void mark_faces_under(const mesh *before, const mesh *after, bool *const exceeding[2], arena *scratch)
{
    static const double weights[][3] = {{0.5, 0.5, 0}, {0, 0.5, 0.5}, {0.5, 0, 0.5}, {0.34, 0.33, 0.33},
                                        {1, 0, 0},     {0, 1, 0},     {0, 0, 1}};
    enum { SAMPLES = sizeof weights / sizeof *weights };
    nearest_index index = {0};
    for (size_t face = 0; face < after->face_count; face++) {
        if (!exceeding[1][face] || (!index.face_count && !nearest_build(&index, before, scratch)))
            continue;
        double samples[SAMPLES][3] = {{0}};
        for (size_t i = 0; i < SAMPLES; i++)
            for (size_t corner = 0; corner < 3; corner++)
                for (size_t axis = 0; axis < 3; axis++)
                    samples[i][axis] += weights[i][corner] *
                                        after->vertices[after->corners[3 * face + corner]].position[axis];
        nearest_hit hits[SAMPLES];
        nearest_find(&index, samples[0], sizeof samples[0], SAMPLES, hits);
        for (size_t i = 0; i < SAMPLES; i++)
            exceeding[0][hits[i].face] = true;
    }
}

bool accept_step(mesh *cluster, const mesh *before, const qem_options *options, bool *const exceeding[2],
                 arena *scratch)
{
    const double limit = options->error_limit - before->error;
    const bound_options wanted = {.enough = fmin(options->error_enough, limit),
                                  .limit = limit,
                                  .excluded = {exceeding[0], exceeding[1]},
                                  .tries_overlay = true};
    distance_bound bound = {0};
    if (arena_failed(scratch) || !(limit > 0) ||
        (!options->ignores_distance && !bound_distance(before, cluster, &wanted, scratch, &bound)))
        return false;
    bool is_kept = !bound.excluded_count;
    if (limits_fields(options->fields) && (is_kept || exceeding[0])) {
        for (int side = 0; side < 2 && is_kept && exceeding[side]; side++)
            memset(exceeding[side], 0, (side ? cluster : before)->face_count * sizeof(bool));
        const double length = options->fields->limit_length, most = limit / length;
        const double change = bound_field_change(before, cluster, options->fields, most, exceeding, scratch);
        is_kept &= change <= most;
        bound.distance = fmax(bound.distance, change * length);
    }
    if (is_kept)
        cluster->error = fmin(before->error + bound.distance, options->error_limit);
    return is_kept;
}

/* Accepts the try, or counts a violation at the vertices around each face that exceeds the limit. */
static bool accept_try(mesh *cluster, const mesh *before, const qem_options *options, int try,
                       uint8_t *violations, arena *scratch)
{
    bool *const exceeding[2] = {ARENA_NEW(scratch, bool, before->face_count),
                                ARENA_NEW(scratch, bool, cluster->face_count)};
    if (accept_step(cluster, before, options, exceeding, scratch))
        return true;
    const local_index *points = arena_failed(scratch) ? NULL : mesh_points(before, scratch);
    if (!points)
        return false;
    mark_faces_under(before, cluster, exceeding, scratch);
    bool *near = ARENA_ZEROED(scratch, bool, before->vertex_count);
    const size_t corners = near ? 3 * (size_t)before->face_count : 0;
    for (int ring = 0; ring < (try < COLLAPSING_TRIES ? 1 : 1 << (try - COLLAPSING_TRIES)); ring++) {
        for (size_t corner = 0; corner < corners; corner++)
            near[points[before->corners[corner]]] |= exceeding[0][corner / 3];
        for (size_t corner = 0; corner < corners; corner++)
            exceeding[0][corner / 3] |= near[points[before->corners[corner]]];
    }
    for (local_index v = 0; near && v < before->vertex_count; v++)
        if (near[points[v]])
            violations[v] = try + 1 < COLLAPSING_TRIES && violations[v] < LOCKING_VIOLATIONS
                                ? (uint8_t)(violations[v] + 1)
                                : LOCKING_VIOLATIONS;
    return false;
}

/* An early step that does little is not worth the part of the error limit that it would use up. */
static bool is_worth_measuring(const mesh *cluster, const mesh *before, const qem_options *options)
{
    return cluster->face_count < before->face_count &&
           (options->pass_kind == QEM_ACCURATE || mesh_placed_faces(cluster) <= options->target_faces + 1 ||
            (float)cluster->face_count < WORTHWHILE_SHARE * (float)before->face_count);
}

void simplify_within_limit(mesh *cluster, const qem_options *options, arena *scratch)
{
    mesh before;
    uint8_t *violations = ARENA_ZEROED(scratch, uint8_t, cluster->vertex_count);
    const uint32_t spare = has_quality_limits(options) ? REMESHING_STEPS * cluster->vertex_count : 0;
    const size_t steps = (size_t)cluster->vertex_count + spare;
    collapse_log logs[2] = {{ARENA_NEW(scratch, logged_collapse, steps), .spare = spare},
                            {ARENA_NEW(scratch, logged_collapse, steps), .spare = spare}};
    if (!mesh_copy(&before, cluster, scratch))
        return;
    const double share = options->pass_kind == QEM_ACCURATE ? LAST_TOLERANCE : EARLY_TOLERANCE;
    try_limits limits = {share * (options->error_limit - before.error),
                         options->pass_kind != QEM_ACCURATE && !options->removed &&
                             !limits_fields(options->fields),
                         violations,
                         logs[0],
                         logs[1],
                         false};
    for (int try = 0; try < MOST_TRIES; try++) {
        const arena_mark mark = arena_save(scratch);
        qem_tally tally = {0};
        qem_options trial = *options;
        trial.tally = &tally;
        const bool unguarded = limits.unguarded;
        if (!run_passes(cluster, &trial, &limits, scratch) || options->removed)
            return;
        arena_restore(scratch, mark); /* measuring needs nothing of the passes' */
        const bool worthwhile =
            unguarded == limits.unguarded && is_worth_measuring(cluster, &before, options);
        if (worthwhile && accept_try(cluster, &before, options, try, violations, scratch)) {
            if (options->tally)
                qem_tally_add(options->tally, tally);
            return;
        }
        arena_restore(scratch, mark);
        mesh_assign(cluster, &before);
        if (!worthwhile && !unguarded)
            return;
        limits.unguarded = false;
        const collapse_log made = limits.log;
        limits.log = (collapse_log){limits.earlier.items, .spare = spare};
        limits.earlier = made;
        limits.only_repeats = try + 1 >= COLLAPSING_TRIES;
    }
}
