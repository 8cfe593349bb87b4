#include "simplify/simplify.h"
#include "compare/sampled_error.h"
#include "merge/write.h"
#include "pipeline/call.h"
#include "pipeline/lone_pass.h"
#include "simplify/dump.h"
#include <limits.h>
#include <stdio.h>
#include <string.h>

static const double READING = 0.15; /* of a run's time */

typedef struct chain_level {
    simplify_goal goal;
    char output[PATH_MAX];
} chain_level;

typedef struct chain {
    task *task;
    const whittle_files *files;
    const whittle_simplify_options *options;
    size_t count;
    chain_level *levels;
    saved_level *saved;
    whittle_simplify_report *reports;
} chain;

static void name_level(const chain *chain, size_t number)
{
    const char *pattern = chain->files->output, *mark = strstr(pattern, "{}");
    char *name = chain->levels[number].output;
    const int length =
        mark ? snprintf(name, PATH_MAX, "%.*s%zu%s", (int)(mark - pattern), pattern, number, mark + 2)
             : snprintf(name, PATH_MAX, "%s", pattern);
    if (length >= PATH_MAX)
        fail(&chain->task->error, WHITTLE_IO_FAILED, "%.200s...: the name is too long", pattern);
    if (!mark && chain->count > 1)
        fail(&chain->task->error, WHITTLE_BAD_OPTIONS,
             "%s: several levels need {} in the output's name, as in lod_{}.glb", pattern);
}

static whittle_status check_levels(chain *chain)
{
    task *task = chain->task;
    if (!chain->options || !chain->files->output)
        return fail(&task->error, WHITTLE_BAD_OPTIONS, "no output was asked for");
    chain->levels = ARENA_NEW(&task->scratch, chain_level, chain->count);
    chain->saved = ARENA_ZEROED(&task->scratch, saved_level, chain->count);
    uint64_t settings = 's';
    for (size_t i = 0; i < chain->count && !task_failed(task); i++) {
        name_level(chain, i);
        whittle_files files = *chain->files;
        files.output = chain->levels[i].output;
        if (simplify_check_options(task, &chain->options[i]) == WHITTLE_OK)
            io_check_output(task, &files);
        settings = simplify_hash_options(settings, &chain->options[i]);
        dump_prepare(task, chain->options[i].dump);
    }
    return checkpoint_open(task, settings, chain->count * sizeof *chain->saved);
}

static whittle_status set_goals(const chain *chain, const distributed_mesh *input, const extras *extras)
{
    task *task = chain->task;
    for (size_t i = 0; i < chain->count && !task_failed(task); i++) {
        simplify_goal *goal = &chain->levels[i].goal;
        const simplify_goal *last = &chain->levels[i ? i - 1 : 0].goal;
        if (simplify_goal_of(goal, &chain->options[i], input, chain->files->inputs[0]) != WHITTLE_OK)
            break;
        goal->level = i;
        goal->inputs = extras->inputs;
        const double error = goal->kernel.error_limit, last_error = last->kernel.error_limit;
        if (error > 0 && last_error == 0)
            return fail(&task->error, WHITTLE_BAD_OPTIONS,
                        "level %zu has an error limit, so the levels before it need one too", i);
        if ((last->triangles && goal->triangles > last->triangles) || (error > 0 && error < last_error))
            return fail(&task->error, WHITTLE_BAD_OPTIONS,
                        "level %zu is finer than level %zu: list the levels from fine to coarse", i, i - 1);
        /* Under an error limit alone the size is not known yet; the writer checks again. */
        io_check_fit(task, chain->levels[i].output, input, goal->triangles);
    }
    return task->error.status;
}

/* Writing may consume the chunks, so while levels remain it gets a copy. */
static void write_level(const chain *chain, size_t number, distributed_mesh *mesh, const extras *extras)
{
    distributed_mesh copy = {0};
    const bool last = number + 1 == chain->count;
    if (last || map_clusters(mesh, &(cluster_map){.result = &copy}) == WHITTLE_OK)
        io_write(chain->task, chain->levels[number].output, last ? mesh : &copy, extras);
    distributed_close(&copy);
}

static whittle_status report_error(const surface_sample *sample, distributed_mesh *result,
                                   whittle_simplify_report *report)
{
    sampled_error error;
    progress_stage(result->task, "measure", result->task->progress.to);
    const whittle_status status = measure_sampled_error(sample, result, &error);
    report->sampled_mean_distance = error.mean;
    report->sampled_max_distance = error.largest;
    return status;
}

static void make_levels(const chain *chain, distributed_mesh *mesh, const extras *extras)
{
    whittle_simplify_report *reports = chain->reports;
    const uint64_t input_triangles = mesh->triangles;
    double left = 1 - READING;
    surface_sample sample;
    sample_surface(mesh, &sample);
    for (size_t i = 0; i < chain->count && !task_failed(chain->task); i++) {
        const double after = i + 1 < chain->count ? left / 3 : 0;
        reports[i].input_triangles = input_triangles;
        reports[i].closed_holes = i ? reports[i - 1].closed_holes : 0;
        reports[i].cut_handles = i ? reports[i - 1].cut_handles : 0;
        reports[i].dropped_components = i ? reports[i - 1].dropped_components : 0;
        reports[i].lost_texture_islands = i ? reports[i - 1].lost_texture_islands : 0;
        reports[i].joins = i ? reports[i - 1].joins : 0;
        if (simplify_mesh(mesh, &chain->levels[i].goal, 1 - after - 0.03 * left, chain->saved, chain->count,
                          &reports[i]) == WHITTLE_OK &&
            report_error(&sample, mesh, &reports[i]) == WHITTLE_OK) {
            progress_stage(chain->task, "write", 1 - after);
            write_level(chain, i, mesh, extras);
        }
        left = after;
    }
}

static void simplify_files(task *task, const call *call, void *reports)
{
    chain chain = {task, call->files, call->options, 1 + call->further_reports, .reports = reports};
    distributed_mesh mesh = {0};
    extras extras = {0};
    if (chain.options)
        task->budget.lone_pass = lone_pass_for(chain.options, chain.count);
    progress_stage(task, "read", READING);
    if (check_levels(&chain) == WHITTLE_OK && io_read(task, chain.files, &mesh, &extras) == WHITTLE_OK &&
        set_goals(&chain, &mesh, &extras) == WHITTLE_OK &&
        checkpoint_resume(&mesh, chain.saved) == WHITTLE_OK)
        make_levels(&chain, &mesh, &extras);
    distributed_close(&mesh);
    extras_close(&extras);
}

whittle_status whittle_simplify_chain(const whittle_job *job, const whittle_files *files,
                                      const whittle_simplify_options *levels, size_t count,
                                      whittle_simplify_report *reports)
{
    return run_call(simplify_files,
                    (call){job, files, .options = count ? levels : NULL, .report_size = sizeof *reports,
                           .further_reports = count - !!count},
                    count ? reports : NULL);
}

whittle_status whittle_simplify_files(const whittle_job *job, const whittle_files *files,
                                      const whittle_simplify_options *options,
                                      whittle_simplify_report *report)
{
    return whittle_simplify_chain(job, files, options, 1, report);
}

static void simplify_arrays(task *task, const call *call, void *figures)
{
    const whittle_simplify_options *options = call->options;
    whittle_simplify_report *report = figures;
    distributed_mesh mesh = {0};
    extras extras = {0};
    simplify_goal goal;
    surface_sample sample;
    task->budget.lone_pass = lone_pass_for(options, 1);
    progress_stage(task, "read", READING);
    if (simplify_check_options(task, options) == WHITTLE_OK &&
        dump_prepare(task, options->dump) == WHITTLE_OK &&
        files_or_arrays_read(task, NULL, call->block, &mesh, &extras) == WHITTLE_OK &&
        simplify_goal_of(&goal, options, &mesh, "the mesh") == WHITTLE_OK) {
        report->input_triangles = mesh.triangles;
        if (sample_surface(&mesh, &sample) == WHITTLE_OK &&
            simplify_mesh(&mesh, &goal, 0.97, &(saved_level){0}, 1, report) == WHITTLE_OK &&
            report_error(&sample, &mesh, report) == WHITTLE_OK) {
            progress_stage(task, "write", 1);
            arrays_write(task, call->block, &mesh,
                         comm_is_caller(&task->comm) ? call->result : &(whittle_mesh){0});
        }
    }
    distributed_close(&mesh);
    extras_close(&extras);
}

whittle_status whittle_simplify_mesh(const whittle_job *job, const whittle_mesh *block,
                                     const whittle_simplify_options *options, whittle_mesh *result,
                                     whittle_simplify_report *report)
{
    whittle_mesh made = {0}; /* `result` may be `block` */
    const whittle_status status = RUN_CALL(simplify_arrays, report, job, NULL, block, options, &made);
    if (status == WHITTLE_OK || result != block)
        *result = made;
    return status;
}
