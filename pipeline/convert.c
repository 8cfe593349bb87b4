#include "io/io.h"
#include <whittle/convert.h>

whittle_status whittle_convert_files(const whittle_job *job, const whittle_files *files,
                                     whittle_convert_report *report)
{
    team team;
    team_open(&team, job);
    piece_set mesh = {0};
    extras extras = {0};
    progress_stage(&team, "read", 0.5);
    if (io_check_output(&team, files) == WHITTLE_OK && io_read(&team, files, &mesh, &extras) == WHITTLE_OK) {
        progress_stage(&team, "write", 1);
        io_write(&team, files->output, &mesh, &extras);
    }
    if (report)
        report->triangles = mesh.triangles;
    pieces_close(&mesh);
    extras_close(&extras);
    return team_close(&team, report ? &report->outcome : NULL);
}
