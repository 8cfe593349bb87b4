#include "hierarchy/tiles/build.h"
#include "checkpoint/checkpoint.h"
#include "io/tileset/tree.h"
#include "io/watch.h"
#include "load/load.h"
#include <inttypes.h>

/* In metres. Rounding to it moves a point by a twentieth of a millimetre at most. */
static const double SURVEY_STEP = 0x1p-14, MILLIMETRE = 1e-3;
enum { MOST_ATLAS_SIDE = 4096 }; /* which every client can show */

static void measure_step(work_unit *unit, void *context)
{
    (void)context;
    box bounds = mesh_bounds(&unit->mesh);
    const double margin = 0x1p-10 * box_extent(&bounds); /* for the rounding itself */
    for (int axis = 0; axis < 3; axis++)
        bounds.upper[axis] += margin;
    unit->totals.largest = finest_step(&bounds);
}

/* Collective. Doubles get one grid, so that tiles still meet. It is as fine as floats are across the mesh, or
 * finer for a wide survey, but each of the finest tiles must be able to hold it. */
static double choose_step(distributed_mesh *tiles)
{
    cluster_map map = {measure_step, .access = CHUNK_KEEP};
    if (!tiles->layout.doubles || map_clusters(tiles, &map) != WHITTLE_OK)
        return 0;
    return fmax(fmin(finest_step(&tiles->bounds), SURVEY_STEP), map.totals.largest);
}

/* The budget allowed for one map of the usual size. A tile may have several, or few faces with far more. */
static bool admit_atlases(const tiles_builder *builder, uint64_t triangles)
{
    static const double USUAL_TEXELS = 1.5e6, BYTES_PER_TEXEL = 40; /* in a tile and its four children */
    task *task = builder->task;
    const baker *baker = &builder->baker;
    const double mean = baker_texels_per_face(baker) * (double)triangles / cells_count(&builder->tree.cells),
                 largest = fmin(1.5 * mean, 0.6 * MOST_ATLAS_SIDE * MOST_ATLAS_SIDE);
    task->budget.atlas_bytes = BYTES_PER_TEXEL * fmax(0, largest * baker->plan.map_count - USUAL_TEXELS);
    const whittle_estimate estimate = budget_estimate(task, task->budget.admitted);
    task->budget.was_refused = !budget_check_memory(task, io_name(builder->files).text, &estimate);
    return !task->budget.was_refused;
}

/* Collective. Scatters the input into the finest tiles, and settles what is baked. */
static whittle_status prepare(tiles_builder *builder, distributed_mesh *mesh, const extras *extras)
{
    task *task = builder->task;
    baker *baker = &builder->baker;
    tiles_state *state = &builder->state;
    const whittle_textures textures = builder->options->textures;
    const bool may_bake = baker_may_bake(textures, mesh, extras);
    progress_stage(task, "partition", 0.15);
    if (may_bake && baker_open(baker, mesh, extras, builder->files) != WHITTLE_OK)
        return task->error.status;
    baker->most_side = MOST_ATLAS_SIDE;
    baker->is_eager = true; /* clients load a shared image anew for each tile */
    if (quadtree_plan(&builder->tree, mesh, builder->options, may_bake ? &baker->source.catalog : NULL) !=
            WHITTLE_OK ||
        quadtree_scatter(&builder->tree, 0, mesh) != WHITTLE_OK ||
        (may_bake && baker_plan(baker, mesh, textures, state->has_damage) != WHITTLE_OK) ||
        (baker->plan.baked_count && !admit_atlases(builder, mesh->triangles)))
        return task->error.status;
    if (!state->levels) {
        state->step = choose_step(mesh);
        progress_stage(task, "decode", baker->plan.baked_count ? 0.3 : 0.15);
        if (baker->plan.baked_count)
            baker_fetch(baker, mesh);
        state->has_damage = baker->has_damage;
    }
    if (collective_status(&task->comm) != WHITTLE_OK)
        return task->error.status;
    return materials_open(&builder->materials, task, extras, baker->plan.baked_count ? &baker->plan : NULL,
                          builder->files);
}

static void record_level(tiles_state *state, const cluster_map *map)
{
    const tile_counts *counts = (const tile_counts *)map->totals.sums;
    for (size_t i = 0; i < sizeof *counts / sizeof *map->totals.sums; i++)
        ((uint64_t *)&state->counts)[i] += map->totals.sums[i];
    state->rounded_by = state->levels ? state->rounded_by : map->totals.largest;
    state->root_distance = map->totals.largest;
    state->root_triangles = counts->triangles;
    state->saved[state->levels++] = map->step;
}

static void build_level(tiles_builder *builder, distributed_mesh *mesh, const layout *shape)
{
    task *task = builder->task;
    tiles_state *state = &builder->state;
    tile_maker maker = {builder->files,
                        &builder->materials,
                        builder->baker.plan.baked_count ? &builder->baker : NULL,
                        builder->options->tile_triangles,
                        state->levels,
                        state->levels == builder->tree.top,
                        state->step};
    if (maker.level) {
        progress_stage(task, "partition", task->progress.to);
        quadtree_scatter(&builder->tree, maker.level, mesh);
    }
    progress_stage(task, "build tiles", 0.95 - ldexp(0.4, -2 * (int)maker.level));
    cluster_map map = {make_tile, &maker,         CHUNK_CONSUME,          mesh,
                       shape,     builder->tiles, .shows_progress = true, .is_saved = true};
    map_clusters(mesh, &map);
    record_level(state, &map);
    checkpoint_seal(task, state, state->saved, state->levels);
}

whittle_status tiles_build(tiles_builder *builder, distributed_mesh *mesh, const extras *extras)
{
    task *task = builder->task;
    const tiles_state *state = &builder->state;
    builder->tiles = store_create(task);
    if (prepare(builder, mesh, extras) != WHITTLE_OK)
        return task->error.status;
    const layout shape = builder->baker.plan.baked_count ? *builder->baker.shape : mesh->layout;
    if (state->levels) {
        distributed_close(mesh);
        progress_stage(task, "resume", task->progress.to);
    }
    for (uint32_t i = 0; i < state->levels && !task_failed(task); i++)
        restore_clusters(task, state->saved[i],
                         &(cluster_map){.result = i + 1 == state->levels ? mesh : NULL,
                                        .layout = &shape,
                                        .records = builder->tiles});
    while (state->levels <= builder->tree.top && !task_failed(task))
        build_level(builder, mesh, &shape);
    distributed_close(mesh);
    return task->error.status;
}

static void warn_of_losses(task *task, const char *name, const tiles_state *state)
{
    if (state->counts.capped_tiles)
        task_warn(task,
                  "%s: %" PRIu64 " of the finest tiles are less sharp than the input, since their few "
                  "triangles show more than an image of %d by %d holds; --textures keep avoids that",
                  name, state->counts.capped_tiles, MOST_ATLAS_SIDE, MOST_ATLAS_SIDE);
    if (state->counts.lost_values)
        task_warn(task,
                  "%s: %" PRIu64
                  " values of fields or labels have changed, since glTF has only finite floats",
                  name, state->counts.lost_values);
    if (state->rounded_by > MILLIMETRE)
        task_warn(
            task,
            "%s: points have moved by up to %.2g m, since the finest tiles are too wide for glTF's floats",
            name, state->rounded_by);
}

whittle_status tiles_write(tiles_builder *builder, const affine *root, const extras *extras,
                           whittle_tiles_report *report)
{
    task *task = builder->task;
    const tiles_state *state = &builder->state;
    json_t *described = extras_describe(&(struct extras){.comments = extras->comments}, &(uint64_t){0});
    const tileset_tree tree = {builder->tree.top, *root, json_object_get(described, "comments"),
                               builder->materials.image_names};
    tileset_folder folder;
    progress_stage(task, "write", 1);
    warn_of_losses(task, builder->files->output, state);
    store_seal(builder->tiles);
    if (folder_open(&folder, task, builder->files->output) == WHITTLE_OK) {
        materials_write_images(&builder->materials, &folder);
        report->tilesets = tree_write(&folder, builder->tiles, &tree);
        watch_check(task, WATCH_WRITING);
    }
    folder_close(&folder);
    json_decref(described);
    report->stored_triangles = state->counts.triangles;
    report->root_triangles = state->root_triangles;
    report->tiles = state->counts.tiles;
    report->baked_texels = state->counts.texels;
    report->bytes = folder.bytes;
    report->changed_tiles = state->counts.changed_tiles;
    report->levels = state->levels;
    report->root_distance = state->root_distance;
    report->rounded_by = state->rounded_by;
    return task->error.status;
}

void tiles_close(tiles_builder *builder)
{
    store_destroy(builder->tiles);
    materials_close(&builder->materials);
    baker_close(&builder->baker);
}
