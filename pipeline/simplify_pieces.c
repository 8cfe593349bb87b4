/* The order of rounds: draft down to the level that the fit uses, then by cost, then the final pass. */
#include "pipeline/simplify_pieces.h"
#include "merge/finish.h"
#include "merge/landing.h"
#include "merge/round.h"
#include "merge/schedule.h"
#include "partition/partition.h"
#include "pipeline/simplify_cracks.h"
#include "pipeline/simplify_dump.h"

typedef enum phase { JOINING, DRAFTING, RANKING, NEARING, FINISHING, DONE } phase;

typedef struct run {
    team *team;
    const simplify_goal *goal;
    uint64_t target; /* the goal's, or above it where that is out of reach */
    qem_options kernel;
    phase phase;
    piece_set *mesh;
    piece_set dense; /* the level to fit to, once one has been set aside */
    bool has_dense;
    saved_level *saved, *own; /* for the whole chain, and for this level */
    size_t level_count;
    qem_tally tally; /* on this rank, in this step */
    double first_triangles, first_progress, last_progress;
    whittle_simplify_report *report;
} run;

/* Time goes with the triangles removed, and several times as much for those near the target. */
static double work_left(const run *run, double triangles)
{
    const double target = (double)run->target;
    return triangles + 3 * fmin(triangles, FIT_LEVEL * target) - target;
}

static void begin_stage(const run *run, const char *name, double triangles_after)
{
    const double left =
        fmax(0, work_left(run, triangles_after)) / fmax(1, work_left(run, run->first_triangles));
    progress_stage(run->team, name, run->last_progress - left * (run->last_progress - run->first_progress));
}

static void replace_mesh(run *run, const piece_set *next)
{
    pieces_close(run->mesh);
    *run->mesh = *next;
}

static bool is_small(const run *run)
{
    return run->mesh->triangles <= FINAL_PASS_TRIANGLES;
}

/* Regroups the mesh under new borders, as one cluster if it is small. That consumes the
 * mesh, unless it is the first level past drafting, which is set aside for the fit. */
static cluster_set regroup(run *run, partition *plan)
{
    const uint64_t triangles = run->mesh->triangles;
    const bool set_aside = run->target && run->phase != DRAFTING && !run->has_dense && !is_small(run);
    begin_stage(run, "partition", 0.85 * (double)triangles + 0.15 * (double)run->target);
    cluster_set clusters = {.team = run->team, .layout = &run->mesh->layout, .triangles = triangles};
    if ((run->phase == DRAFTING ? partition_plan_locally : partition_plan)(
            plan, run->mesh, is_small(run) ? UINT32_MAX : CLUSTER_TRIANGLES, run->report->rounds++,
            &run->team->scratch) != WHITTLE_OK)
        return clusters;
    clusters.count = plan->cluster_count;
    clusters.bins = partition_scatter(plan, run->mesh, set_aside ? STORE_KEEP : STORE_CONSUME);
    if (!run->report->clusters)
        run->report->clusters = clusters.count;
    if (set_aside) {
        run->dense = *run->mesh;
        run->has_dense = true;
        run->own->dense = run->own->mesh;
        run->mesh->meshes = run->mesh->samples = NULL;
    }
    pieces_close(run->mesh);
    return clusters;
}

static round_goal goal_of_round(const run *run, double triangles)
{
    const double target = (double)run->target;
    if (run->phase == NEARING)
        return (round_goal){(uint64_t)(LANDING_LEVEL * target), run->target};
    const double aim = run->phase == DRAFTING ? fmax(triangles / 9, FIT_LEVEL * target)
                                              : fmax(triangles / 6, CAREFUL_LEVEL * target);
    return (round_goal){(uint64_t)aim,
                        target > 0 ? (uint64_t)fmin(triangles, fmax(aim / 2, 1.3 * target)) : 0};
}

/* Gives whether another such round is worth it. Under an error limit it is not, once the rounds fall well
 * short of their goals or have used most of their pace's allowance. */
static bool run_round(run *run, qem_pace pace)
{
    partition plan;
    const cluster_set clusters = regroup(run, &plan);
    const round_goal goal = goal_of_round(run, (double)clusters.triangles);
    if (!team_failed(run->team)) {
        begin_stage(run, "simplify", (double)goal.triangles);
        piece_set next;
        uint64_t stuck = 0;
        qem_options kernel = kernel_at(run->kernel, pace, run->target);
        kernel.error_limit *= run->phase == NEARING && run->target ? NEARING_ALLOWANCE : 1;
        round_run(&clusters, kernel, goal, &next, &stuck);
        run->target = qem_attainable(run->goal->triangles, stuck);
        replace_mesh(run, &next);
    }
    store_destroy(clusters.bins);
    const uint64_t left = run->mesh->triangles;
    const double allowance = kernel_at(run->kernel, pace, run->target).error_limit;
    return (
        left < clusters.triangles - clusters.triangles / 8 &&
        (allowance == 0 || (left < goal.triangles + goal.triangles / 2 && run->mesh->error < allowance / 2)));
}

/* The dense level in the clusters of `plan`; NULL if none was set aside. */
static store *scatter_dense(run *run, const partition *plan)
{
    store *dense = run->has_dense && team_agree(run->team) == WHITTLE_OK
                       ? partition_scatter(plan, &run->dense, STORE_CONSUME)
                       : NULL;
    pieces_close(&run->dense);
    run->has_dense = false;
    return dense;
}

static void finish_on_one_rank(run *run)
{
    partition plan;
    const cluster_set whole = regroup(run, &plan);
    store *dense = scatter_dense(run, &plan);
    if (!team_failed(run->team)) {
        begin_stage(run, "merge", 0);
        piece_set next;
        finish_whole(&whole, dense, run->kernel, run->goal->triangles, &next);
        replace_mesh(run, &next);
    }
    store_destroy(dense);
    store_destroy(whole.bins);
}

static void fit_pieces(run *run, const partition *landing_plan)
{
    const qem_options kernel = kernel_at(run->kernel, QEM_CAREFUL, run->target);
    begin_stage(run, "fit", 0);
    store *dense = run->has_dense && team_agree(run->team) == WHITTLE_OK
                       ? partition_scatter(landing_plan, &run->dense, STORE_KEEP)
                       : NULL;
    if (!dense)
        return;
    piece_set next;
    const whittle_status status = fit_landed(run->mesh, dense, kernel, &next);
    replace_mesh(run, &next);
    store_destroy(dense);

    partition plan;
    if (status != WHITTLE_OK || partition_plan(&plan, run->mesh, CLUSTER_TRIANGLES, run->report->rounds,
                                               &run->team->scratch) != WHITTLE_OK)
        return;
    const cluster_set clusters = {run->team, &run->mesh->layout,
                                  partition_scatter(&plan, run->mesh, STORE_CONSUME), plan.cluster_count,
                                  run->mesh->triangles};
    dense = scatter_dense(run, &plan);
    if (dense) {
        fit_borders(&clusters, dense, kernel, &next);
        replace_mesh(run, &next);
    }
    store_destroy(dense);
    store_destroy(clusters.bins);
}

/* Gives true when the mesh is still above the target, and moved borders may let it go further. */
static bool land(run *run)
{
    partition plan;
    const cluster_set clusters = regroup(run, &plan);
    if (!team_failed(run->team)) {
        begin_stage(run, "merge", (double)run->target);
        piece_set next;
        land_on_target(&clusters, kernel_at(run->kernel, QEM_CAREFUL, run->target), run->target, &next);
        replace_mesh(run, &next);
    }
    store_destroy(clusters.bins);
    const uint64_t left = run->mesh->triangles;
    if (left > run->target && (is_small(run) || clusters.triangles - left > (left - run->target) / 16))
        return true;
    if (!team_failed(run->team) && fit_is_wanted(&run->kernel, left, run->target))
        fit_pieces(run, &plan);
    return false;
}

/* Gives whether the phase has more to do. */
static bool take_step(run *run)
{
    const double above = is_small(run) ? 0 : (double)run->mesh->triangles / fmax((double)run->target, 1);
    switch (run->phase) {
    case JOINING:
        begin_stage(run, "join", 0.8 * (double)run->mesh->triangles + 0.2 * (double)run->target);
        run->report->joins = join_cracks(run->mesh, run->goal);
        return false;
    case DRAFTING:
        return !is_small(run) && needs_drafting(run->mesh->triangles, run->target) &&
               run_round(run, QEM_DRAFT);
    case RANKING:
        return above > 1.4 * CAREFUL_LEVEL && run_round(run, QEM_BRISK);
    case NEARING:
        return above > 1.35 && run_round(run, QEM_CAREFUL);
    case FINISHING:
        if (!is_small(run))
            return run->target && land(run);
        finish_on_one_rank(run);
        return false;
    default:
        return false;
    }
}

static const char *obstacle_of(const run *run)
{
    const qem_options *kernel = &run->kernel;
    const bool locks = kernel->lock_open_borders || kernel->importance;
    if (!run->goal->triangles || run->mesh->triangles <= run->goal->triangles || kernel->error_limit > 0)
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
static void save(run *run)
{
    saved_level *own = run->own;
    *own = (saved_level){true,
                         run->has_dense,
                         run->phase,
                         run->target,
                         checkpoint_save_pieces(run->mesh),
                         run->has_dense ? own->dense : (saved_step){0},
                         *run->report};
    saved_step *needed = ARENA_NEW(&run->team->scratch, saved_step, 2 * run->level_count);
    for (size_t i = 0; needed && i < run->level_count; i++) {
        needed[2 * i] = run->saved[i].mesh;
        needed[2 * i + 1] = run->saved[i].dense;
    }
    checkpoint_seal(run->team, run->saved, needed, 2 * run->level_count);
}

static void restore(run *run)
{
    const saved_level *own = run->own;
    const layout layout = run->mesh->layout;
    run->phase = own->phase;
    run->target = own->target;
    run->has_dense = own->has_dense;
    *run->report = own->report;
    if (own->has_dense && !own->dense.number)
        run->dense = *run->mesh;
    else
        pieces_close(run->mesh);
    progress_stage(run->team, "resume", 0);
    checkpoint_load_pieces(run->mesh, run->team, &layout, own->mesh);
    if (own->has_dense && own->dense.number)
        checkpoint_load_pieces(&run->dense, run->team, &layout, own->dense);
}

static void advance(run *run)
{
    const bool joining = run->phase == JOINING;
    const uint32_t round = run->report->rounds;
    if (!take_step(run))
        run->phase++;
    if (joining && run->mesh->triangles <= run->target)
        run->phase = DONE;
    if ((!joining && run->report->rounds == round) || team_agree(run->team) != WHITTLE_OK)
        return;
    team_sum(run->team, (uint64_t *)&run->tally, QEM_TALLY_COUNTS);
    /* Cutting a handle at a border opens a hole, so a step can gain some. */
    run->report->closed_holes =
        (uint64_t)fmax(0, (double)(int64_t)(run->report->closed_holes + run->tally.holes));
    run->report->cut_handles += run->tally.handles;
    run->report->dropped_components += run->tally.components;
    run->report->lost_texture_islands += run->tally.texture_islands;
    run->tally = (qem_tally){0};
    if (run->goal->dump && !joining)
        dump_round(run->mesh, run->goal, round);
    if (run->team->checkpoint)
        save(run);
}

whittle_status simplify_pieces(piece_set *mesh, const simplify_goal *goal, double until, saved_level *saved,
                               size_t level_count, whittle_simplify_report *report)
{
    run run = {.team = mesh->team,
               .goal = goal,
               .target = goal->triangles,
               .kernel = goal_kernel(goal),
               .phase = goal->join > 0 && !goal->level      ? JOINING
                        : mesh->triangles > goal->triangles ? DRAFTING
                                                            : DONE,
               .saved = saved,
               .own = &saved[goal->level],
               .level_count = level_count,
               .mesh = mesh,
               .first_triangles = (double)mesh->triangles,
               .first_progress = mesh->team->progress.to,
               .last_progress = until,
               .report = report};
    run.kernel.tally = &run.tally;
    if (run.own->is_saved)
        restore(&run);
    else if (goal->level)
        run.own->mesh = run.own[-1].mesh;
    while (run.phase != DONE && team_agree(run.team) == WHITTLE_OK) {
        const arena_mark mark = arena_save(&run.team->scratch);
        advance(&run);
        arena_restore(&run.team->scratch, mark);
    }
    pieces_close(&run.dense);
    report->target_triangles = goal->triangles;
    report->output_triangles = mesh->triangles;
    report->error_bound = run.kernel.error_limit > 0 ? mesh->error : 0;
    report->obstacle = obstacle_of(&run);
    return team_agree(run.team);
}
