#include "merge/finish.h"
#include "merge/schedule.h"
#include "mesh/packed.h"
#include "team/checkpoint.h"

/* The dense fragments are only sampled, so they need no stitching. */
static void fit_to_bin(mesh *cluster, store *dense, uint64_t bin, const qem_options *kernel, arena *scratch)
{
    const arena_mark outer = arena_save(scratch);
    size_t count = 0;
    const keyed *tickets = store_tickets(dense, bin, scratch, &count);
    uint64_t dense_faces = 0;
    for (size_t i = 0; i < count; i++) {
        const void *header = store_fetch(dense, bin, tickets[i], PACKED_HEADER_SIZE, scratch);
        dense_faces += header ? packed_face_count(header) : 0;
    }
    fit *fit = fit_begin(cluster, kernel, dense_faces, scratch);
    for (size_t i = 0; fit && i < count; i++) {
        const arena_mark mark = arena_save(scratch);
        const void *packed = store_fetch(dense, bin, tickets[i], SIZE_MAX, scratch);
        mesh fragment;
        if (packed && mesh_unpack(&fragment, cluster->layout, packed, scratch))
            fit_add(fit, &fragment, scratch);
        arena_restore(scratch, mark);
    }
    if (fit)
        fit_finish(fit, scratch);
    arena_restore(scratch, outer);
}

static void simplify_to(mesh *mesh, const qem_options *run, qem_pace pace, double faces, arena *scratch)
{
    qem_options kernel = kernel_at(*run, pace, faces > 0);
    kernel.limit =
        faces > 0 ? NO_COST_LIMIT : NO_COST_LIMIT - 1; /* a limit ends the passes when they thin out */
    kernel.target_faces = faces < mesh->face_count ? (uint32_t)faces : mesh->face_count;
    qem_simplify(mesh, &kernel, scratch);
}

static void take_to_target(mesh *mesh, store *dense, const qem_options *kernel, uint64_t target,
                           arena *scratch)
{
    /* Under an error limit one measured step is best: with no borders to move, more would only add up. */
    const bool in_stages = kernel->error_limit == 0;
    struct mesh own_dense;
    if (in_stages && !dense && needs_drafting(mesh->face_count, target))
        simplify_to(mesh, kernel, QEM_DRAFT, FIT_LEVEL * (double)target, scratch);
    if (!dense && !mesh_copy(&own_dense, mesh, scratch))
        return;
    if (in_stages)
        simplify_to(mesh, kernel, QEM_BRISK, CAREFUL_LEVEL * (double)target, scratch);
    simplify_to(mesh, kernel, QEM_CAREFUL, (double)target, scratch);
    if (target > 1 && mesh->face_count == target + 1) /* where every collapse removes two */
        simplify_to(mesh, kernel, QEM_CAREFUL, (double)target - 1, scratch);
    const qem_options fitting = kernel_at(*kernel, QEM_CAREFUL, target);
    if (!fit_is_wanted(kernel, mesh->face_count, target))
        return;
    if (dense)
        fit_to_bin(mesh, dense, 0, &fitting, scratch);
    else
        qem_fit(mesh, &own_dense, &fitting, scratch);
}

whittle_status finish_whole(const cluster_set *whole, store *dense, qem_options kernel, uint64_t target,
                            piece_set *result)
{
    arena *scratch = &whole->team->scratch;
    const arena_mark mark = arena_save(scratch);
    pieces_open(result, whole->team, whole->layout);
    const moment start = progress_now();
    mesh mesh;
    if (store_bin_count(whole->bins) &&
        mesh_join(&mesh, whole->layout, store_read(whole->bins, 0, STORE_CONSUME, scratch), false, scratch)) {
        take_to_target(&mesh, dense, &kernel, target, scratch);
        pieces_add(result, 0, &mesh);
    }
    progress_was_serial(&whole->team->progress, start);
    arena_restore(scratch, mark);
    return pieces_seal(result);
}

whittle_status finish_pieces(piece_set *landed, store *dense, qem_options kernel, piece_set *result)
{
    team *team = landed->team;
    pieces_open(result, team, &landed->layout);
    const size_t count = pieces_count(landed);
    checkpoint_begin_step(team);
    for (size_t i = 0; i < count && progress_step(team, i, count); i++) {
        const arena_mark mark = arena_save(&team->scratch);
        const uint64_t order = pieces_order(landed, i);
        mesh cluster;
        if (pieces_read(landed, i, STORE_CONSUME, &team->scratch, &cluster)) {
            if (!checkpoint_recall_cluster(team, order, &cluster, NULL)) {
                fit_to_bin(&cluster, dense, order / cluster_order(1), &kernel, &team->scratch);
                checkpoint_keep_cluster(team, &cluster, NULL);
            }
            pieces_add(result, order, &cluster);
        }
        arena_restore(&team->scratch, mark);
    }
    checkpoint_end_step(team);
    return pieces_seal(result);
}
