#include "bake/shrink.h"
#include "load/scene.h"
#include "merge/write.h"
#include "pipeline/call.h"
#include <whittle/convert.h>

static void convert(task *task, const call *call, void *report)
{
    distributed_mesh mesh = {0};
    extras extras = {0};
    kept_scene scene = {0};
    progress_stage(task, "read", 0.5);
    if (io_check_output(task, call->files) == WHITTLE_OK &&
        (keeps_scene(call->files) ? io_read_scene(task, call->files, &scene, &mesh, &extras)
                                  : io_read_in_order(task, call->files, &mesh, &extras)) == WHITTLE_OK) {
        progress_stage(task, "write", 1);
        if (extras.scene && call->files->compression) /* rounding must keep them together */
            scene_join_borders(&scene, &mesh);
        shrink_images(task, call->files, 0, &extras);
        io_convert(task, call->files, &mesh, &extras);
    }
    ((whittle_convert_report *)report)->triangles = mesh.placed;
    distributed_close(&mesh);
    extras_close(&extras);
    kept_close(&scene);
}

whittle_status whittle_convert_files(const whittle_job *job, const whittle_files *files,
                                     whittle_convert_report *report)
{
    return RUN_CALL(convert, report, job, files, .gives_meshes = true);
}

whittle_status whittle_save_mesh(const whittle_job *job, const whittle_mesh *block, const char *output,
                                 whittle_convert_report *report)
{
    return whittle_convert_files(job, &(whittle_files){.output = output, .input_mesh = block}, report);
}
