/* The order of rounds: matching down to the level that the fit uses, then by cost, then the final pass. */
#include "simplify/simplify.h"
#include "merge/final_pass.h"
#include "merge/quota_pass.h"
#include "merge/schedule.h"
#include "partition/partition.h"
#include "simplify/dump.h"
#include "simplify/join.h"
#include "simplify/round.h"

typedef enum phase { JOINING, MATCHING, RANKING, NEARING, FINISHING, DONE } phase;

typedef struct simplifier {
    task *task;
    const simplify_goal *goal;
    uint64_t target; /* the goal's, or above it where that is out of reach */
    qem_options kernel;
    phase phase;
    distributed_mesh *mesh;
    distributed_mesh dense; /* the level to fit to, once one has been set aside */
    bool has_dense;
    saved_level *saved, *own; /* for the whole chain, and for this level */
    size_t level_count;
    qem_tally tally; /* on this rank, in this step */
    double first_triangles, first_progress, last_progress;
    whittle_simplify_report *report;
} simplifier;

/* Time goes with the triangles removed, and several times as much for those near the target. */
static double work_left(const simplifier *simplifier, double triangles)
{
    const double target = (double)simplifier->target;
    return triangles + 3 * fmin(triangles, FIT_LEVEL * target) - target;
}

static void begin_stage(const simplifier *simplifier, const char *name, double triangles_after)
{
    const double left = fmax(0, work_left(simplifier, triangles_after)) /
                        fmax(1, work_left(simplifier, simplifier->first_triangles));
    progress_stage(simplifier->task, name,
                   simplifier->last_progress -
                       left * (simplifier->last_progress - simplifier->first_progress));
}

static void replace_mesh(simplifier *simplifier, const distributed_mesh *next)
{
    distributed_close(simplifier->mesh);
    *simplifier->mesh = *next;
}

static bool is_small(const simplifier *simplifier)
{
    return simplifier->mesh->triangles <= FINAL_PASS_TRIANGLES;
}

/* Regroups the mesh under new borders, as one cluster if it is small. That consumes the
 * mesh, unless it is the first level past matching, which is set aside for the fit. */
static cluster_set regroup(simplifier *simplifier, partition *plan)
{
    const uint64_t triangles = simplifier->mesh->triangles;
    const bool set_aside = simplifier->target && simplifier->phase != MATCHING && !simplifier->has_dense &&
                           !is_small(simplifier);
    begin_stage(simplifier, "partition", 0.85 * (double)triangles + 0.15 * (double)simplifier->target);
    cluster_set clusters = {
        .task = simplifier->task, .layout = &simplifier->mesh->layout, .triangles = triangles};
    if ((simplifier->phase == MATCHING ? partition_plan_locally : partition_plan)(
            plan, simplifier->mesh, is_small(simplifier) ? UINT32_MAX : CLUSTER_TRIANGLES,
            simplifier->report->rounds++, &simplifier->task->scratch) != WHITTLE_OK)
        return clusters;
    clusters.count = plan->cluster_count;
    clusters.bins = partition_scatter(plan, simplifier->mesh, set_aside ? STORE_KEEP : STORE_CONSUME);
    if (!simplifier->report->clusters)
        simplifier->report->clusters = clusters.count;
    if (set_aside) {
        simplifier->dense = *simplifier->mesh;
        simplifier->has_dense = true;
        simplifier->own->dense = simplifier->own->mesh;
        simplifier->mesh->meshes = simplifier->mesh->samples = NULL;
    }
    distributed_close(simplifier->mesh);
    return clusters;
}

static round_goal goal_of_round(const simplifier *simplifier, double triangles)
{
    const double target = (double)simplifier->target;
    if (simplifier->phase == NEARING)
        return (round_goal){(uint64_t)(QUOTA_LEVEL * target), simplifier->target};
    const double aim = simplifier->phase == MATCHING ? fmax(triangles / 9, FIT_LEVEL * target)
                                                     : fmax(triangles / 6, ACCURATE_LEVEL * target);
    return (round_goal){(uint64_t)aim,
                        target > 0 ? (uint64_t)fmin(triangles, fmax(aim / 2, 1.3 * target)) : 0};
}

/* Gives whether another such round is worth it. Under an error limit it is not, once the rounds fall well
 * short of their goals or have used most of their kind of pass's allowance. */
static bool run_round(simplifier *simplifier, qem_pass_kind pass_kind)
{
    partition plan;
    const cluster_set clusters = regroup(simplifier, &plan);
    const round_goal goal = goal_of_round(simplifier, (double)clusters.triangles);
    if (!task_failed(simplifier->task)) {
        begin_stage(simplifier, "simplify", (double)goal.triangles);
        distributed_mesh next;
        uint64_t stuck = 0;
        qem_options kernel = kernel_at(simplifier->kernel, pass_kind, simplifier->target);
        kernel.error_limit *= simplifier->phase == NEARING && simplifier->target ? NEARING_ALLOWANCE : 1;
        round_run(&clusters, kernel, goal, &next, &stuck);
        simplifier->target = qem_attainable(simplifier->goal->triangles, stuck);
        replace_mesh(simplifier, &next);
    }
    store_destroy(clusters.bins);
    const uint64_t left = simplifier->mesh->triangles;
    const double allowance = kernel_at(simplifier->kernel, pass_kind, simplifier->target).error_limit;
    return (left < clusters.triangles - clusters.triangles / 8 &&
            (allowance == 0 ||
             (left < goal.triangles + goal.triangles / 2 && simplifier->mesh->error < allowance / 2)));
}

/* The dense level in the clusters of `plan`; NULL if none was set aside. */
static store *scatter_dense(simplifier *simplifier, const partition *plan)
{
    store *dense = simplifier->has_dense && collective_status(simplifier->task) == WHITTLE_OK
                       ? partition_scatter(plan, &simplifier->dense, STORE_CONSUME)
                       : NULL;
    distributed_close(&simplifier->dense);
    simplifier->has_dense = false;
    return dense;
}

static void finish_on_one_rank(simplifier *simplifier)
{
    partition plan;
    const cluster_set whole = regroup(simplifier, &plan);
    store *dense = scatter_dense(simplifier, &plan);
    if (!task_failed(simplifier->task)) {
        begin_stage(simplifier, "merge", 0);
        distributed_mesh next;
        finish_whole(&whole, dense, simplifier->kernel, simplifier->goal->triangles, &next);
        replace_mesh(simplifier, &next);
    }
    store_destroy(dense);
    store_destroy(whole.bins);
}

static void fit_chunks(simplifier *simplifier, const partition *quota_plan)
{
    const qem_options kernel = kernel_at(simplifier->kernel, QEM_ACCURATE, simplifier->target);
    begin_stage(simplifier, "fit", 0);
    store *dense = simplifier->has_dense && collective_status(simplifier->task) == WHITTLE_OK
                       ? partition_scatter(quota_plan, &simplifier->dense, STORE_KEEP)
                       : NULL;
    if (!dense)
        return;
    distributed_mesh next;
    const whittle_status status = fit_clusters(simplifier->mesh, dense, kernel, &next);
    replace_mesh(simplifier, &next);
    store_destroy(dense);

    partition plan;
    if (status != WHITTLE_OK ||
        partition_plan(&plan, simplifier->mesh, CLUSTER_TRIANGLES, simplifier->report->rounds,
                       &simplifier->task->scratch) != WHITTLE_OK)
        return;
    const cluster_set clusters = {simplifier->task, &simplifier->mesh->layout,
                                  partition_scatter(&plan, simplifier->mesh, STORE_CONSUME),
                                  plan.cluster_count, simplifier->mesh->triangles};
    dense = scatter_dense(simplifier, &plan);
    if (dense) {
        fit_borders(&clusters, dense, kernel, &next);
        replace_mesh(simplifier, &next);
    }
    store_destroy(dense);
    store_destroy(clusters.bins);
}

/* Gives true when the mesh is still above the target, and moved borders may let it go further. */
static bool land(simplifier *simplifier)
{
    partition plan;
    const cluster_set clusters = regroup(simplifier, &plan);
    if (!task_failed(simplifier->task)) {
        begin_stage(simplifier, "merge", (double)simplifier->target);
        distributed_mesh next;
        run_quota_pass(&clusters, kernel_at(simplifier->kernel, QEM_ACCURATE, simplifier->target),
                       simplifier->target, &next);
        replace_mesh(simplifier, &next);
    }
    store_destroy(clusters.bins);
    const uint64_t left = simplifier->mesh->triangles;
    if (left > simplifier->target &&
        (is_small(simplifier) || clusters.triangles - left > (left - simplifier->target) / 16))
        return true;
    if (!task_failed(simplifier->task) && fit_is_wanted(&simplifier->kernel, left, simplifier->target))
        fit_chunks(simplifier, &plan);
    return false;
}

/* Gives whether the phase has more to do. */
static bool take_step(simplifier *simplifier)
{
    const double above =
        is_small(simplifier) ? 0 : (double)simplifier->mesh->triangles / fmax((double)simplifier->target, 1);
    switch (simplifier->phase) {
    case JOINING:
        begin_stage(simplifier, "join",
                    0.8 * (double)simplifier->mesh->triangles + 0.2 * (double)simplifier->target);
        simplifier->report->joins = join_cracks(simplifier->mesh, simplifier->goal);
        return false;
    case MATCHING:
        return !is_small(simplifier) && needs_matching(simplifier->mesh->triangles, simplifier->target) &&
               run_round(simplifier, QEM_MATCHING);
    case RANKING:
        return above > 1.4 * ACCURATE_LEVEL && run_round(simplifier, QEM_FAST);
    case NEARING:
        return above > 1.35 && run_round(simplifier, QEM_ACCURATE);
    case FINISHING:
        if (!is_small(simplifier))
            return simplifier->target && land(simplifier);
        finish_on_one_rank(simplifier);
        return false;
    default:
        return false;
    }
}

static const char *obstacle_of(const simplifier *simplifier)
{
    const qem_options *kernel = &simplifier->kernel;
    const bool locks = kernel->lock_open_borders || kernel->importance;
    if (!simplifier->goal->triangles || simplifier->mesh->triangles <= simplifier->goal->triangles ||
        kernel->error_limit > 0)
        return NULL;
    if (locks && kernel->keep_topology)
        return "locked vertices and the kept topology hold most of them, and the shape needs the rest";
    if (locks)
        return "locked vertices hold most of them, and the shape needs the rest";
    if (kernel->keep_topology)
        return "the kept topology (holes, handles and components) holds most of them, and the shape needs "
               "the rest";
    return "every remaining collapse would fold the surface, or leave it less manifold";
}

/* Each earlier level's result is kept too, so that a resumed run writes all its outputs. */
static void save(simplifier *simplifier)
{
    saved_level *own = simplifier->own;
    *own = (saved_level){true,
                         simplifier->has_dense,
                         simplifier->phase,
                         simplifier->target,
                         checkpoint_save_chunks(simplifier->mesh),
                         simplifier->has_dense ? own->dense : (saved_step){0},
                         *simplifier->report};
    saved_step *needed = ARENA_NEW(&simplifier->task->scratch, saved_step, 2 * simplifier->level_count);
    for (size_t i = 0; needed && i < simplifier->level_count; i++) {
        needed[2 * i] = simplifier->saved[i].mesh;
        needed[2 * i + 1] = simplifier->saved[i].dense;
    }
    checkpoint_seal(simplifier->task, simplifier->saved, needed, 2 * simplifier->level_count);
}

static void restore(simplifier *simplifier)
{
    const saved_level *own = simplifier->own;
    const layout layout = simplifier->mesh->layout;
    simplifier->phase = own->phase;
    simplifier->target = own->target;
    simplifier->has_dense = own->has_dense;
    *simplifier->report = own->report;
    if (own->has_dense && !own->dense.number)
        simplifier->dense = *simplifier->mesh;
    else
        distributed_close(simplifier->mesh);
    progress_stage(simplifier->task, "resume", 0);
    checkpoint_load_chunks(simplifier->mesh, simplifier->task, &layout, own->mesh);
    if (own->has_dense && own->dense.number)
        checkpoint_load_chunks(&simplifier->dense, simplifier->task, &layout, own->dense);
}

static void advance(simplifier *simplifier)
{
    const bool joining = simplifier->phase == JOINING;
    const uint32_t round = simplifier->report->rounds;
    if (!take_step(simplifier))
        simplifier->phase++;
    if (joining && simplifier->mesh->triangles <= simplifier->target)
        simplifier->phase = DONE;
    if ((!joining && simplifier->report->rounds == round) ||
        collective_status(simplifier->task) != WHITTLE_OK)
        return;
    comm_sum(simplifier->task, (uint64_t *)&simplifier->tally, QEM_TALLY_COUNTS);
    /* Cutting a handle at a border opens a hole, so a step can gain some. */
    simplifier->report->closed_holes =
        (uint64_t)fmax(0, (double)(int64_t)(simplifier->report->closed_holes + simplifier->tally.holes));
    simplifier->report->cut_handles += simplifier->tally.handles;
    simplifier->report->dropped_components += simplifier->tally.components;
    simplifier->report->lost_texture_islands += simplifier->tally.texture_islands;
    simplifier->tally = (qem_tally){0};
    if (simplifier->goal->dump && !joining)
        dump_round(simplifier->mesh, simplifier->goal, round);
    if (simplifier->task->checkpoint)
        save(simplifier);
}

whittle_status simplify_mesh(distributed_mesh *mesh, const simplify_goal *goal, double until,
                             saved_level *saved, size_t level_count, whittle_simplify_report *report)
{
    simplifier simplifier = {.task = mesh->task,
                             .goal = goal,
                             .target = goal->triangles,
                             .kernel = goal_kernel(goal),
                             .phase = goal->join > 0 && !goal->level      ? JOINING
                                      : mesh->triangles > goal->triangles ? MATCHING
                                                                          : DONE,
                             .saved = saved,
                             .own = &saved[goal->level],
                             .level_count = level_count,
                             .mesh = mesh,
                             .first_triangles = (double)mesh->triangles,
                             .first_progress = mesh->task->progress.to,
                             .last_progress = until,
                             .report = report};
    simplifier.kernel.tally = &simplifier.tally;
    if (simplifier.own->is_saved)
        restore(&simplifier);
    else if (goal->level)
        simplifier.own->mesh = simplifier.own[-1].mesh;
    while (simplifier.phase != DONE && collective_status(simplifier.task) == WHITTLE_OK) {
        const arena_mark mark = arena_save(&simplifier.task->scratch);
        advance(&simplifier);
        arena_restore(&simplifier.task->scratch, mark);
    }
    distributed_close(&simplifier.dense);
    report->target_triangles = goal->triangles;
    report->output_triangles = mesh->triangles;
    report->error_bound = simplifier.kernel.error_limit > 0 ? mesh->error : 0;
    report->obstacle = obstacle_of(&simplifier);
    return collective_status(simplifier.task);
}
