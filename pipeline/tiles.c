#include "pipeline/tiles.h"
#include "bake/fingerprint.h"
#include "checkpoint/checkpoint.h"
#include "hierarchy/tiles/build.h"
#include "hierarchy/tiles/frame.h"
#include "io/gltf/gltf.h"
#include "io/json.h"
#include "merge/face_fields.h"
#include "merge/face_ids.h"
#include "merge/write.h"
#include "pipeline/call.h"
#include <string.h>

/* What PROJ and its database take, rounded up from measured runs. */
enum { PROJ_BYTES = 32 << 20 };

tile_needs tile_needs_for(const whittle_tiles_options *options)
{
    return (tile_needs){options->tile_triangles, options->crs ? PROJ_BYTES : 0,
                        options->textures == WHITTLE_TEXTURES_AUTO,
                        options->textures == WHITTLE_TEXTURES_BAKE};
}

whittle_status tiles_check_options(task *task, const whittle_files *files,
                                   const whittle_tiles_options *options)
{
    if (!options || !files->output)
        return fail(&task->error, WHITTLE_BAD_OPTIONS, "tiles need options and a folder");
    if (!CHECK_VERSION(&task->error, whittle_tiles_options, options))
        return task->error.status;
    if (options->tile_triangles < WHITTLE_LEAST_TILE_TRIANGLES ||
        options->tile_triangles > WHITTLE_MOST_TILE_TRIANGLES)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "tiles of %u triangles: the limits are %d and %d",
             options->tile_triangles, WHITTLE_LEAST_TILE_TRIANGLES, WHITTLE_MOST_TILE_TRIANGLES);
    if ((unsigned)options->textures > WHITTLE_TEXTURES_BAKE)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "the choice of textures is not in its enum");
    if (files->compression && files->compression != WHITTLE_COMPRESSION_MESHOPT)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "tiles are always compressed with meshopt");
    whittle_files of_tile = *files;
    of_tile.output = "tile.glb";
    io_check_options(task, &of_tile);
    return frame_check(task, files, options);
}

static uint64_t hash_settings(const whittle_files *files, const whittle_tiles_options *options)
{
    const double settings[] = {options->has_origin, options->origin[0],      options->origin[1],
                               options->origin[2],  options->tile_triangles, options->textures,
                               files->up,           files->normals,          files->unlit,
                               files->image_format};
    const uint64_t hash = checkpoint_hash('t', settings, sizeof settings);
    return options->crs ? checkpoint_hash(hash, options->crs, strlen(options->crs)) : hash;
}

/* Cesium shades nothing that lacks normals, so a mesh with no colours to show would be a blank outline. */
static void give_normals(const whittle_files *files, distributed_mesh *mesh, const extras *extras)
{
    const layout *layout = &mesh->layout;
    const bool has_textures =
        layout_find(layout, ATTRIBUTE_TEXCOORD, NULL) && json_item(extras->materials, "images", 0);
    whittle_files wanted = *files;
    if (!files->normals && !files->unlit && !layout_find(layout, ATTRIBUTE_NORMAL, NULL) &&
        !layout_find(layout, ATTRIBUTE_COLOR, NULL) && !has_textures)
        wanted.normals = WHITTLE_NORMALS_SMOOTH;
    choose_normals(&wanted, mesh, extras);
}

/* The folder is checked once the checkpoint's is made, which may lie in it, and again when all the inputs are
 * known. */
static whittle_status read_input(tiles_builder *builder, distributed_mesh *mesh, extras *extras)
{
    task *task = builder->task;
    const whittle_files *files = builder->files;
    if (tiles_check_options(task, files, builder->options) != WHITTLE_OK)
        return task->error.status;
    task->budget.tile_needs = tile_needs_for(builder->options);
    if (checkpoint_open(task, hash_settings(files, builder->options), sizeof builder->state) == WHITTLE_OK &&
        folder_check(task, files->output, NULL) == WHITTLE_OK &&
        io_read(task, files, mesh, extras) == WHITTLE_OK &&
        folder_check(task, files->output, extras->inputs) == WHITTLE_OK)
        gltf_check_fit(task, files->output, mesh, 0);
    if (!task->checkpoint || collective_status(&task->comm) != WHITTLE_OK)
        return task->error.status;
    return checkpoint_resume_with(mesh, images_fingerprint(task, extras, files->image_format),
                                  &builder->state);
}

static void make_tiles(task *task, const call *call, void *figures)
{
    whittle_tiles_report *report = figures;
    tiles_builder builder = {task, call->files, .options = call->options};
    distributed_mesh mesh = {0};
    extras extras = {0};
    affine root;
    progress_stage(task, "read", 0.1);
    if (read_input(&builder, &mesh, &extras) == WHITTLE_OK &&
        frame_place(&root, &mesh, call->files, builder.options, report) == WHITTLE_OK) {
        report->input_triangles = mesh.triangles;
        face_ids_detach(&mesh);
        face_fields_omit(&mesh, call->files->output);
        give_normals(call->files, &mesh, &extras);
        if (tiles_build(&builder, &mesh, &extras) == WHITTLE_OK)
            tiles_write(&builder, &root, &extras, report);
    }
    tiles_close(&builder);
    distributed_close(&mesh);
    extras_close(&extras);
}

whittle_status whittle_tiles_files(const whittle_job *job, const whittle_files *files,
                                   const whittle_tiles_options *options, whittle_tiles_report *report)
{
    return RUN_CALL(make_tiles, report, job, files, .options = options);
}
