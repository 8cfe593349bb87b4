/* The rounds of a build. Karis, Stubbe and Wihlidal, "A deep dive into Nanite virtualized geometry", 2021. */
#include "hierarchy/resume.h"

enum {
    GROUP_TRIANGLES = 4096,
    GROUPS_PER_REGION = 14,
    LEAST_GROUPS_PER_REGION = 3,
    MOST_GROUP_SIZE = 1 << 15
};

/* The input's regions arrive as bare faces, in model units. */
static bool split_input(const build_state *state, region *region, arena *arena)
{
    grid_snap(&state->grid, &region->mesh);
    region->mesh.layout = &state->layout;
    region->clusters = clusters_make(&region->mesh, state->limits, arena, &region->cluster_count);
    return region->clusters && region_index(region, arena);
}

static void work_region(round_work *round, region *region, uint64_t bin, bool is_input)
{
    const round_counts others = round->counts;
    const double others_error = round->largest_error;
    round->counts = (round_counts){0};
    round->largest_error = 0;
    if (!region_restore(round, region, bin) &&
        (!is_input || split_input(round->state, region, &round->team->scratch))) {
        round_work_region(round, region, (uint32_t)bin);
        region_keep(round);
    }
    for (size_t i = 0; i < sizeof others / sizeof(uint64_t); i++)
        ((uint64_t *)&round->counts)[i] += ((const uint64_t *)&others)[i];
    round->largest_error = fmax(round->largest_error, others_error);
}

static void work_regions(round_work *round, const regions *regions, const layout *layout)
{
    team *team = round->team;
    const size_t count = store_bin_count(regions->meshes);
    for (size_t i = 0; i < count && progress_step(team, i, count); i++) {
        const arena_mark mark = arena_save(&team->scratch);
        const uint64_t bin = store_bin(regions->meshes, i);
        region region;
        if (region_read(regions, bin, layout, &team->scratch, &region) && region.mesh.face_count)
            work_region(round, &region, bin, !regions->clusters);
        arena_restore(&team->scratch, mark);
    }
}

static void record_round(builder *builder, round_work *round, uint64_t triangles_before)
{
    build_state *state = &builder->state;
    team_sum(builder->team, (uint64_t *)&round->counts, sizeof round->counts / sizeof(uint64_t));
    team_max_real(builder->team, &round->largest_error, 1);
    const round_counts *counts = &round->counts;
    if (counts->pages)
        state->levels[state->level_count++] =
            (whittle_cut_level){counts->clusters, counts->triangles, counts->bytes, counts->pages,
                                round->largest_error * state->grid.step};
    state->clusters = counts->remaining_clusters;
    state->changed_groups += counts->changed_groups;
    /* Where nearly every point is on a border, only larger groups have an inside to simplify. */
    if (builder->level.surface.triangles > triangles_before - triangles_before / 8)
        state->group_size *= 2;
    if (++state->round == MAX_LEVELS || (state->clusters && state->group_size > MOST_GROUP_SIZE))
        fail(&builder->team->fault, WHITTLE_BAD_INPUT,
             "the mesh is too tangled: %llu triangles cannot be reduced",
             (unsigned long long)builder->level.surface.triangles);
}

/* The share of the whole operation that is done once `triangles` remain. */
static double progress_at(const build_state *state, uint64_t triangles)
{
    return 0.95 - 0.85 * (double)triangles / (double)state->input_triangles;
}

/* The top levels are the slowest for their size, so they too come in an even number of regions, until those
 * would leave METIS little to choose. */
static uint32_t region_triangles(const build_state *state, uint64_t triangles)
{
    const uint64_t group = (uint64_t)state->group_size * state->limits.triangles,
                   pair = 2 * group * GROUPS_PER_REGION;
    const uint64_t regions =
        triangles < 2 * group * LEAST_GROUPS_PER_REGION ? 1 : 2 * ((triangles + pair - 1) / pair);
    return (uint32_t)((triangles + regions - 1) / regions);
}

/* `input` is NULL after the first round. */
static whittle_status run_round(builder *builder, piece_set *input)
{
    team *team = builder->team;
    build_state *state = &builder->state;
    piece_set *surface = input ? input : &builder->level.surface;
    const uint64_t triangles = surface->triangles;
    const arena_mark mark = arena_save(&team->scratch);
    progress_stage(team, "partition", progress_at(state, triangles - triangles / 20));
    partition plan;
    regions regions = {0};
    if (partition_plan(&plan, surface, region_triangles(state, triangles), state->round, &team->scratch) ==
        WHITTLE_OK) {
        if (input)
            regions.meshes = partition_scatter(&plan, input, STORE_CONSUME);
        else
            level_scatter(&builder->level, &plan, &regions);
    }
    arena_restore(&team->scratch, mark);
    level_close(&builder->level);
    if (input)
        pieces_close(input);

    progress_stage(team, "build levels", progress_at(state, triangles / 2));
    level_open(&builder->level, team, &state->layout);
    round_work round = {.state = state,
                        .team = team,
                        .next = &builder->level,
                        .pages = builder->pages,
                        .kept = {.fault = &team->fault},
                        .is_one_region = plan.cluster_count == 1};
    checkpoint_begin_step(team);
    work_regions(&round, &regions, input ? &input->layout : &state->layout);
    state->saved[state->round] = checkpoint_end_step(team);
    arena_destroy(&round.kept);
    store_destroy(regions.meshes);
    store_destroy(regions.clusters);

    if (level_seal(&builder->level) != WHITTLE_OK)
        return team->fault.status;
    state->batches += plan.cluster_count;
    record_round(builder, &round, triangles);
    return checkpoint_seal(team, state, state->saved, state->round);
}

whittle_status hierarchy_begin(builder *builder, piece_set *input, cluster_limits limits, double grid_step)
{
    *builder = (struct builder){.team = input->team, .pages = store_create(input->team)};
    build_state *state = &builder->state;
    if (checkpoint_resume(input, state) == WHITTLE_OK && state->round) {
        pieces_close(input);
        progress_stage(builder->team, "resume", 0);
        return builder_restore(builder);
    }
    state->limits = limits;
    state->layout = input->layout;
    state->input_triangles = input->triangles;
    state->input_bounds = input->bounds;
    state->group_size = GROUP_TRIANGLES / limits.triangles;
    if (grid_choose(&state->grid, input, grid_step) != WHITTLE_OK)
        return input->team->fault.status;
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
