/* The rounds of a build. Karis, Stubbe and Wihlidal, "A deep dive into Nanite virtualized geometry", 2021. */
#include "hierarchy/resume.h"

enum {
    GROUP_TRIANGLES = 4096,
    GROUPS_PER_CLUSTER = 14,
    LEAST_GROUPS_PER_CLUSTER = 3,
    MOST_GROUP_SIZE = 1 << 15
};

/* The input's clusters arrive as bare faces, in model units. */
static bool split_input(const build_state *state, cluster *cluster, arena *arena)
{
    grid_snap(&state->grid, &cluster->mesh);
    cluster->mesh.layout = &state->layout;
    cluster->meshlets = meshlets_make(&cluster->mesh, state->limits, arena, &cluster->meshlet_count);
    return cluster->meshlets && cluster_index(cluster, arena);
}

static void work_cluster(round_work *round, cluster *cluster, uint64_t bin, bool is_input)
{
    const round_counts others = round->counts;
    const double others_error = round->largest_error;
    round->counts = (round_counts){0};
    round->largest_error = 0;
    if (!cluster_restore(round, cluster, bin) &&
        (!is_input || split_input(round->state, cluster, &round->task->scratch))) {
        round_work_cluster(round, cluster, (uint32_t)bin);
        cluster_keep(round);
    }
    for (size_t i = 0; i < sizeof others / sizeof(uint64_t); i++)
        ((uint64_t *)&round->counts)[i] += ((const uint64_t *)&others)[i];
    round->largest_error = fmax(round->largest_error, others_error);
}

static void work_clusters(round_work *round, const clusters *clusters, const layout *layout)
{
    task *task = round->task;
    const size_t count = store_bin_count(clusters->meshes);
    for (size_t i = 0; i < count && progress_step(task, i, count); i++) {
        const arena_mark mark = arena_save(&task->scratch);
        const uint64_t bin = store_bin(clusters->meshes, i);
        cluster cluster;
        if (level_read(clusters, bin, layout, &task->scratch, &cluster) && cluster.mesh.face_count)
            work_cluster(round, &cluster, bin, !clusters->meshlets);
        arena_restore(&task->scratch, mark);
    }
}

static void record_round(builder *builder, round_work *round, uint64_t triangles_before)
{
    build_state *state = &builder->state;
    comm_sum(builder->task, (uint64_t *)&round->counts, sizeof round->counts / sizeof(uint64_t));
    comm_max_real(builder->task, &round->largest_error, 1);
    const round_counts *counts = &round->counts;
    if (counts->pages)
        state->levels[state->level_count++] =
            (whittle_cut_level){counts->meshlets, counts->triangles, counts->bytes, counts->pages,
                                round->largest_error * state->grid.step};
    state->meshlets = counts->remaining_meshlets;
    state->changed_groups += counts->changed_groups;
    /* Where nearly every point is on a border, only larger groups have an inside to simplify. */
    if (builder->level.surface.triangles > triangles_before - triangles_before / 8)
        state->group_size *= 2;
    if (++state->round == MAX_LEVELS || (state->meshlets && state->group_size > MOST_GROUP_SIZE))
        fail(&builder->task->error, WHITTLE_BAD_INPUT,
             "the mesh is too tangled: %llu triangles cannot be reduced",
             (unsigned long long)builder->level.surface.triangles);
}

/* The share of the whole operation that is done once `triangles` remain. */
static double progress_at(const build_state *state, uint64_t triangles)
{
    return 0.95 - 0.85 * (double)triangles / (double)state->input_triangles;
}

/* The top levels are the slowest for their size, so they too come in an even number of clusters, until those
 * would leave METIS little to choose. */
static uint32_t cluster_triangles(const build_state *state, uint64_t triangles)
{
    const uint64_t group = (uint64_t)state->group_size * state->limits.triangles,
                   pair = 2 * group * GROUPS_PER_CLUSTER;
    const uint64_t clusters =
        triangles < 2 * group * LEAST_GROUPS_PER_CLUSTER ? 1 : 2 * ((triangles + pair - 1) / pair);
    return (uint32_t)((triangles + clusters - 1) / clusters);
}

/* `input` is NULL after the first round. */
static whittle_status run_round(builder *builder, distributed_mesh *input)
{
    task *task = builder->task;
    build_state *state = &builder->state;
    distributed_mesh *surface = input ? input : &builder->level.surface;
    const uint64_t triangles = surface->triangles;
    const arena_mark mark = arena_save(&task->scratch);
    progress_stage(task, "partition", progress_at(state, triangles - triangles / 20));
    partition plan;
    clusters clusters = {0};
    if (partition_plan(&plan, surface, cluster_triangles(state, triangles), state->round, &task->scratch) ==
        WHITTLE_OK) {
        if (input)
            clusters.meshes = partition_scatter(&plan, input, STORE_CONSUME);
        else
            level_scatter(&builder->level, &plan, &clusters);
    }
    arena_restore(&task->scratch, mark);
    level_close(&builder->level);
    if (input)
        distributed_close(input);

    progress_stage(task, "build levels", progress_at(state, triangles / 2));
    level_open(&builder->level, task, &state->layout);
    round_work round = {.state = state,
                        .task = task,
                        .next = &builder->level,
                        .pages = builder->pages,
                        .kept = {.error = &task->error},
                        .is_one_cluster = plan.cluster_count == 1};
    checkpoint_begin_step(task);
    work_clusters(&round, &clusters, input ? &input->layout : &state->layout);
    state->saved[state->round] = checkpoint_end_step(task);
    arena_destroy(&round.kept);
    store_destroy(clusters.meshes);
    store_destroy(clusters.meshlets);

    if (level_seal(&builder->level) != WHITTLE_OK)
        return task->error.status;
    state->batches += plan.cluster_count;
    record_round(builder, &round, triangles);
    return checkpoint_seal(task, state, state->saved, state->round);
}

whittle_status hierarchy_begin(builder *builder, distributed_mesh *input, meshlet_limits limits,
                               double grid_step)
{
    *builder = (struct builder){.task = input->task, .pages = store_create(input->task)};
    build_state *state = &builder->state;
    if (checkpoint_resume(input, state) == WHITTLE_OK && state->round) {
        distributed_close(input);
        progress_stage(builder->task, "resume", 0);
        return builder_restore(builder);
    }
    state->limits = limits;
    state->layout = input->layout;
    state->input_triangles = input->triangles;
    state->input_bounds = input->bounds;
    state->group_size = GROUP_TRIANGLES / limits.triangles;
    if (grid_choose(&state->grid, input, grid_step) != WHITTLE_OK)
        return input->task->error.status;
    state->layout.doubles = state->grid.doubles;
    return run_round(builder, input);
}

whittle_status hierarchy_advance(builder *builder)
{
    return run_round(builder, NULL);
}

void hierarchy_close(builder *builder)
{
    level_close(&builder->level);
    store_destroy(builder->pages);
    builder->pages = NULL;
}
