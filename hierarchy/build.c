/* The rounds of a build. Karis, Stubbe and Wihlidal, "A deep dive into Nanite virtualized geometry", 2021. */
#include "bake/block_reader.h"
#include "bake/fingerprint.h"
#include "bake/sizes.h"
#include "checkpoint/checkpoint.h"
#include "hierarchy/atlases.h"
#include "hierarchy/hierarchy.h"
#include "hierarchy/round.h"
#include "load/load.h"
#include "measure/lost_detail.h"
#include "store/budget.h"

/* On Igea and a turbine blade, the errors of levels 1 to 8 are 12% higher with groups of half the size, and
 * 1% lower with double; 2% lower with 7 groups a cluster, and 5% higher with 28. The last two are chosen. */
enum {
    GROUP_TRIANGLES = 4096,
    GROUPS_PER_CLUSTER = 14,
    LEAST_GROUPS_PER_CLUSTER = 3,
    MOST_GROUP_SIZE = 1 << 15
};

/* Chosen, for dense textures: groups shrink so that their atlases stay small, and the first clusters so that
 * their part of the input's images does. */
enum { GROUP_TEXELS = 1 << 19, LEAST_GROUP_TRIANGLES = 1024, CLUSTER_TEXELS = 1 << 21 };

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
 * until a cluster would have too few groups for METIS to choose from. Baked ones have the most texels for a
 * triangle, and are split as long as they have two groups. */
static uint32_t cluster_triangles(uint64_t group, uint64_t groups, uint64_t triangles, bool is_baked)
{
    const uint64_t pair = 2 * group * groups,
                   least = is_baked ? group + group / 2 : 2 * group * LEAST_GROUPS_PER_CLUSTER;
    const uint64_t clusters = triangles < least ? 1 : 2 * ((triangles + pair - 1) / pair);
    return (uint32_t)((triangles + clusters - 1) / clusters);
}

/* Collective. */
static void scatter_level(distributed_mesh *level, uint32_t triangles, uint32_t round, chunk_access access,
                          distributed_mesh *clusters)
{
    const arena_mark mark = arena_save(&level->task->scratch);
    partition plan;
    partition_plan(&plan, level, triangles, round);
    partition_scatter(&plan, level, access, round ? assign_meshlets : NULL, clusters);
    arena_restore(&level->task->scratch, mark);
}

/* Gives the remaining meshlets new clusters, makes pages of them, and halves them. */
static void run_round(builder *builder)
{
    task *task = builder->task;
    build_state *state = &builder->state;
    distributed_mesh *level = builder->level;
    const uint64_t triangles = level->triangles;
    progress_stage(task, "partition", progress_at(state, triangles - triangles / 20));
    if (state->round || !state->is_baked)
        scatter_level(level,
                      cluster_triangles((uint64_t)state->group_size * state->limits.triangles,
                                        GROUPS_PER_CLUSTER, triangles, state->is_baked),
                      state->round, CHUNK_CONSUME, level);
    const uint32_t clusters = level->cluster_count;

    progress_stage(task, "build levels", progress_at(state, triangles / 2));
    hierarchy_round round = {
        state, clusters == 1, {.error = &task->error}, state->is_baked ? &builder->baker : NULL, triangles};
    cluster_map map = {coarsen_cluster, &round,         CHUNK_CONSUME,          level,
                       &state->layout,  builder->pages, .shows_progress = true, .is_saved = true};
    map_clusters(level, &map);
    arena_destroy(&round.kept);
    store_destroy(builder->baker.blocks);
    builder->baker.blocks = NULL;
    state->saved[state->round] = map.step;
    state->batches += clusters;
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

static uint32_t baked_group_triangles(double density)
{
    return (uint32_t)fmin(GROUP_TRIANGLES, fmax(LEAST_GROUP_TRIANGLES, GROUP_TEXELS / density));
}

static uint32_t first_cluster_triangles(double density, uint64_t triangles)
{
    const uint32_t group = baked_group_triangles(density);
    const double groups =
        fmin(GROUPS_PER_CLUSTER, fmax(LEAST_GROUPS_PER_CLUSTER, CLUSTER_TEXELS / density / group));
    return cluster_triangles(group, (uint64_t)groups, triangles, true);
}

/* For a cluster of `faces` that shows `texels` in each of its `maps`. */
static double cluster_baking_bytes(double faces, double texels, double maps, whittle_image_format format)
{
    /* For the charts, for each texel that is used, and for the atlases' files, which are copied to pages, to
     * the records that carry them and to the cluster's result. */
    enum { FACE_BYTES = 300, ATLAS_BYTES = 11, FILE_COPIES = 6 };
    const double largest = 0.65 * WHITTLE_CUT_ATLAS_LIMIT * WHITTLE_CUT_ATLAS_LIMIT; /* by its used texels */
    const double at_once = fmin(maps * texels, TEXELS_AT_ONCE / 2.0 + maps * largest),
                 all = maps * fmin(texels, largest * ceil(faces / LEAST_GROUP_TRIANGLES));
    return FACE_BYTES * faces + BLOCK_CACHE_BYTES + ATLAS_BYTES * at_once +
           FILE_COPIES * encoded_bytes(all, format);
}

double hierarchy_baking_bytes(double density, uint64_t triangles, whittle_image_format format)
{
    enum { UNEVENNESS = 2 }; /* the most texels of a cluster, over the mean */
    const double faces = first_cluster_triangles(density, triangles);
    return cluster_baking_bytes(faces, density * fmin(UNEVENNESS * faces, (double)triangles), 1, format);
}

/* Collective. Images' headers tell only the mean, so the budget is checked for the densest cluster too. */
static void admit_clusters(baker *baker, distributed_mesh *clusters, const whittle_files *files)
{
    task *task = baker->task;
    const double density = baker_texels_per_face(baker),
                 faces = first_cluster_triangles(density, clusters->triangles),
                 densest = baker_ask(baker, clusters);
    task->budget.atlas_bytes =
        fmax(hierarchy_baking_bytes(density, clusters->triangles, baker->format),
             cluster_baking_bytes(faces, densest, baker->plan.map_count, baker->format));
    const whittle_estimate estimate = budget_estimate(task, task->budget.admitted);
    budget_check_memory(task, files->input_count ? io_name(files).text : "the mesh", &estimate);
}

/* Collective. Chooses what to bake. If anything, the level becomes the first round's clusters, which have
 * their parts of the images. A resumed build only makes the same plan again. */
static void prepare_baking(builder *builder, const extras *extras, const whittle_files *files,
                           whittle_textures textures)
{
    task *task = builder->task;
    build_state *state = &builder->state;
    baker *baker = &builder->baker;
    distributed_mesh *input = builder->level, clusters = {0};
    progress_stage(task, "survey", 0.12);
    if (baker_open(baker, input, extras, files) != WHITTLE_OK)
        return;
    const double density = baker_texels_per_face(baker);
    scatter_level(input, first_cluster_triangles(density, input->triangles), 0, CHUNK_KEEP, &clusters);
    if (baker_plan(baker, &clusters, textures, state->has_damaged_image) == WHITTLE_OK &&
        baker->plan.baked_count) {
        admit_clusters(baker, &clusters, files);
        progress_stage(task, "read images", 0.14);
        if (!state->round)
            baker_fetch(baker, &clusters);
    }
    baker->layout.doubles = state->grid.doubles;
    if (state->round || !baker->plan.baked_count || task_failed(task)) {
        distributed_close(&clusters);
        return;
    }
    distributed_replace(input, &clusters);
    state->is_baked = state->limits.is_draft = true;
    state->has_damaged_image = baker->has_damage;
    state->layout = *baker->shape;
    state->group_size = baked_group_triangles(density) / state->limits.triangles;
}

whittle_status hierarchy_build(builder *builder, distributed_mesh *input, const extras *extras,
                               const whittle_files *files, const whittle_hierarchy_options *options)
{
    task *task = input->task;
    const whittle_textures textures = (whittle_textures)options->textures;
    const bool may_bake = baker_may_bake(textures, input, extras);
    *builder = (struct builder){task, .level = input, .pages = store_create(task)};
    build_state *state = &builder->state;
    const uint64_t images =
        may_bake && task->checkpoint ? images_fingerprint(task, extras, files->image_format) : 0;
    if (checkpoint_resume_with(input, images, state) != WHITTLE_OK || !state->round) {
        *state = (build_state){{options->cluster_triangles, options->cluster_vertices, false},
                               .layout = input->layout,
                               .has_appearance = shows_detail(&input->layout),
                               .input_bounds = input->bounds,
                               .input_triangles = input->triangles,
                               .group_size = GROUP_TRIANGLES / options->cluster_triangles};
        grid_choose(&state->grid, input, options->grid);
    }
    if (!task_failed(task) && (state->round ? state->is_baked : may_bake))
        prepare_baking(builder, extras, files, textures);
    state->layout.doubles = state->grid.doubles;
    if (state->round)
        restore_rounds(builder);
    while (!task_failed(task) && (!state->round || state->meshlets))
        run_round(builder);
    return task->error.status;
}

void builder_close(builder *builder)
{
    store_destroy(builder->pages);
    baker_close(&builder->baker);
}
