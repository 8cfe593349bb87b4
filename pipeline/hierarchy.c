#include "hierarchy/hierarchy.h"
#include "bake/shrink.h"
#include "checkpoint/checkpoint.h"
#include "hierarchy/materials.h"
#include "io/json.h"
#include "io/output.h"
#include "merge/face_fields.h"
#include "merge/face_ids.h"
#include "merge/write.h"
#include "pipeline/call.h"
#include <whittle/hierarchy.h>

static bool is_cluster_limit(uint32_t limit)
{
    return limit >= WHITTLE_LEAST_CLUSTER_LIMIT && limit <= WHITTLE_CUT_CLUSTER_LIMIT;
}

/* Collective. Refuses bad options, an unwritable output and another run's checkpoint before any work. */
static whittle_status hierarchy_check(task *task, const whittle_files *files,
                                      const whittle_hierarchy_options *options)
{
    CHECK_VERSION(&task->error, whittle_hierarchy_options, options);
    if (!is_cluster_limit(options->cluster_triangles) || !is_cluster_limit(options->cluster_vertices))
        fail(&task->error, WHITTLE_BAD_OPTIONS,
             "clusters of %u triangles and %u vertices: both must be from %d to %d",
             options->cluster_triangles, options->cluster_vertices, WHITTLE_LEAST_CLUSTER_LIMIT,
             WHITTLE_CUT_CLUSTER_LIMIT);
    if (!(options->grid >= 0 && isfinite(options->grid)))
        fail(&task->error, WHITTLE_BAD_OPTIONS, "a grid of %g is no length", options->grid);
    if (options->textures > WHITTLE_TEXTURES_BAKE)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "the choice of textures is not in its enum");
    if (!files->output ||
        !(path_has_extension(files->output, ".h5") || path_has_extension(files->output, ".hdf5")))
        fail(&task->error, WHITTLE_BAD_OPTIONS,
             "%s: a hierarchy is an HDF5 file, so its name must end in .h5",
             files->output ? files->output : "no output");
    if (files->up || files->normals || files->unlit || files->compression || files->encoding)
        fail(&task->error, WHITTLE_BAD_OPTIONS,
             "a hierarchy takes no options for writing a mesh; give them to its cuts");
    if (task_failed(task) || io_check_output(task, files) != WHITTLE_OK)
        return task->error.status;
    const double settings[] = {options->cluster_triangles, options->cluster_vertices, options->grid,
                               (double)options->textures};
    return checkpoint_open(task, checkpoint_hash('h', settings, sizeof settings), sizeof(build_state));
}

static void fill_report(const build_state *state, whittle_hierarchy_report *report)
{
    report->input_triangles = state->input_triangles;
    for (const whittle_cut_level *level = state->levels; level < state->levels + state->level_count;
         level++) {
        report->stored_triangles += level->triangles;
        report->root_triangles = level->triangles;
        report->clusters += level->clusters;
        report->pages += level->pages;
    }
    report->levels = state->level_count;
    report->loosened_groups = state->changed_groups;
    report->grid = state->grid.step;
}

static void build(task *task, const call *call, void *figures)
{
    const whittle_hierarchy_options *options = call->options;
    whittle_hierarchy_report *report = figures;
    distributed_mesh mesh = {0};
    extras extras = {0};
    builder builder = {0};
    progress_stage(task, "read", 0.1);
    /* The inputs include files that others name, such as the data behind an XDMF file. */
    if (hierarchy_check(task, call->files, options) == WHITTLE_OK &&
        io_read(task, call->files, &mesh, &extras) == WHITTLE_OK) {
        output_spare_inputs(task, call->files->output, extras.inputs);
        face_ids_detach(&mesh);
    }
    face_fields_omit(&mesh, call->files->output);
    if (collective_status(&task->comm) == WHITTLE_OK &&
        hierarchy_build(&builder, &mesh, &extras, call->files, options) == WHITTLE_OK) {
        if (builder.state.is_baked)
            keep_unbaked_materials(&extras, &builder.baker.plan);
        shrink_images(task, call->files, 0, &extras);
        progress_stage(task, "write", 1);
        hierarchy_write(&builder, call->files->output, &extras, report);
        fill_report(&builder.state, report);
        report->kept_textures = json_item(extras.materials, "textures", 0) != NULL;
    }
    builder_close(&builder);
    distributed_close(&mesh);
    extras_close(&extras);
}

whittle_status whittle_hierarchy_files(const whittle_job *job, const whittle_files *files,
                                       const whittle_hierarchy_options *options,
                                       whittle_hierarchy_report *report)
{
    return RUN_CALL(build, report, job, files, .options = options);
}

whittle_status whittle_hierarchy_mesh(const whittle_job *job, const whittle_mesh *block, const char *output,
                                      const whittle_hierarchy_options *options,
                                      whittle_hierarchy_report *report)
{
    return whittle_hierarchy_files(job, &(whittle_files){.output = output, .input_mesh = block}, options,
                                   report);
}
