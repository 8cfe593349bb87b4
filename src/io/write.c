#include "io/formats.h"
#include "io/io.h"
#include "io/output.h"

whittle_status io_check_output(team *team, const whittle_files *files)
{
    format_of_output(files->output, &team->fault);
    json_t *inputs = json_array();
    for (size_t i = 0; i < files->input_count; i++)
        json_array_append_new(inputs, json_string_nocheck(files->inputs[i]));
    output_spare_inputs(team, files->output, inputs);
    json_decref(inputs);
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
    if (watch_check(team, WATCH_WRITING) != WHITTLE_OK ||
        io_check_fit(team, path, mesh, mesh->triangles) != WHITTLE_OK)
        return team->fault.status;
    const arena_mark mark = arena_save(&team->scratch);
    const struct extras none = {0};
    extras = extras ? extras : &none;
    output_spare_inputs(team, path, extras->inputs);
    output *output = output_open(team, path);
    if (output) {
        output->inputs = extras->inputs;
        format_of_output(path, &team->fault)->write(team, output, mesh, extras);
    }
    arena_restore(&team->scratch, mark);
    progress_step(team, 1, 1); /* a last chance to cancel */
    watch_check(team, WATCH_WRITING);
    return output_close(team, output);
}
