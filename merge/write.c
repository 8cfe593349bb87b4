#include "merge/write.h"
#include "io/image/made_files.h"
#include "io/output.h"
#include "io/watch.h"
#include "merge/attributes.h"
#include "merge/normals.h"
#include "merge/stitch.h"

whittle_status io_check_output(task *task, const whittle_files *files)
{
    format_of_output(files->output, &task->error);
    json_t *inputs = json_array();
    for (size_t i = 0; i < files->input_count; i++)
        json_array_append_new(inputs, json_string_nocheck(files->inputs[i]));
    output_spare_inputs(task, files->output, inputs);
    json_decref(inputs);
    output_abandon(output_open(task, files->output));
    return task->error.status;
}

whittle_status io_check_fit(task *task, const char *path, const distributed_mesh *mesh, uint64_t triangles)
{
    const format *format = format_of_output(path, &task->error);
    if (format && format->check_fit)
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

static void choose_normals(const whittle_files *files, distributed_mesh *mesh, const extras *extras)
{
    const layout *layout = &mesh->layout;
    const bool smooth = files->normals == WHITTLE_NORMALS_SMOOTH;
    /* Baking has just made smooth normals for its tangents. */
    if (!files->normals || (smooth && layout_find(layout, ATTRIBUTE_TANGENT, NULL)))
        return;
    if (layout_find(layout, ATTRIBUTE_NORMAL, NULL) && has_normal_map(layout, extras))
        task_warn(mesh->task, "%s: the normals stay as they are, since a normal map depends on them",
                  files->output);
    else if (smooth)
        smooth_normals(mesh, CREASE_COSINE);
    else
        drop_attributes(mesh, KIND_BIT(ATTRIBUTE_NORMAL) | KIND_BIT(ATTRIBUTE_TANGENT));
}

whittle_status io_write(task *task, const char *path, distributed_mesh *mesh, const extras *extras)
{
    return io_publish(task, &(whittle_files){.output = path}, mesh, extras);
}

whittle_status io_publish(task *task, const whittle_files *files, distributed_mesh *mesh,
                          const extras *extras)
{
    const char *path = files->output;
    if (watch_check(task, WATCH_WRITING) != WHITTLE_OK ||
        io_check_fit(task, path, mesh, mesh->triangles) != WHITTLE_OK)
        return task->error.status;
    const arena_mark mark = arena_save(&task->scratch);
    const struct extras none = {0};
    extras = extras ? extras : &none;
    output_spare_inputs(task, path, extras->inputs);
    const folder_before before = made_files_note(task, extras, path);
    output *output = output_open(task, path);
    if (output) {
        output->inputs = extras->inputs;
        const format *format = format_of_output(path, &task->error);
        choose_normals(files, mesh, extras);
        if (!format->is_gltf && layout_find(&mesh->layout, ATTRIBUTE_TANGENT, NULL)) {
            task_warn(task, "%s: left out: tangents, which only glTF holds", path);
            drop_attributes(mesh, KIND_BIT(ATTRIBUTE_TANGENT));
        }
        stitched_mesh stitched = {.set = mesh};
        if (!format->vertex_kinds ||
            stitch_open(&stitched, mesh, format->vertex_kinds(&mesh->layout, extras)) == WHITTLE_OK)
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
