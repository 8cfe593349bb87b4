#include "compare/color_error.h"
#include "compare/field_changes.h"
#include "compare/pictures.h"
#include "measure/geometry.h"
#include "merge/write.h"
#include "pipeline/call.h"
#include <string.h>

typedef struct compared {
    distributed_mesh chunks;
    extras extras;
    base_colors colors;
    survey survey;
    deviation deviation; /* to the other mesh */
} compared;

/* Refuses bad outputs before any work. Gives the picture's file, if one is wanted. */
static output *open_outputs(task *task, const whittle_files *files[2], const whittle_compare_options *options)
{
    for (int i = 0; i < 2 && options->heatmap; i++) {
        whittle_files checked = *files[i];
        checked.output = options->heatmap;
        io_check_output(task, &checked);
    }
    if (!options->image)
        return NULL;
    if (!path_has_extension(options->image, ".png"))
        fail(&task->error, WHITTLE_BAD_OPTIONS, "%s: the image is a PNG, so its name must end in .png",
             options->image);
    return output_open(task, options->image);
}

static whittle_status survey_both(task *task, const whittle_files *files[2], compared meshes[2])
{
    for (int i = 0; i < 2 && collective_status(&task->comm) == WHITTLE_OK; i++) {
        progress_stage(task, "read", i ? 0.32 : 0.08);
        io_read(task, files[i], &meshes[i].chunks, &meshes[i].extras);
        if (collective_status(&task->comm) != WHITTLE_OK) {
            const error_info first = task->error;
            if (i == 0 && io_judge_again(task, files, 2)) /* the second may need still more */
                task->error = first;
            break;
        }
        if (!meshes[i].chunks.triangles)
            return fail(&task->error, WHITTLE_BAD_INPUT, "%s: there are no triangles to compare",
                        files[i]->inputs[0]);
        base_colors_open(&meshes[i].colors, task, &meshes[i].chunks.layout, &meshes[i].extras);
        progress_stage(task, "survey", i ? 0.35 : 0.3);
        survey_mesh(&meshes[i].survey, &meshes[i].chunks, &meshes[0].chunks.bounds, CHUNK_KEEP);
        survey_crossings(&meshes[i].survey, files[i]->inputs[0], CHUNK_KEEP);
    }
    return task->error.status;
}

/* One outlier must not leave all the rest one colour. The step is round, for the scale's four ticks. */
static double choose_color_scale(const whittle_distances *distances)
{
    const double step = fmin(distances->max, 4 * distances->rms) / 4;
    if (!isnormal(step))
        return 1;
    const double power = pow(10, floor(log10(step)) - 1), digits = step / power;
    return 4 * power * (digits < 30 ? 5 * ceil(digits / 5) : 10 * ceil(digits / 10));
}

/* A simplified mesh keeps about the same box and area. One that keeps the area alone was moved. */
static void warn_if_moved(task *task, const whittle_compare_report *report)
{
    const whittle_mesh_figures *a = &report->original, *b = &report->result;
    const double shift = fmax(distance3(a->lower, b->lower), distance3(a->upper, b->upper));
    const double nearer = fmin(report->original_to_result.mean, report->result_to_original.mean);
    if (shift > a->diagonal / 10 && nearer > a->diagonal / 100 && fabs(b->area - a->area) < a->area / 5)
        task_warn(task, "the meshes seem to be moved or turned against each other, as by --up or a tileset's "
                        "placement; they are compared where they lie");
}

static whittle_status measure_both(task *task, compared meshes[2], double until,
                                   whittle_compare_report *report)
{
    for (int i = 0; i < 2 && !task_failed(task); i++) {
        progress_stage(task, "measure", i ? until : (0.35 + until) / 2);
        deviation_open(&meshes[i].deviation, &meshes[i].survey, &meshes[1 - i].survey);
    }
    const whittle_distances there = meshes[0].deviation.distances, back = meshes[1].deviation.distances;
    *report = (whittle_compare_report){.both_ways = {(there.mean + back.mean) / 2,
                                                     sqrt((there.rms * there.rms + back.rms * back.rms) / 2),
                                                     fmax(there.max, back.max)},
                                       .original_to_result = there,
                                       .result_to_original = back,
                                       .original = meshes[0].survey.figures,
                                       .result = meshes[1].survey.figures,
                                       .color_scale = choose_color_scale(&there)};
    report->color_psnr = task_failed(task)
                             ? NAN
                             : color_psnr((const survey *[]){&meshes[0].survey, &meshes[1].survey},
                                          (base_colors *[]){&meshes[0].colors, &meshes[1].colors});
    warn_if_moved(task, report);
    return task->error.status;
}

static whittle_status compare_fields(task *task, compared meshes[2], whittle_field_change *given,
                                     whittle_compare_report *report)
{
    whittle_field_change changes[WHITTLE_MAX_FIELD_CHANGES];
    if (given)
        report->field_change_count =
            measure_field_changes((const survey *[]){&meshes[0].survey, &meshes[1].survey}, changes);
    if (given && comm_is_caller(&task->comm))
        memcpy(given, changes, report->field_change_count * sizeof *changes);
    return task->error.status;
}

static void show(task *task, compared meshes[2], const char *heatmap, output *png,
                 const whittle_compare_report *report)
{
    if (png) {
        progress_stage(task, "draw", heatmap ? 0.9 : 1);
        for (int i = 0; i < 2; i++)
            output_spare_inputs(task, png->path, meshes[i].extras.inputs);
        write_picture(&meshes[0].deviation, (base_colors *[]){&meshes[0].colors, &meshes[1].colors}, report,
                      png);
    }
    if (heatmap && !task_failed(task)) {
        progress_stage(task, "write", 1);
        json_array_extend(meshes[0].extras.inputs, meshes[1].extras.inputs);
        write_heatmap(&meshes[0].deviation, report->color_scale, heatmap, &meshes[0].extras);
    }
}

static void compare(task *task, const call *call, void *report)
{
    const whittle_compare_options *options = call->options;
    const whittle_files *files[2] = {call->files, call->second_mesh};
    compared meshes[2] = {0};
    if (!CHECK_VERSION(&task->error, whittle_compare_options, options))
        return;
    if (files[0]->recenter || files[1]->recenter)
        fail(&task->error, WHITTLE_BAD_OPTIONS,
             "meshes are compared where they lie, and cannot be recentred");
    output *png = open_outputs(task, files, options);
    if (survey_both(task, files, meshes) == WHITTLE_OK &&
        measure_both(task, meshes, png || options->heatmap ? 0.8 : 1, report) == WHITTLE_OK &&
        compare_fields(task, meshes, options->field_changes, report) == WHITTLE_OK)
        show(task, meshes, options->heatmap, png, report);
    output_close(task, png);
    for (int i = 0; i < 2; i++) {
        deviation_close(&meshes[i].deviation);
        distributed_close(&meshes[i].chunks);
        extras_close(&meshes[i].extras);
    }
}

whittle_status whittle_compare_files(const whittle_job *job, const whittle_files *original,
                                     const whittle_files *result, const whittle_compare_options *options,
                                     whittle_compare_report *report)
{
    const whittle_compare_options given = options ? *options : whittle_compare_defaults();
    return RUN_CALL(compare, report, job, original, .options = &given, .second_mesh = result);
}
