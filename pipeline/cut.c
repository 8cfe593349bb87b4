#include "bake/shrink.h"
#include "hierarchy/extract.h"
#include "hierarchy/select.h"
#include "merge/write.h"
#include "pipeline/call.h"

static whittle_status check_options(task *task, const whittle_files *files,
                                    const whittle_cut_options *options)
{
    const char *problem =
        files->input_count != 1 ? "a cut is taken from one hierarchy" : cut_options_problem(options);
    return problem ? fail(&task->error, WHITTLE_BAD_OPTIONS, "%s", problem) : io_check_output(task, files);
}

static void warn_of_limits(task *task, const whittle_cut_query *query, const whittle_cut *cut, double error)
{
    if (query->max_triangles && cut->counts.triangles > query->max_triangles)
        task_warn(task, "the coarsest cut has %llu triangles, which is more than was asked for",
                  (unsigned long long)cut->counts.triangles);
    if (query->projection_scale == 0 && query->max_error > 0 && error > query->max_error)
        task_warn(task, "the cut's error is up to %g, since %s allows no less", error,
                  cut->error > 0 ? "the number of triangles" : "the hierarchy's grid");
}

static void write_cut(hierarchy_file *file, const whittle_files *files, const whittle_cut_options *options,
                      whittle_cut_report *report)
{
    task *task = file->task;
    whittle_frustum frustum;
    whittle_cut_query query = cut_query_of(options, whittle_cut_describe(file->hierarchy), &frustum);
    const whittle_cut_query asked = query;
    /* An error in pixels allows next to nothing near the eye. */
    const double part = options->has_eye ? 0 : query.max_error * rounding_share(files);
    rounding rounding = {.tolerance = options->has_eye || part > 0 || !query.max_triangles ? part : INFINITY};
    query.max_error -= part;
    whittle_cut cut;
    find_cut(file, &query, &task->scratch, &cut);
    if (!cut.cluster_count)
        fail(&task->error, WHITTLE_BAD_INPUT, "%s: the camera sees nothing of it", file->path);
    if (task_failed(task))
        return;
    distributed_mesh mesh = {0};
    extras extras = {0};
    progress_stage(task, "decode", 0.5);
    if (hierarchy_extract(file, cut.clusters, cut.cluster_count, options->coloring, &mesh, &extras) ==
            WHITTLE_OK &&
        io_check_fit(task, files->output, &mesh, mesh.triangles) == WHITTLE_OK) {
        *report = (whittle_cut_report){.triangles = mesh.triangles,
                                       .clusters = cut.cluster_count,
                                       .culled_clusters = cut.counts.tested_clusters - cut.cluster_count,
                                       .pages = cut.used_count,
                                       .error = mesh.error};
        progress_stage(task, "write", 1);
        extras_protect(&extras, file->path); /* an XDMF output has an HDF5 file beside it */
        shrink_images(task, files, 0, &extras);
        io_publish(task, files, &mesh, &extras, &rounding);
        report->error += rounding.moved;
        warn_of_limits(task, &asked, &cut, report->error);
    }
    distributed_close(&mesh);
    extras_close(&extras);
}

static void cut_hierarchy(task *task, const call *call, void *report)
{
    const whittle_cut_options *options = call->options;
    hierarchy_file file = {0};
    progress_stage(task, "select", 0.1);
    if (CHECK_VERSION(&task->error, whittle_cut_options, options) &&
        check_options(task, call->files, options) == WHITTLE_OK &&
        hierarchy_file_open(&file, task, call->files->inputs[0]))
        write_cut(&file, call->files, options, report);
    hierarchy_file_close(&file);
}

whittle_status whittle_cut_files(const whittle_job *job, const whittle_files *files,
                                 const whittle_cut_options *options, whittle_cut_report *report)
{
    return RUN_CALL(cut_hierarchy, report, job, files, .options = options, .gives_meshes = true);
}
