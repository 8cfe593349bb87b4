#include "merge/final_pass.h"
#include "checkpoint/checkpoint.h"
#include "measure/bound.h"
#include "merge/schedule.h"
#include "mesh/packed.h"
#include "qem/band.h"

/* A refinement takes 1 to 2% off the mean error, for time that goes with the result's size. After a mild
 * reduction a second one would be a tenth of the run. */
static int refinements_at(double density)
{
    return density < FIT_LEVEL / 2 ? 1 : 2;
}

/* Fits all of the cluster, or only its band if that is not NULL. The dense submeshes are only sampled, so
 * they need no stitching. */
static void fit_to_bin(mesh *cluster, band *band, store *dense, uint64_t bin, const qem_options *kernel,
                       arena *scratch)
{
    const arena_mark outer = arena_save(scratch);
    size_t count = 0;
    const keyed *tickets = store_tickets(dense, bin, scratch, &count);
    uint64_t dense_faces = 0;
    for (size_t i = 0; i < count; i++) {
        const void *header = store_fetch(dense, bin, tickets[i], PACKED_HEADER_SIZE, scratch);
        dense_faces += header ? packed_face_count(header) : 0;
    }
    const double density = (double)dense_faces / fmax(cluster->face_count, 1);
    fit *fit = fit_begin(band ? &band->mesh : cluster, kernel, dense_faces, density, scratch);
    for (size_t i = 0; fit && i < count; i++) {
        const arena_mark mark = arena_save(scratch);
        const void *packed = store_fetch(dense, bin, tickets[i], SIZE_MAX, scratch);
        mesh submesh;
        if (packed && mesh_unpack(&submesh, cluster->layout, packed, scratch)) {
            if (band)
                band_filter(band, &submesh);
            fit_add(fit, &submesh, scratch);
        }
        arena_restore(scratch, mark);
    }
    if (fit)
        fit_finish(fit, band ? 0 : refinements_at(density), scratch);
    arena_restore(scratch, outer);
}

static void simplify_to(mesh *mesh, const qem_options *run, qem_pass_kind pass_kind, double faces,
                        arena *scratch)
{
    qem_options kernel = kernel_at(*run, pass_kind, faces > 0);
    kernel.limit =
        faces > 0 ? NO_COST_LIMIT : NO_COST_LIMIT - 1; /* a limit ends the passes when they thin out */
    kernel.target_faces = faces < mesh->face_count ? (uint32_t)faces : mesh->face_count;
    kernel.slack = QEM_SLACK;
    qem_simplify(mesh, &kernel, scratch);
}

/* What the result is fitted to: a store's first bin, or else a mesh. */
typedef struct dense_level {
    store *bins;
    mesh own;
} dense_level;

/* `accurate_level` is the multiple of the target from which on the passes are accurate. */
static void reduce_and_fit(mesh *mesh, const dense_level *dense, const qem_options *kernel, uint64_t target,
                           double accurate_level, arena *scratch)
{
    /* Under an error limit one measured step is best: with no borders to move, more would only add up. */
    if (kernel->error_limit == 0)
        simplify_to(mesh, kernel, QEM_FAST, accurate_level * (double)target, scratch);
    simplify_to(mesh, kernel, QEM_ACCURATE, (double)target, scratch);
    const qem_options fitting = kernel_at(*kernel, QEM_ACCURATE, target);
    if (!fit_is_wanted(kernel, mesh->face_count, target))
        return;
    if (dense->bins)
        fit_to_bin(mesh, NULL, dense->bins, 0, &fitting, scratch);
    else
        qem_fit(mesh, &dense->own, &fitting,
                refinements_at(dense->own.face_count / fmax(mesh->face_count, 1)), scratch);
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
        const bool nearer_target = best.face_count > target && result.face_count < best.face_count;
        if (nearer_target || (result.face_count <= target && bound.distance < least))
            best = result, best_tally = tally, least = bound.distance;
    }
    *mesh = best;
    qem_tally_add(kernel->tally, best_tally);
}

static void take_to_target(mesh *mesh, store *bins, const qem_options *kernel, uint64_t target,
                           arena *scratch)
{
    enum { FEW_FACES = 128 };
    dense_level dense = {.bins = bins};
    if (kernel->error_limit == 0 && !bins && needs_matching(mesh->face_count, target))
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

whittle_status finish_whole(const cluster_set *whole, store *dense, qem_options kernel, uint64_t target,
                            distributed_mesh *result)
{
    arena *scratch = &whole->task->scratch;
    const arena_mark mark = arena_save(scratch);
    distributed_open(result, whole->task, whole->layout);
    const moment start = progress_now();
    mesh mesh;
    if (store_bin_count(whole->bins) &&
        mesh_join(&mesh, whole->layout, store_read(whole->bins, 0, STORE_CONSUME, scratch), false, scratch)) {
        take_to_target(&mesh, dense, &kernel, target, scratch);
        chunk_add(result, 0, &mesh);
    }
    progress_was_serial(&whole->task->progress, start);
    arena_restore(scratch, mark);
    return distributed_seal(result);
}

static void fit_cluster(mesh *cluster, store *dense, uint64_t bin, const qem_options *kernel, arena *scratch)
{
    fit_to_bin(cluster, NULL, dense, bin, kernel, scratch);
    for (vertex *at = cluster->vertices; at < cluster->vertices + cluster->vertex_count; at++)
        at->tag |= at->tag & VERTEX_LOCKED ? VERTEX_UNFITTED : 0;
}

static void fit_band(mesh *cluster, store *dense, uint64_t bin, const qem_options *kernel, arena *scratch)
{
    band *band = band_extract(cluster, scratch);
    if (band)
        fit_to_bin(cluster, band, dense, bin, kernel, scratch);
    if (band && !arena_failed(scratch))
        band_apply(band);
}

/* Bin n of `clusters` has the faces of cluster n / `spacing`. */
static whittle_status fit_bins(const cluster_set *clusters, uint64_t spacing, __typeof__(fit_band) *fit_one,
                               store *dense, const qem_options *kernel, distributed_mesh *result)
{
    task *task = clusters->task;
    distributed_open(result, task, clusters->layout);
    const size_t count = store_bin_count(clusters->bins);
    checkpoint_begin_step(task);
    for (size_t i = 0; i < count && progress_step(task, i, count); i++) {
        const arena_mark mark = arena_save(&task->scratch);
        const uint64_t bin = store_bin(clusters->bins, i), number = bin / spacing;
        mesh cluster;
        if (cluster_read(clusters->bins, bin, clusters->layout, STORE_CONSUME, &task->scratch, &cluster)) {
            if (!checkpoint_recall_cluster(task, number, &cluster, NULL, 0)) {
                fit_one(&cluster, dense, number, kernel, &task->scratch);
                checkpoint_keep_cluster(task, &cluster, NULL, 0);
            }
            chunk_add(result, cluster_order(number), &cluster);
        }
        arena_restore(&task->scratch, mark);
    }
    checkpoint_end_step(task);
    return distributed_seal(result);
}

whittle_status fit_clusters(distributed_mesh *landed, store *dense, qem_options kernel,
                            distributed_mesh *result)
{
    const cluster_set clusters = {.task = landed->task, .layout = &landed->layout, .bins = landed->meshes};
    return fit_bins(&clusters, cluster_order(1), fit_cluster, dense, &kernel, result);
}

whittle_status fit_borders(const cluster_set *clusters, store *dense, qem_options kernel,
                           distributed_mesh *result)
{
    return fit_bins(clusters, 1, fit_band, dense, &kernel, result);
}
