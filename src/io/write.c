#include "io/formats.h"
#include "io/io.h"
#include "io/output.h"
#include <sys/stat.h>

whittle_status io_check_output(team *team, const whittle_files *files)
{
    format_of_output(files->output, &team->fault);
    struct stat output, input;
    const bool exists = team->rank == 0 && stat(files->output, &output) == 0;
    for (size_t i = 0; exists && i < files->input_count; i++)
        if (stat(files->inputs[i], &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            fail(&team->fault, WHITTLE_BAD_INPUT, "%s: the output is also an input; give it another name",
                 files->output);
    output_abandon(output_open(team, files->output));
    return team->fault.status;
}

whittle_status io_check_fit(team *team, const char *path, const piece_set *mesh, uint64_t triangles)
{
    const format *format = format_of_output(path, &team->fault);
    if (format && format->check_fit)
        format->check_fit(team, path, mesh, triangles);
    return team_agree(team);
}

whittle_status io_write(team *team, const char *path, piece_set *mesh, const extras *extras)
{
    if (io_check_fit(team, path, mesh, mesh->triangles) != WHITTLE_OK)
        return team->fault.status;
    const arena_mark mark = arena_save(&team->scratch);
    output *output = output_open(team, path);
    if (output)
        format_of_output(path, &team->fault)
            ->write(team, output, mesh, extras ? extras : &(struct extras){0});
    arena_restore(&team->scratch, mark);
    progress_step(team, 1, 1); /* a last chance to cancel */
    return output_close(team, output);
}
