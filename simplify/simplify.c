#include "simplify/simplify.h"
#include "merge/final_pass.h"
#include "merge/fit.h"
#include "merge/schedule.h"
#include "partition/assign.h"
#include "partition/crossings.h"
#include "partition/scatter.h"
#include "qem/attributes.h"
#include "qem/quality.h"
#include "simplify/bodies.h"
#include "simplify/dump.h"
#include "simplify/error_plan.h"
#include "simplify/join.h"
#include "simplify/lost_labels.h"
#include "simplify/round.h"
#include "simplify/stand_ins.h"
#include "simplify/thin_borders.h"
#include <math.h>

typedef struct simplifier {
    task *task;
    const simplify_goal *goal;
    uint64_t target; /* the goal's, or above it where that is out of reach */
    qem_options kernel;
    distributed_mesh *mesh;
    distributed_mesh dense;   /* the level to fit to, once one has been set aside */
    saved_level *saved, *own; /* for the whole chain, and for this level */
    size_t level_count;
    double first_triangles, first_progress, last_progress;
    whittle_simplify_report *report;
    distributed_mesh stand_ins; /* open for a scene of several meshes */
    uint64_t reserved;          /* of the goal's triangles, for those */
    fence fence;
} simplifier;

/* For the progress bar: time goes with the triangles removed, and those near the target cost four times as
 * much. */
static double work_left(const simplifier *run, double triangles)
{
    const double target = (double)run->target;
    return triangles + 3 * fmin(triangles, FIT_LEVEL * target) - target;
}

static void show_stage(const simplifier *run, const char *name, double triangles_after)
{
    const double left =
        fmax(0, work_left(run, triangles_after)) / fmax(1, work_left(run, run->first_triangles));
    progress_stage(run->task, name, run->last_progress - left * (run->last_progress - run->first_progress));
}

static bool has_labels(const simplifier *run)
{
    const layout *layout = &run->mesh->layout;
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
        if (may_name_regions(layout, at))
            return true;
    return false;
}

/* Nothing holds it back from its target: no limit, lock, label or texture island. */
static bool is_plain(const simplifier *run)
{
    return run->kernel.error_limit == 0 && !qem_is_restricted(&run->kernel) && !run->goal->sites &&
           !run->goal->scene && !has_labels(run) &&
           !layout_find(&run->mesh->layout, ATTRIBUTE_TEXCOORD, NULL);
}

static bool is_small(const simplifier *run)
{
    return run->mesh->triangles <= (is_plain(run) ? PLAIN_FINAL_PASS_TRIANGLES : FINAL_PASS_TRIANGLES);
}

/* A mesh of a few usual clusters gets smaller ones, or the ranks could not share it evenly. */
static uint32_t cluster_size(const simplifier *run)
{
    enum { LEAST_CLUSTERS = 8 };
    if (run->report->rounds && is_led_by_error(&run->kernel, run->target))
        return ERROR_CLUSTER_TRIANGLES;
    return (uint32_t)fmin(CLUSTER_TRIANGLES, 1 + (double)run->mesh->triangles / LEAST_CLUSTERS);
}

static bool is_above(const simplifier *run, double times_target)
{
    return !is_small(run) && (double)run->mesh->placed / fmax((double)run->target, 1) > times_target;
}

static bool needs_rounds(const simplifier *run)
{
    return is_above(run, 1.35);
}

static bool has_small_bodies(const simplifier *run)
{
    return run->goal->scene && run->goal->scene->cluster_count;
}

/* See bodies.h. */
static bool keeps_bodies_whole(const simplifier *run)
{
    return has_small_bodies(run) && !is_small(run);
}

/* The first level past the matching rounds is kept for the fit. Gives where the mesh is now. */
static distributed_mesh *set_aside_for_fit(simplifier *run, qem_pass_kind kind)
{
    if (!run->target || kind == QEM_MATCHING || run->dense.meshes || is_small(run))
        return run->mesh;
    run->dense = *run->mesh;
    run->own->dense = run->own->mesh;
    *run->mesh = (distributed_mesh){0};
    return &run->dense;
}

/* After each scatter of the mesh. */
static void fence_clusters(simplifier *run, const partition *plan)
{
    if (run->kernel.fence && !task_failed(run->task))
        fence_build(run->kernel.fence, plan, run->mesh, run->goal->sites);
}

/* Gives the mesh new clusters, or one if it is small. The last are placed where the dense level is, since it
 * follows them and is larger. */
static distributed_mesh *cut_anew(simplifier *run, qem_pass_kind kind, bool is_last, partition *plan)
{
    partition_cut(plan, run->mesh, is_small(run) ? UINT32_MAX : cluster_size(run), run->report->rounds);
    assign_clusters(plan, run->mesh, is_last && run->dense.meshes ? &run->dense : NULL, kind == QEM_MATCHING);
    distributed_mesh *from = set_aside_for_fit(run, kind);
    partition_scatter(plan, from, from == run->mesh ? CHUNK_CONSUME : CHUNK_KEEP, NULL, run->mesh);
    fence_clusters(run, plan);
    return run->mesh;
}

/* Only the first round has to bring them together. */
static distributed_mesh *gather_bodies(simplifier *run, qem_pass_kind kind, partition *plan)
{
    *plan = (partition){.cluster_count = run->goal->scene->cluster_count};
    if (!run->report->rounds)
        scatter_bodies(run->mesh, run->goal->scene, NULL);
    return set_aside_for_fit(run, kind);
}

/* Gives the clusters of the next round: the mesh, or the dense level if it has just become that. */
static distributed_mesh *repartition(simplifier *run, qem_pass_kind kind, bool is_last, partition *plan)
{
    show_stage(run, "partition", 0.85 * (double)run->mesh->placed + 0.15 * (double)run->target);
    distributed_mesh *clusters =
        keeps_bodies_whole(run) ? gather_bodies(run, kind, plan) : cut_anew(run, kind, is_last, plan);
    run->report->rounds++;
    if (!run->report->clusters)
        run->report->clusters = plan->cluster_count;
    return clusters;
}

/* Gives whether another such round is worthwhile. It is not if this one removed under an eighth, nor, under
 * an error limit, if it ended far above its goal or the error has reached half of its allowance. */
static bool run_round(simplifier *run, qem_pass_kind kind, double aim)
{
    const uint64_t before = run->mesh->placed;
    const double target = (double)run->target;
    round_goal goal = {(uint64_t)aim, run->target, .has_borders = !keeps_bodies_whole(run)};
    if (kind != QEM_ACCURATE && run->target)
        goal.least = (uint64_t)fmin((double)before, fmax(aim / 2, 1.3 * target));
    partition plan;
    distributed_mesh *clusters = repartition(run, kind, false, &plan);
    goal.cluster_count = plan.cluster_count;
    show_stage(run, "simplify", (double)goal.triangles);
    qem_options kernel = kernel_at(run->kernel, kind, run->target);
    const double allowance = kernel.error_limit;
    kernel.error_limit *= kind == QEM_ACCURATE && run->target ? LAST_ROUND_ALLOWANCE : 1;
    run->target = qem_attainable(run->goal->triangles, simplify_clusters(clusters, run->mesh, kernel, goal));
    const uint64_t left = run->mesh->placed;
    return left < before - before / 8 && (allowance == 0 || (left < goal.triangles + goal.triangles / 2 &&
                                                             run->mesh->error < allowance / 2));
}

/* The stages. A round is skipped once the mesh is near enough to that round's aim for the next kind to take
 * over. Each takes one step, and gives whether it has more to do. */

static bool join_stage(simplifier *run)
{
    show_stage(run, "join", 0.8 * (double)run->mesh->placed + 0.2 * (double)run->target);
    run->report->joins = join_cracks(run->mesh, run->goal);
    return false;
}

/* Under a limit on the error, angles or lengths every pin stays, since this step is not measured. */
static bool thinning_stage(simplifier *run)
{
    if (run->kernel.has_pins && run->kernel.error_limit == 0 && !run->kernel.lock_open_borders &&
        !has_quality_limits(&run->kernel))
        thin_borders(run->mesh, run->goal->scene, run->target);
    return false;
}

/* A round of a run that only its error limit ends. The last is followed by one that thins its borders. Gives
 * whether it was an early one. */
static bool run_error_round(simplifier *run, bool must_end)
{
    partition plan;
    round_goal goal = {.has_borders = !keeps_bodies_whole(run)};
    distributed_mesh *clusters = repartition(run, QEM_MATCHING, false, &plan);
    goal.cluster_count = plan.cluster_count;
    const error_plan next = plan_error_round(clusters, run->kernel, goal, must_end);
    show_stage(run, "simplify", (double)next.triangles);
    goal.triangles = next.is_last ? 0 : next.triangles;
    simplify_clusters(clusters, run->mesh, next.kernel, goal);
    if (next.is_last && plan.cluster_count > 1 &&
        (goal.has_borders || was_misled(&next, run->mesh->placed))) {
        clusters = repartition(run, QEM_ACCURATE, false, &plan);
        goal.cluster_count = plan.cluster_count;
        show_stage(run, "simplify", 0);
        simplify_clusters(clusters, run->mesh, plan_border_round(clusters, run->kernel, goal, &next), goal);
    }
    return !next.is_last;
}

/* After an early round that did not halve the mesh, the next is the last. */
static bool error_rounds(simplifier *run)
{
    const uint64_t before = run->mesh->placed;
    return run_error_round(run, false) && (run->mesh->placed < before / 2 || run_error_round(run, true));
}

static bool matching_rounds(simplifier *run)
{
    if (is_led_by_error(&run->kernel, run->target))
        return error_rounds(run);
    /* Where a round has fallen a little short, another would remove few faces for its time. */
    return is_above(run, run->report->rounds ? 2 * FIT_LEVEL : 0) &&
           needs_matching(run->mesh->placed, run->target) &&
           run_round(run, QEM_MATCHING, matching_aim(run->mesh->placed, run->target));
}

static bool fast_rounds(simplifier *run)
{
    return is_above(run, 1.4 * ACCURATE_LEVEL) &&
           run_round(run, QEM_FAST,
                     fmax((double)run->mesh->placed / 6, ACCURATE_LEVEL * (double)run->target));
}

/* Among few clusters, a trial that is large enough for this round would be half of the work, and quotas need
 * none. On seven scans at 10% they gave 0.3% less error. */
static bool run_quota_round(simplifier *run)
{
    const uint64_t aim = (uint64_t)(QUOTA_LEVEL * (double)run->target);
    partition plan;
    distributed_mesh *clusters = repartition(run, QEM_ACCURATE, false, &plan);
    show_stage(run, "simplify", (double)aim);
    run_quota_pass(clusters, run->mesh, kernel_at(run->kernel, QEM_ACCURATE, run->target), aim);
    return false;
}

static bool accurate_rounds(simplifier *run)
{
    enum { FEW_CLUSTERS = 20 };
    if (needs_rounds(run) && is_plain(run) && !is_above(run, 1.4 * ACCURATE_LEVEL) &&
        run->mesh->triangles <= (uint64_t)FEW_CLUSTERS * CLUSTER_TRIANGLES)
        return run_quota_round(run);
    const double level = keeps_bodies_whole(run) ? QUOTA_LEVEL_WITHOUT_BORDERS : QUOTA_LEVEL;
    return needs_rounds(run) && run_round(run, QEM_ACCURATE, level * (double)run->target);
}

static void fit_large_result(simplifier *run, partition *plan)
{
    const qem_options kernel = kernel_at(run->kernel, QEM_ACCURATE, run->target);
    distributed_mesh dense = {0};
    show_stage(run, "fit", 0);
    if (has_small_bodies(run)) {
        fit_clusters(run->mesh, &run->dense, kernel, false);
        return;
    }
    partition_scatter_unjoined(plan, &run->dense, CHUNK_KEEP, &dense);
    fit_clusters(run->mesh, &dense, kernel, false);
    distributed_close(&dense);
    partition_cut(plan, run->mesh, cluster_size(run), run->report->rounds);
    assign_clusters(plan, run->mesh, &run->dense, false);
    partition_scatter(plan, run->mesh, CHUNK_CONSUME, NULL, run->mesh);
    fence_clusters(run, plan);
    partition_scatter_unjoined(plan, &run->dense, CHUNK_CONSUME, &dense);
    fit_clusters(run->mesh, &dense, kernel, true);
    distributed_close(&dense);
}

static bool merge_stage(simplifier *run)
{
    if (!is_small(run) && !run->target)
        return false;
    const uint64_t before = run->mesh->placed;
    const bool is_final = is_small(run);
    partition plan;
    distributed_mesh *clusters = repartition(run, QEM_ACCURATE, true, &plan);
    if (is_final) {
        if (run->dense.meshes)
            partition_scatter_unjoined(&plan, &run->dense, CHUNK_CONSUME, &run->dense);
        show_stage(run, "merge", 0);
        run_final_pass(run->mesh, &run->dense, run->kernel, run->goal->triangles - run->reserved);
    } else {
        show_stage(run, "merge", (double)run->target);
        run_quota_pass(clusters, run->mesh, kernel_at(run->kernel, QEM_ACCURATE, run->target), run->target);
        const uint64_t left = run->mesh->placed;
        if (left > run->target && (is_small(run) || before - left > (left - run->target) / 16))
            return true; /* moved borders may let it go further */
        if (fit_is_wanted(&run->kernel, left, run->target))
            fit_large_result(run, &plan);
    }
    distributed_close(&run->dense);
    return false;
}

/* Making room for the stand-ins may empty more meshes. Where they would take much of the target, there are
 * none. */
static bool stand_in_stage(simplifier *run)
{
    enum { TARGET_PER_STAND_IN = 8 };
    const uint64_t goal = run->goal->triangles;
    const kept_scene *scene = run->goal->scene;
    uint64_t needed = run->stand_ins.meshes ? stand_ins_needed(&run->stand_ins, run->mesh, scene, false) : 0;
    if (!needed || (goal && needed > goal / TARGET_PER_STAND_IN))
        return false;
    while (run->mesh->placed + run->reserved <= goal && run->mesh->placed + needed > goal &&
           !task_failed(run->task)) {
        if (needed > goal / 2)
            return false;
        run->reserved = needed;
        run->target = goal - needed;
        while (merge_stage(run) && !task_failed(run->task))
            continue;
        needed = stand_ins_needed(&run->stand_ins, run->mesh, scene, false);
    }
    if (!run->reserved || run->mesh->placed + needed <= goal)
        stand_ins_needed(&run->stand_ins, run->mesh, scene, true);
    return false;
}

static bool (*const STAGES[])(simplifier *run) = {
    join_stage, thinning_stage, matching_rounds, fast_rounds, accurate_rounds, merge_stage, stand_in_stage};
enum { STAGE_COUNT = sizeof STAGES / sizeof *STAGES };

/* Each earlier level's result is kept too, so that a resumed run writes all its outputs. */
static void save(simplifier *run, uint32_t stage)
{
    cluster_map map = {.is_saved = true};
    map_clusters(run->mesh, &map);
    const bool has_dense = run->dense.meshes;
    *run->own = (saved_level){true,
                              has_dense,
                              stage,
                              run->target,
                              map.step,
                              has_dense ? run->own->dense : (saved_step){0},
                              .report = *run->report,
                              .searched = run->own->searched};
    saved_step *needed = ARENA_NEW(&run->task->scratch, saved_step, 4 * run->level_count);
    for (size_t i = 0; needed && i < run->level_count; i++) {
        needed[4 * i] = run->saved[i].mesh;
        needed[4 * i + 1] = run->saved[i].dense;
        needed[4 * i + 2] = run->saved[i].images;
        needed[4 * i + 3] = run->saved[i].searched;
    }
    checkpoint_seal(run->task, run->saved, needed, 4 * run->level_count);
}

static bool lacks_sites(const simplifier *run)
{
    return run->goal->sites && !run->goal->sites->faces;
}

/* Without sites no step leaves a crossing, so those that remain after the first round are still the input's.
 * Finding them then takes a fraction of the time. */
static void find_sites(simplifier *run)
{
    progress_stage(run->task, "crossings", run->task->progress.to);
    find_crossings_in(run->goal->sites, run->mesh, NULL);
}

/* Gives the stage to go on with. */
static uint32_t restore(simplifier *run)
{
    const saved_level *own = run->own;
    const layout layout = run->mesh->layout;
    run->target = own->target;
    *run->report = own->report;
    if (own->has_dense && !own->dense.number) {
        run->dense = *run->mesh;
        *run->mesh = (distributed_mesh){0};
    }
    distributed_close(run->mesh);
    progress_stage(run->task, "resume", 0);
    if (own->searched.number &&
        restore_clusters(run->task, own->searched, &(cluster_map){.result = run->mesh, .layout = &layout}) ==
            WHITTLE_OK)
        find_sites(run);
    restore_clusters(run->task, own->mesh, &(cluster_map){.result = run->mesh, .layout = &layout});
    if (own->has_dense && own->dense.number)
        restore_clusters(run->task, own->dense, &(cluster_map){.result = &run->dense, .layout = &layout});
    if (own->has_dense && has_small_bodies(run))
        scatter_bodies(&run->dense, run->goal->scene, run->mesh);
    return own->stage;
}

/* Takes a step of a stage, reports it and saves it. Gives the stage of the next step. */
static uint32_t take_step(simplifier *run, uint32_t stage)
{
    whittle_simplify_report *report = run->report;
    if (lacks_sites(run) && report->rounds) {
        find_sites(run);
        run->own->searched = run->own->mesh;
    }
    const arena_mark mark = arena_save(&run->task->scratch);
    const uint32_t round = report->rounds;
    qem_tally tally = {0};
    run->kernel.tally = &tally;
    run->kernel.fence = run->goal->sites ? &run->fence : NULL;
    uint32_t next = stage + !STAGES[stage](run);
    run->kernel.tally = NULL;
    fence_close(&run->fence);
    if (STAGES[stage] == join_stage && run->mesh->placed <= run->target)
        next = STAGE_COUNT;
    if (STAGES[stage] == matching_rounds && next > stage && is_led_by_error(&run->kernel, run->target))
        next = STAGE_COUNT - 1;
    /* Cutting a handle at a border opens a hole, so a step can gain some. */
    report->closed_holes = (uint64_t)fmax(0, (double)(int64_t)(report->closed_holes + tally.holes));
    report->cut_handles += tally.handles;
    report->dropped_components += tally.components;
    report->lost_texture_islands += tally.texture_islands;
    if (run->goal->dump && report->rounds > round)
        dump_round(run->mesh, run->goal, round);
    const bool is_of_scene =
        run->goal->scene && (STAGES[stage] == thinning_stage || STAGES[stage] == stand_in_stage);
    if (run->task->checkpoint && (report->rounds > round || STAGES[stage] == join_stage || is_of_scene))
        save(run, next);
    arena_restore(&run->task->scratch, mark);
    return next;
}

/* NULL if none of these limits holds anything back. Fields do not if most of their allowance is left. */
static const char *limits_in_the_way(const simplifier *run)
{
#define BY(limits) "further collapses would break the limit on " limits
    static const char *const texts[] = {NULL,
                                        BY("angles"),
                                        BY("edge lengths"),
                                        BY("angles or on edge lengths"),
                                        BY("a field's change"),
                                        BY("a field's change or on angles"),
                                        BY("a field's change or on edge lengths"),
                                        BY("a field's change, on angles or on edge lengths")};
#undef BY
    return texts[(run->kernel.min_angle > 0) + 2 * (run->kernel.max_edge > 0) +
                 4 * (run->report->field_error_share > 0.5)];
}

static const char *obstacle_of(const simplifier *run)
{
    const qem_options *kernel = &run->kernel;
    const bool locks = kernel->lock_open_borders || kernel->importance || kernel->has_pins;
    if (!run->goal->triangles || run->mesh->placed <= run->goal->triangles ||
        run->goal->kernel.error_limit > 0)
        return NULL;
    if (limits_in_the_way(run))
        return limits_in_the_way(run);
    if (locks && kernel->keep_topology)
        return "locked vertices and the kept topology hold most of them, and the shape needs the rest";
    if (kernel->has_pins)
        return "the borders at which placed meshes meet hold most of them, and the shape needs the rest";
    if (locks)
        return "locked vertices hold most of them, and the shape needs the rest";
    if (kernel->keep_topology)
        return "the kept topology (holes, handles and components) holds most of them, and the shape needs "
               "the rest";
    if (kernel->fence)
        return "most of them cannot go without making faces cross, and the shape needs the rest";
    if (run->goal->fields.limited_count)
        return "handles and components stay under a limit on fields, and the shape needs the rest";
    if (has_labels(run))
        return "junctions of labelled regions hold most of them, or further collapses would fold the surface";
    return "every remaining collapse would fold the surface, or leave it less manifold";
}

whittle_status simplify_mesh(distributed_mesh *mesh, const simplify_goal *goal, double until,
                             saved_level *saved, size_t level_count, whittle_simplify_report *report)
{
    simplifier run = {mesh->task,
                      goal,
                      goal->triangles,
                      goal_kernel(goal),
                      mesh,
                      {0},
                      saved,
                      &saved[goal->level],
                      level_count,
                      (double)mesh->placed,
                      mesh->task->progress.to,
                      until,
                      .report = report};
    uint32_t stage = goal->join > 0 && !goal->made_from ? 0
                     : mesh->placed > goal->triangles   ? 1
                                                        : STAGE_COUNT;
    if (goal->scene && goal->scene->mesh_count > 1 && stage < STAGE_COUNT)
        stand_ins_choose(&run.stand_ins, mesh, goal->scene);
    const uint64_t first_triangles = mesh->triangles;
    store *labels = note_labels(mesh);
    if (lacks_sites(&run) && !(stage == 1 && needs_rounds(&run)))
        find_sites(&run);
    if (run.own->is_saved)
        stage = restore(&run);
    else if (goal->made_from)
        run.own->mesh = saved[goal->made_from - 1].mesh;
    while (stage < STAGE_COUNT && !task_failed(run.task))
        stage = take_step(&run, stage);
    distributed_close(&run.dense);
    distributed_close(&run.stand_ins);
    report->target_triangles = goal->triangles;
    report->output_triangles = mesh->placed;
    report->error_bound = goal->kernel.error_limit > 0 ? mesh->error : 0;
    report->field_error_share = goal->fields.limited_count ? mesh->error / goal->fields.limit_length : 0;
    report->lost_labels += count_lost_labels(labels, first_triangles, mesh);
    report->obstacle = obstacle_of(&run);
    return run.task->error.status;
}
