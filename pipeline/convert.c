#include "load/arrays.h"
#include <whittle/convert.h>

static whittle_status convert(const whittle_job *job, const whittle_files *files, const whittle_mesh *block,
                              whittle_convert_report *report)
{
    task task;
    task_open(&task, job);
    distributed_mesh mesh = {0};
    extras extras = {0};
    progress_stage(&task, "read", 0.5);
    if (io_check_output(&task, files) == WHITTLE_OK &&
        (block ? files_or_arrays_read(&task, files, block, &mesh, &extras)
               : io_read_in_order(&task, files, &mesh, &extras)) == WHITTLE_OK) {
        progress_stage(&task, "write", 1);
        io_write(&task, files->output, &mesh, &extras);
    }
    if (report)
        report->triangles = mesh.triangles;
    distributed_close(&mesh);
    extras_close(&extras);
    return task_close(&task, report ? &report->outcome : NULL);
}

whittle_status whittle_convert_files(const whittle_job *job, const whittle_files *files,
                                     whittle_convert_report *report)
{
    return convert(job, files, NULL, report);
}

whittle_status whittle_save_mesh(const whittle_job *job, const whittle_mesh *block, const char *output,
                                 whittle_convert_report *report)
{
    return convert(job, &(whittle_files){.output = output}, block, report);
}
