/* The rounds of a build. Karis, Stubbe and Wihlidal, "A deep dive into Nanite virtualized geometry", 2021. */
#include "checkpoint/checkpoint.h"
#include "hierarchy/hierarchy.h"
#include "hierarchy/round.h"

/* On Igea and a turbine blade, the errors of levels 1 to 8 are 12% higher with groups of half the size, and
 * 1% lower with double; 2% lower with 7 groups a cluster, and 5% higher with 28. The last two are chosen. */
enum {
    GROUP_TRIANGLES = 4096,
    GROUPS_PER_CLUSTER = 14,
    LEAST_GROUPS_PER_CLUSTER = 3,
    MOST_GROUP_SIZE = 1 << 15
};

static void record_round(builder *builder, const unit_totals *totals, uint64_t triangles_before)
{
    build_state *state = &builder->state;
    const round_counts *counts = (const round_counts *)totals->sums;
    if (counts->pages)
        state->levels[state->level_count++] =
            (whittle_cut_level){counts->meshlets, counts->triangles, counts->bytes, counts->pages,
                                totals->largest * state->grid.step};
    state->meshlets = counts->remaining_meshlets;
    state->changed_groups += counts->changed_groups;
    /* Where nearly every point is on a border, only larger groups have an inside to simplify. */
    if (builder->level->triangles > triangles_before - triangles_before / 8)
        state->group_size *= 2;
    if (++state->round == MAX_LEVELS || (state->meshlets && state->group_size > MOST_GROUP_SIZE))
        fail(&builder->task->error, WHITTLE_BAD_INPUT,
             "the mesh is too tangled: %llu triangles cannot be reduced",
             (unsigned long long)builder->level->triangles);
}

/* The share of the whole operation that is done once `triangles` remain. */
static double progress_at(const build_state *state, uint64_t triangles)
{
    return 0.95 - 0.85 * (double)triangles / (double)state->input_triangles;
}

/* The top levels are the slowest for their size, so they too are split, into an even number of clusters,
 * until a cluster would have too few groups for METIS to choose from. */
static uint32_t cluster_triangles(const build_state *state, uint64_t triangles)
{
    const uint64_t group = (uint64_t)state->group_size * state->limits.triangles,
                   pair = 2 * group * GROUPS_PER_CLUSTER;
    const uint64_t clusters =
        triangles < 2 * group * LEAST_GROUPS_PER_CLUSTER ? 1 : 2 * ((triangles + pair - 1) / pair);
    return (uint32_t)((triangles + clusters - 1) / clusters);
}

/* Gives the remaining meshlets new clusters, makes pages of them, and halves them. */
static void run_round(builder *builder)
{
    task *task = builder->task;
    build_state *state = &builder->state;
    distributed_mesh *level = builder->level;
    const uint64_t triangles = level->triangles;
    const arena_mark mark = arena_save(&task->scratch);
    progress_stage(task, "partition", progress_at(state, triangles - triangles / 20));
    partition plan;
    partition_plan(&plan, level, cluster_triangles(state, triangles), state->round);
    partition_scatter(&plan, level, CHUNK_CONSUME, state->round ? assign_meshlets : NULL, level);
    arena_restore(&task->scratch, mark);

    progress_stage(task, "build levels", progress_at(state, triangles / 2));
    hierarchy_round round = {state, plan.cluster_count == 1, {.error = &task->error}};
    cluster_map map = {coarsen_cluster, &round,         CHUNK_CONSUME,          level,
                       &state->layout,  builder->pages, .shows_progress = true, .is_saved = true};
    map_clusters(level, &map);
    arena_destroy(&round.kept);
    state->saved[state->round] = map.step;
    state->batches += plan.cluster_count;
    record_round(builder, &map.totals, triangles);
    checkpoint_seal(task, state, state->saved, state->round);
}

/* The pages of all rounds so far, and the last one's level. */
static void restore_rounds(builder *builder)
{
    const build_state *state = &builder->state;
    distributed_close(builder->level);
    progress_stage(builder->task, "resume", 0);
    for (uint32_t i = 0; i < state->round && !task_failed(builder->task); i++)
        restore_clusters(builder->task, state->saved[i],
                         &(cluster_map){.result = i + 1 == state->round ? builder->level : NULL,
                                        .layout = &state->layout,
                                        .records = builder->pages});
}

whittle_status hierarchy_build(builder *builder, distributed_mesh *input, meshlet_limits limits,
                               double grid_step)
{
    task *task = input->task;
    *builder = (struct builder){task, .level = input, .pages = store_create(task)};
    build_state *state = &builder->state;
    if (checkpoint_resume(input, state) == WHITTLE_OK && state->round) {
        restore_rounds(builder);
    } else {
        *state = (build_state){limits, .layout = input->layout, .input_bounds = input->bounds,
                               .input_triangles = input->triangles,
                               .group_size = GROUP_TRIANGLES / limits.triangles};
        grid_choose(&state->grid, input, grid_step);
        state->layout.doubles = state->grid.doubles;
    }
    while (!task_failed(task) && (!state->round || state->meshlets))
        run_round(builder);
    return task->error.status;
}
