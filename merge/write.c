#include "merge/write.h"
#include "io/output.h"
#include "io/watch.h"
#include "merge/stitch.h"

whittle_status io_check_output(task *task, const whittle_files *files)
{
    format_of_output(files->output, &task->error);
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
    const format *format = format_of_output(path, &task->error);
    if (format && format->check_fit)
        format->check_fit(task, path, mesh, triangles);
    return task->error.status;
}

whittle_status io_write(task *task, const char *path, distributed_mesh *mesh, const extras *extras)
{
    if (watch_check(task, WATCH_WRITING) != WHITTLE_OK ||
        io_check_fit(task, path, mesh, mesh->triangles) != WHITTLE_OK)
        return task->error.status;
    const arena_mark mark = arena_save(&task->scratch);
    const struct extras none = {0};
    extras = extras ? extras : &none;
    output_spare_inputs(task, path, extras->inputs);
    output *output = output_open(task, path);
    if (output) {
        output->inputs = extras->inputs;
        const format *format = format_of_output(path, &task->error);
        stitched_mesh stitched = {.set = mesh};
        if (!format->vertex_kinds ||
            stitch_open(&stitched, mesh, format->vertex_kinds(&mesh->layout, extras)) == WHITTLE_OK)
            format->write(task, output, &stitched, extras);
        stitch_close(&stitched);
    }
    arena_restore(&task->scratch, mark);
    progress_step(task, 1, 1); /* a last chance to cancel */
    watch_check(task, WATCH_WRITING);
    return output_close(task, output);
}
