#include "qem/bounded.h"
#include "measure/bound.h"
#include "measure/nearest.h"
#include "measure/overlay.h"
#include "qem/guard.h"
#include "qem/passes.h"
#include <string.h>

/* The later tries make no new collapses, and hold more and more rings of points around each stray. */
enum { MOST_TRIES = 14, TRIES_THAT_GO_ON = 7 };

/* The guard's share of the allowance. A redo costs an early kind of pass more than a few triangles do. */
static const double LAST_TOLERANCE = 0.9, EARLY_TOLERANCE = 0.8;
static const float WORTHWHILE_SHARE = 0.6f; /* of the faces, left */

void undo_step(mesh *cluster, const mesh *before)
{
    memcpy(cluster->vertices, before->vertices, before->vertex_count * sizeof(vertex));
    if (before->layout->width)
        memcpy(cluster->attributes, before->attributes,
               sizeof(attribute_word) * before->vertex_count * before->layout->width);
    memcpy(cluster->corners, before->corners, 3 * sizeof(local_index) * before->face_count);
    cluster->vertex_count = before->vertex_count;
    cluster->face_count = before->face_count;
}

/* Marks the faces of `before` that lie under the marked faces of `after`. */
static void mark_faces_under(const mesh *before, const mesh *after, bool *const strayed[2], arena *scratch)
{
    static const double weights[][3] = {{0.5, 0.5, 0}, {0, 0.5, 0.5}, {0.5, 0, 0.5}, {0.34, 0.33, 0.33},
                                        {1, 0, 0},     {0, 1, 0},     {0, 0, 1}};
    enum { SAMPLES = sizeof weights / sizeof *weights };
    nearest_index index = {0};
    for (size_t face = 0; face < after->face_count; face++) {
        if (!strayed[1][face] || (!index.face_count && !nearest_build(&index, before, scratch)))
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
            strayed[0][hits[i].face] = true;
    }
}

bool accept_step(mesh *cluster, const mesh *before, const qem_options *options, bool *const strayed[2],
                 arena *scratch)
{
    const double limit = options->error_limit - before->error;
    const bound_options wanted = {
        .enough = fmin(options->error_enough, limit), .limit = limit, .excluded = {strayed[0], strayed[1]}};
    if (arena_failed(scratch) || !(limit > 0))
        return false;
    distance_bound bound = {.distance =
                                SIMD_PICK(overlay_bound)(before, cluster, wanted.enough, NULL, scratch)};
    if (!(bound.distance <= limit) && !bound_distance(before, cluster, &wanted, scratch, &bound))
        return false;
    if (!bound.excluded_count)
        cluster->error = fmin(before->error + bound.distance, options->error_limit);
    return !bound.excluded_count;
}

/* Where a try strays, the vertices get a strike. */
static bool judge_try(mesh *cluster, const mesh *before, const qem_options *options, int try,
                      uint8_t *strikes, arena *scratch)
{
    bool *const strayed[2] = {ARENA_NEW(scratch, bool, before->face_count),
                              ARENA_NEW(scratch, bool, cluster->face_count)};
    if (accept_step(cluster, before, options, strayed, scratch))
        return true;
    const local_index *points = arena_failed(scratch) ? NULL : mesh_points(before, scratch);
    if (!points)
        return false;
    mark_faces_under(before, cluster, strayed, scratch);
    bool *near = ARENA_ZEROED(scratch, bool, before->vertex_count);
    const size_t corners = near ? 3 * (size_t)before->face_count : 0;
    for (int ring = 0; ring < (try < TRIES_THAT_GO_ON ? 1 : 1 << (try - TRIES_THAT_GO_ON)); ring++) {
        for (size_t corner = 0; corner < corners; corner++)
            near[points[before->corners[corner]]] |= strayed[0][corner / 3];
        for (size_t corner = 0; corner < corners; corner++)
            strayed[0][corner / 3] |= near[points[before->corners[corner]]];
    }
    for (local_index v = 0; near && v < before->vertex_count; v++)
        if (near[points[v]])
            strikes[v] = try + 1 < TRIES_THAT_GO_ON && strikes[v] < HOLDING_STRIKES
                             ? (uint8_t)(strikes[v] + 1)
                             : HOLDING_STRIKES;
    return false;
}

/* An early step that does little is not worth the part of the allowance that it would use up. */
static bool is_worth_measuring(const mesh *cluster, const mesh *before, const qem_options *options)
{
    return cluster->face_count < before->face_count &&
           (options->pass_kind == QEM_ACCURATE || cluster->face_count <= options->target_faces + 1 ||
            (float)cluster->face_count < WORTHWHILE_SHARE * (float)before->face_count);
}

void simplify_within_limit(mesh *cluster, const qem_options *options, arena *scratch)
{
    mesh before;
    uint8_t *strikes = ARENA_ZEROED(scratch, uint8_t, cluster->vertex_count);
    collapse_log logs[2] = {{ARENA_NEW(scratch, logged_collapse, cluster->vertex_count), 0, 0},
                            {ARENA_NEW(scratch, logged_collapse, cluster->vertex_count), 0, 0}};
    if (!mesh_copy(&before, cluster, scratch))
        return;
    const double share = options->pass_kind == QEM_ACCURATE ? LAST_TOLERANCE : EARLY_TOLERANCE;
    restraint restraint = {share * (options->error_limit - before.error),
                           options->pass_kind != QEM_ACCURATE && !options->removed,
                           strikes,
                           logs[0],
                           logs[1],
                           false};
    for (int try = 0; try < MOST_TRIES; try++) {
        const arena_mark mark = arena_save(scratch);
        qem_tally tally = {0};
        qem_options trial = *options;
        trial.tally = &tally;
        const bool hopeful = restraint.hopeful;
        if (!run_passes(cluster, &trial, &restraint, scratch) || options->removed)
            return;
        const bool worthwhile = hopeful == restraint.hopeful && is_worth_measuring(cluster, &before, options);
        if (worthwhile && judge_try(cluster, &before, options, try, strikes, scratch)) {
            if (options->tally)
                qem_tally_add(options->tally, tally);
            return;
        }
        arena_restore(scratch, mark);
        undo_step(cluster, &before);
        if (!worthwhile && !hopeful)
            return;
        restraint.hopeful = false;
        const collapse_log made = restraint.log;
        restraint.log = (collapse_log){restraint.earlier.items, 0, 0};
        restraint.earlier = made;
        restraint.only_repeats = try + 1 >= TRIES_THAT_GO_ON;
    }
}
