#include "io/arrays.h"
#include <whittle/convert.h>

static whittle_status convert(const whittle_job *job, const whittle_files *files, const whittle_mesh *block,
                              whittle_convert_report *report)
{
    team team;
    team_open(&team, job);
    piece_set mesh = {0};
    extras extras = {0};
    progress_stage(&team, "read", 0.5);
    if (io_check_output(&team, files) == WHITTLE_OK &&
        (block ? files_or_arrays_read(&team, files, block, &mesh, &extras)
               : io_read_in_order(&team, files, &mesh, &extras)) == WHITTLE_OK) {
        progress_stage(&team, "write", 1);
        io_write(&team, files->output, &mesh, &extras);
    }
    if (report)
        report->triangles = mesh.triangles;
    pieces_close(&mesh);
    extras_close(&extras);
    return team_close(&team, report ? &report->outcome : NULL);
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
