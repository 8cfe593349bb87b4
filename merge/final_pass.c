#include "merge/final_pass.h"
#include "measure/bound.h"
#include "merge/fit.h"
#include "merge/schedule.h"
#include "partition/fence.h"
#include <math.h>

static void simplify_to(mesh *mesh, const qem_options *run, qem_pass_kind pass_kind, double faces,
                        arena *scratch)
{
    qem_options kernel = kernel_at(*run, pass_kind, faces > 0);
    kernel.limit = faces > 0 ? NO_COST_LIMIT
                             : NO_COST_LIMIT - 1; /* under a limit, passes stop once they remove few faces */
    kernel.target_faces = (uint64_t)fmin(faces, (double)mesh_placed_faces(mesh));
    kernel.slack = QEM_SLACK;
    qem_simplify(mesh, &kernel, scratch);
}

/* What the result is fitted to: a distributed mesh's first cluster, or else a mesh. */
typedef struct dense_level {
    const distributed_mesh *bins;
    mesh own;
} dense_level;

/* `accurate_level` is the multiple of the target from which on the passes are accurate. */
static void reduce_and_fit(mesh *mesh, const dense_level *dense, const qem_options *kernel, uint64_t target,
                           double accurate_level, arena *scratch)
{
    /* Under an error limit one measured step is best: with no borders to move, more would only add up. A
     * fast pass that could remove little would cost as much as any other. */
    if (kernel->error_limit == 0 && (double)mesh_placed_faces(mesh) > 1.1 * accurate_level * (double)target)
        simplify_to(mesh, kernel, QEM_FAST, accurate_level * (double)target, scratch);
    simplify_to(mesh, kernel, QEM_ACCURATE, (double)target, scratch);
    const qem_options fitting = kernel_at(*kernel, QEM_ACCURATE, target);
    if (!fit_is_wanted(kernel, mesh_placed_faces(mesh), target))
        return;
    if (dense->bins)
        fit_to_bin(mesh, NULL, dense->bins, 0, &fitting, scratch);
    else
        qem_fit(mesh, &dense->own, &fitting,
                fit_refinements(dense->own.face_count / fmax(mesh->face_count, 1)), scratch);
}

/* Among a few dozen faces, one greedy choice can bar all the good ones after it, and double the largest
 * error. Tries are cheap there, so the one with the least is kept. */
static void keep_best_try(mesh *mesh, const dense_level *dense, const qem_options *kernel, uint64_t target,
                          arena *scratch)
{
    enum { TRIES = 6 };
    struct mesh best = *mesh;
    qem_tally best_tally = {0};
    double least = INFINITY;
    for (int try = 0; try < TRIES; try++) {
        struct mesh result;
        qem_tally tally = {0};
        qem_options options = *kernel;
        options.tally = &tally;
        distance_bound bound;
        if (!mesh_copy(&result, mesh, scratch))
            return;
        reduce_and_fit(&result, dense, &options, target, ACCURATE_LEVEL + try, scratch);
        if (!bound_distance(mesh, &result, &(bound_options){0}, scratch, &bound))
            return;
        const uint64_t faces = mesh_placed_faces(&result), best_faces = mesh_placed_faces(&best);
        if ((best_faces > target && faces < best_faces) || (faces <= target && bound.distance < least))
            best = result, best_tally = tally, least = bound.distance;
    }
    *mesh = best;
    qem_tally_add(kernel->tally, best_tally);
}

static void take_to_target(mesh *mesh, const distributed_mesh *bins, const qem_options *kernel,
                           uint64_t target, arena *scratch)
{
    enum { FEW_FACES = 128 };
    dense_level dense = {.bins = bins};
    if (kernel->error_limit == 0 && !bins && needs_matching(mesh_placed_faces(mesh), target))
        simplify_to(mesh, kernel, QEM_MATCHING, FIT_LEVEL * (double)target, scratch);
    const bool is_tiny = kernel->error_limit == 0 && target <= FEW_FACES;
    if (is_tiny)
        simplify_to(mesh, kernel, QEM_FAST, FIT_LEVEL * (double)target, scratch);
    if ((!bins || is_tiny) && !mesh_copy(&dense.own, mesh, scratch))
        return;
    dense.bins = is_tiny ? NULL : bins;
    if (is_tiny && mesh->face_count <= FIT_LEVEL * FEW_FACES)
        keep_best_try(mesh, &dense, kernel, target, scratch);
    else
        reduce_and_fit(mesh, &dense, kernel, target, ACCURATE_LEVEL, scratch);
}

typedef struct final_pass {
    const distributed_mesh *dense;
    qem_options kernel;
    uint64_t target;
} final_pass;

static void finish_cluster(work_unit *unit, void *context)
{
    final_pass *pass = context;
    const moment start = moment_now();
    pass->kernel.tally = tally_in(&unit->totals);
    pass->kernel.surroundings = fence_in(pass->kernel.fence, unit);
    take_to_target(&unit->mesh, pass->dense, &pass->kernel, pass->target, unit->scratch);
    add_time_since(&unit->task->progress.serial, start);
}

whittle_status run_final_pass(distributed_mesh *whole, const distributed_mesh *dense, qem_options kernel,
                              uint64_t target)
{
    cluster_map map = {finish_cluster, &(final_pass){dense->meshes ? dense : NULL, kernel, target},
                       CHUNK_CONSUME, .result = whole};
    const whittle_status status = map_clusters(whole, &map);
    qem_tally_add(kernel.tally, *tally_in(&map.totals));
    return status;
}
