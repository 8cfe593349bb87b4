#include "merge/write.h"
#include "io/gltf/kept.h"
#include "io/image/made_files.h"
#include "io/output.h"
#include "io/vtk/vtk.h"
#include "io/watch.h"
#include "load/arrays.h"
#include "merge/attributes.h"
#include "merge/face_fields.h"
#include "merge/normals.h"
#include "merge/own_frames.h"
#include "merge/primitives.h"
#include "merge/result_arrays.h"
#include "merge/stitch.h"
#include "merge/up_axis.h"
#include "partition/scatter.h"
#include <string.h>

static void check_vtk_options(task *task, const whittle_files *files)
{
    const bool is_vtk = format_is_vtk(files->output);
    const bool compresses = files->compression && !is_gltf_codec(files->compression);
    if (!is_vtk && (compresses || files->encoding))
        fail(&task->error, WHITTLE_BAD_OPTIONS, "%s: %s is for VTK; write .vtp or .pvtp", files->output,
             compresses ? "--compress zlib or lz4" : "--encoding");
    if (compresses && files->encoding == WHITTLE_ENCODING_ASCII)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "%s: --encoding ascii cannot be compressed", files->output);
    if (is_vtk && files->image_format)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "%s: VTK has no images, so --image-format cannot apply",
             files->output);
}

whittle_status io_check_options(task *task, const whittle_files *files)
{
    const format *format = files->output_meshes ? NULL : format_of_output(files->output, &task->error);
    if ((unsigned)files->up > WHITTLE_UP_MINUS_Z || (unsigned)files->normals > WHITTLE_NORMALS_NONE ||
        (unsigned)files->compression > WHITTLE_COMPRESSION_LZ4 ||
        (unsigned)files->encoding > WHITTLE_ENCODING_ASCII ||
        (unsigned)files->image_format > WHITTLE_IMAGE_WEBP)
        return fail(&task->error, WHITTLE_BAD_OPTIONS,
                    "a writing option has a value that is not in its enum");
    const char *needs_gltf = is_gltf_codec(files->compression) ? "--compress"
                             : files->up                       ? "--up"
                             : files->unlit                    ? "--unlit"
                                                               : NULL;
    if (!(format && format->is_gltf) && needs_gltf)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "%s: %s is for glTF; write .glb or .gltf", files->output,
             needs_gltf);
    if (path_has_extension(files->output, ".stl") && (files->normals || files->image_format))
        fail(&task->error, WHITTLE_BAD_OPTIONS, "%s: %s", files->output,
             files->normals ? "STL has one normal for each face, so --normals cannot apply"
                            : "STL has no images, so --image-format cannot apply");
    if (files->output_meshes && files->image_format)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "arrays hold no images, so --image-format cannot apply");
    check_vtk_options(task, files);
    return task->error.status;
}

whittle_status io_check_output(task *task, const whittle_files *files)
{
    io_check_options(task, files);
    if (files->output_meshes)
        return collective_status(&task->comm);
    json_t *inputs = json_array();
    for (size_t i = 0; task->comm.rank == 0 && i < files->input_count; i++)
        json_array_append_new(inputs, json_string_nocheck(files->inputs[i]));
    output_spare_inputs(task, files->output, inputs);
    json_decref(inputs);
    output_abandon(output_open(task, files->output));
    return task->error.status;
}

whittle_status io_check_fit(task *task, const char *path, const distributed_mesh *mesh, uint64_t triangles)
{
    const format *format = strcmp(path, ARRAYS_NAME) == 0 ? NULL : format_of_output(path, &task->error);
    if (format && format->check_fit && !layout_is_scene(&mesh->layout)) /* which holds fewer than it places */
        format->check_fit(task, path, mesh, triangles);
    return task->error.status;
}

static bool has_normal_map(const layout *layout, const extras *extras)
{
    for (uint32_t label = 0; label < extras_material_count(extras); label++)
        if (json_object_get(extras_material(extras, label), "normalTexture"))
            return layout_find(layout, ATTRIBUTE_TEXCOORD, NULL) != NULL;
    return false;
}

/* Smoothing regroups the faces, which then find their fields again. */
static void smooth_with_face_fields(distributed_mesh *mesh)
{
    distributed_mesh source = {0};
    face_fields_take(&source, mesh);
    smooth_normals(mesh, CREASE_COSINE);
    face_fields_average(mesh, &source);
    distributed_close(&source);
}

void choose_normals(const whittle_files *files, distributed_mesh *mesh, const extras *extras)
{
    const layout *layout = &mesh->layout;
    const bool smooth = files->normals == WHITTLE_NORMALS_SMOOTH;
    /* Baking has just made smooth normals for its tangents. */
    const bool keeps_tangents = smooth && layout_find(layout, ATTRIBUTE_TANGENT, NULL);
    if (!files->normals || (keeps_tangents && (!extras->scene || extras->scene->is_baked)))
        return;
    if (keeps_tangents || (layout_find(layout, ATTRIBUTE_NORMAL, NULL) && has_normal_map(layout, extras)))
        task_warn(mesh->task, "%s: the normals stay as they are, since %s on them", files->output,
                  keeps_tangents ? "the tangents depend" : "a normal map depends");
    else if (smooth)
        smooth_with_face_fields(mesh);
    else
        drop_attributes(mesh, KIND_BIT(ATTRIBUTE_NORMAL) | KIND_BIT(ATTRIBUTE_TANGENT));
}

static void prepare_for_gltf(output *output, distributed_mesh *mesh, const extras *extras, rounding *rounding)
{
    const whittle_compression compression = output->options->compression;
    const kept_scene *scene = extras->scene;
    if (!scene)
        turn_to_y_up(mesh, output->options->up);
    if (scene ? compression : !output->keeps_order)
        scatter_into_clusters(mesh, 0);
    if (scene)
        return_to_own_frames(output, mesh, extras, compression ? rounding : NULL);
    else if (compression)
        output->grid_step = quantize_positions(mesh, rounding);
    output->rounded_by = rounding ? rounding->moved : 0;
    /* Three clusters of a surface have few enough vertices for 16-bit indices. Draco holds so much for each
     * face that more than two would not fit a rank's least memory. */
    const uint32_t clusters = compression == WHITTLE_COMPRESSION_DRACO ? 2 : 3;
    group_into_primitives(mesh, scene ? scene->part_count : extras_material_count(extras),
                          clusters * CLUSTER_TRIANGLES);
}

static void drop_tangents(distributed_mesh *mesh, const char *path)
{
    if (layout_find(&mesh->layout, ATTRIBUTE_TANGENT, NULL))
        task_warn(mesh->task, "%s: left out: tangents, which only glTF holds", path);
    drop_attributes(mesh, KIND_BIT(ATTRIBUTE_TANGENT));
}

/* Without `rounding`, faces keep their order as well. */
static whittle_status write_mesh(task *task, const whittle_files *files, distributed_mesh *mesh,
                                 const extras *extras, rounding *rounding)
{
    const char *path = files->output;
    if (watch_check(task, WATCH_WRITING) != WHITTLE_OK ||
        io_check_fit(task, path, mesh, mesh->triangles) != WHITTLE_OK)
        return task->error.status;
    const arena_mark mark = arena_save(&task->scratch);
    const struct extras none = {0};
    extras = extras ? extras : &none;
    if (files->output_meshes) {
        choose_normals(files, mesh, extras);
        return arrays_write(files, mesh, extras);
    }
    output_spare_inputs(task, path, extras->inputs);
    const folder_before before = made_files_note(task, extras, path);
    output *output = output_open(task, path);
    if (output) {
        output->inputs = extras->inputs;
        output->options = files;
        output->keeps_order = !rounding;
        const format *format = format_of_output(path, &task->error);
        if (!format_holds_face_fields(path))
            face_fields_omit(mesh, path);
        choose_normals(files, mesh, extras);
        if (format->is_gltf)
            prepare_for_gltf(output, mesh, extras, rounding);
        else
            drop_tangents(mesh, path);
        stitched_mesh stitched = {.set = mesh};
        const uint32_t pieces = path_has_extension(path, ".pvtp") ? pvtp_piece_count(mesh->triangles) : 1;
        if (!format->vertex_kinds ||
            stitch_open_pieces(&stitched, mesh, format->vertex_kinds(&mesh->layout, extras), pieces) ==
                WHITTLE_OK)
            format->write(task, output, &stitched, extras);
        stitch_close(&stitched);
    }
    arena_restore(&task->scratch, mark);
    progress_step(task, 1, 1); /* a last chance to cancel */
    watch_check(task, WATCH_WRITING);
    output_close(task, output);
    made_files_settle(task, extras, path, before);
    return task->error.status;
}

whittle_status io_write(task *task, const char *path, distributed_mesh *mesh, const extras *extras)
{
    return write_mesh(task, &(whittle_files){.output = path}, mesh, extras, NULL);
}

whittle_status io_publish(task *task, const whittle_files *files, distributed_mesh *mesh,
                          const extras *extras, rounding *rounding)
{
    return write_mesh(task, files, mesh, extras,
                      rounding ? rounding : &(struct rounding){.tolerance = INFINITY});
}

whittle_status io_convert(task *task, const whittle_files *files, distributed_mesh *mesh,
                          const extras *extras)
{
    if (files->up || files->normals || files->unlit || files->compression || files->encoding ||
        files->image_format || files->output_meshes)
        return io_publish(task, files, mesh, extras, NULL);
    return io_write(task, files->output, mesh, extras);
}
