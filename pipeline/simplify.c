#include "simplify/simplify.h"
#include "bake/bake.h"
#include "bake/shrink.h"
#include "compare/deviation.h"
#include "compare/sampled_error.h"
#include "io/omissions.h"
#include "io/paths.h"
#include "load/scene.h"
#include "load/stream.h"
#include "merge/attributes.h"
#include "merge/face_fields.h"
#include "merge/face_ids.h"
#include "merge/own_frames.h"
#include "merge/write.h"
#include "pipeline/call.h"
#include "pipeline/lone_pass.h"
#include "pipeline/no_intersections.h"
#include "simplify/dump.h"
#include "simplify/streamed_round.h"
#include <limits.h>
#include <stdio.h>
#include <string.h>

static const double READING = 0.15;               /* of a run's time */
static const double BAKING = 0.5, WRITING = 0.03; /* of a level's */

/* Of the usual weight, since baked images carry most of the shading. All of it cost two scans up to 16% in
 * mean error, and a third nothing. */
static const float BAKED_NORMAL_WEIGHT = 0.33f;

typedef struct chain_level {
    simplify_goal goal;
    rounding rounding;
    double error; /* measured, where the level records it */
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
    extras extras, kept_extras; /* the input's, and with the images that kept levels share */
    surface_sample sample;
    /* The last level that kept its textures, or the input; and the last that was baked, as its shape. */
    distributed_mesh kept, shape;
    bake_source source;
    bake_plan *plans;          /* by level */
    kept_scene scene;          /* where `extras` points to it */
    distributed_mesh original; /* the input's shape, where levels are measured against it */
    survey survey;
    crossing_promise promise;
    distributed_mesh face_fields; /* the input's, with its shape */
    /* Where the input was streamed, it is here, and `kept` starts as the first round's result. */
    distributed_mesh stream;
    int stream_exponent; /* the unit of the radii that this round left in the vertices */
} chain;

static void name_level(const chain *chain, size_t number)
{
    const char *pattern = chain->files->output;
    if (!path_of_level(chain->levels[number].output, pattern, number))
        fail(&chain->task->error, WHITTLE_IO_FAILED, "%.200s...: the name is too long", pattern);
    if (!strstr(pattern, "{}") && chain->count > 1 && !chain->files->output_meshes)
        fail(&chain->task->error, WHITTLE_BAD_OPTIONS,
             "%s: several levels need {} in the output's name, as in lod_{}.glb", pattern);
}

static whittle_files files_of_level(const chain *chain, size_t number)
{
    whittle_files files = *chain->files;
    files.output = chain->levels[number].output;
    files.output_meshes = files.output_meshes ? &files.output_meshes[number] : NULL;
    return files;
}

static whittle_status check_levels(chain *chain)
{
    task *task = chain->task;
    if (!chain->options || !chain->files->output)
        return fail(&task->error, WHITTLE_BAD_OPTIONS, "no output was asked for");
    chain->levels = ARENA_ZEROED(&task->scratch, chain_level, chain->count);
    chain->saved = ARENA_ZEROED(&task->scratch, saved_level, chain->count);
    chain->plans = ARENA_ZEROED(&task->scratch, bake_plan, chain->count);
    uint64_t settings = 's';
    for (size_t i = 0; i < chain->count && !task_failed(task); i++) {
        name_level(chain, i);
        const whittle_files files = files_of_level(chain, i);
        if (simplify_check_options(task, &chain->options[i]) == WHITTLE_OK)
            io_check_output(task, &files);
        if (!task_failed(task) && bake_is_forced(&chain->options[i]) &&
            !format_holds_textures(chain->files->output))
            fail(&task->error, WHITTLE_BAD_OPTIONS, "%s: the format holds no textures, so none can be baked",
                 files.output);
        if (!task_failed(task) && bake_is_forced(&chain->options[i]) && files.output_meshes)
            fail(&task->error, WHITTLE_BAD_OPTIONS, "arrays hold no images, so baking needs files");
        settings = simplify_hash_options(settings, &chain->options[i]);
        dump_prepare(task, chain->options[i].dump);
    }
    if (!task_failed(task))
        settings = promise_check_options(task, chain->files, chain->options, chain->count, settings);
    const double share = rounding_share(chain->files);
    if (share > 0 && chain->options->max_error.value > 0) /* it lowers the limits */
        settings = checkpoint_hash(settings, &share, sizeof share);
    return checkpoint_open(task, settings, chain->count * sizeof *chain->saved);
}

/* Rounding for a compressed output takes a part of the error limit, and may not move locked borders. */
static void allow_for_rounding(const chain *chain, chain_level *level)
{
    qem_options *kernel = &level->goal.kernel;
    const bool is_exact = has_simulation_limits(&chain->options[level - chain->levels]);
    const double part = is_exact ? 0 : kernel->error_limit * rounding_share(chain->files);
    level->rounding.tolerance = kernel->lock_open_borders || is_exact ? 0 : part > 0 ? part : INFINITY;
    kernel->error_limit -= part;
}

static whittle_status add_fields(const chain *chain, const distributed_mesh *input)
{
    task *task = chain->task;
    field_figures figures;
    double largest_error = 0;
    measure_fields(input, &figures);
    for (size_t i = 0; i < chain->count && !task_failed(task); i++)
        largest_error = fmax(largest_error, chain->levels[i].goal.kernel.error_limit);
    for (size_t i = 0; i < chain->count; i++) {
        if (!same_field_limits(&chain->options[i], chain->options))
            fail(&task->error, WHITTLE_BAD_OPTIONS, "level %zu has other limits on fields than level 0", i);
        simplify_goal_add_fields(&chain->levels[i].goal, &chain->options[i], input, &figures, largest_error,
                                 chain->files->inputs[0]);
    }
    return task->error.status;
}

static whittle_status set_goals(const chain *chain, const distributed_mesh *input, const extras *extras)
{
    task *task = chain->task;
    distributed_mesh placed = *input;
    placed.bounds = extras->scene ? extras->scene->bounds : input->bounds;
    for (size_t i = 0; i < chain->count && !task_failed(task); i++) {
        simplify_goal *goal = &chain->levels[i].goal;
        const simplify_goal *last = &chain->levels[i ? i - 1 : 0].goal;
        if (simplify_goal_of(goal, &chain->options[i], &placed, chain->files->inputs[0]) != WHITTLE_OK)
            break;
        allow_for_rounding(chain, &chain->levels[i]);
        goal->level = i;
        goal->inputs = extras->inputs;
        goal->scene = extras->scene;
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
    return add_fields(chain, input);
}

/* Seams would only cost the shape of an output that has no textures. */
static void drop_textures(chain *chain)
{
    const layout *layout = &chain->kept.layout;
    const unsigned kinds = KIND_BIT(ATTRIBUTE_TEXCOORD) | KIND_BIT(ATTRIBUTE_MATERIAL);
    for (size_t i = 0; i < chain->count; i++)
        if (chain->options[i].textures == WHITTLE_TEXTURES_KEEP ||
            !layout_find(layout, ATTRIBUTE_TEXCOORD, NULL))
            return;
    json_t *omissions = json_object();
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
        omit(kinds & KIND_BIT(at->kind) ? omissions : NULL, "the attribute %s", at->name);
    warn_of_omissions(chain->task, chain->files->output, omissions);
    json_decref(omissions);
    drop_attributes(&chain->kept, kinds);
}

static bool is_baked(const chain *chain, size_t number)
{
    return chain->plans[number].baked_count > 0;
}

/* A level goes on from the last one that treats its textures alike, or else starts from the input. */
static void link_levels(const chain *chain)
{
    size_t last[2] = {0, 0};
    for (size_t i = 0; i < chain->count; i++) {
        simplify_goal *goal = &chain->levels[i].goal;
        size_t *before = &last[is_baked(chain, i)];
        goal->made_from =
            *before && bake_plans_agree(&chain->plans[*before - 1], &chain->plans[i]) ? *before : 0;
        goal->join = chain->levels[0].goal.join;
        goal->kernel.normal_weight *= is_baked(chain, i) ? BAKED_NORMAL_WEIGHT : 1;
        *before = i + 1;
    }
}

/* Only a scan is baked unasked. NULL on failure. */
static const whittle_simplify_options *options_for_baking(const chain *chain)
{
    task *task = chain->task;
    whittle_simplify_options *options =
        arena_copy(&task->scratch, chain->options, chain->count, sizeof *options);
    for (size_t i = 0; options && i < chain->count; i++) {
        if (bake_is_forced(&options[i]) && chain->scene.material_users)
            fail(&task->error, WHITTLE_BAD_INPUT,
                 "%s: its %s need the materials that baking would replace; --flatten leaves them out",
                 chain->files->inputs[0], chain->scene.material_users);
        if (!bake_is_forced(&options[i]) && chain->scene.is_authored)
            options[i].textures = WHITTLE_TEXTURES_KEEP;
    }
    return options;
}

static whittle_status plan_textures(chain *chain)
{
    task *task = chain->task;
    uint64_t *triangles = ARENA_NEW(&task->scratch, uint64_t, chain->count);
    for (size_t i = 0; triangles && i < chain->count; i++)
        triangles[i] = chain->levels[i].goal.triangles;
    const bool keeps_coordinates = chain->files->output_meshes || format_is_vtk(chain->files->output);
    if (!keeps_coordinates && !format_holds_textures(chain->files->output))
        drop_textures(chain);
    else if (!keeps_coordinates)
        bake_prepare(&chain->source, chain->plans, &chain->kept, &chain->extras, options_for_baking(chain),
                     triangles, chain->count, chain->files);
    if (!task_failed(task))
        link_levels(chain);
    return task->error.status;
}

/* Whether any level from `first` on keeps its textures. */
static bool keeps_any(const chain *chain, size_t first)
{
    for (size_t i = first; i < chain->count; i++)
        if (!is_baked(chain, i))
            return true;
    return false;
}

/* A viewer picks a level by it. */
static bool records_errors(const chain *chain)
{
    const format *format = format_of_output(chain->files->output, &(error_info){0});
    return chain->count > 1 && format && format->is_gltf;
}

static void publish_level(chain *chain, size_t number, distributed_mesh *mesh, const extras *extras,
                          double until)
{
    const whittle_files files = files_of_level(chain, number);
    if (chain->face_fields.task)
        progress_stage(chain->task, "average", chain->task->progress.to);
    face_fields_average(mesh, &chain->face_fields);
    progress_stage(chain->task, "write", until);
    chain_level *level = &chain->levels[number];
    struct extras own = *extras;
    kept_scene scene = chain->scene;
    scene.is_baked = is_baked(chain, number);
    own.scene = extras->scene ? &scene : NULL;
    own.has_error = records_errors(chain);
    own.error = level->error;
    io_publish(chain->task, &files, mesh, &own, &level->rounding);
    if (level->goal.kernel.error_limit > 0)
        chain->reports[number].error_bound += level->rounding.moved;
}

/* Writing may consume the chunks, so while levels need them it gets a copy. */
static void write_kept(chain *chain, size_t number, double until)
{
    distributed_mesh copy = {0};
    const bool is_last = !keeps_any(chain, number + 1);
    chain->reports[number].kept_textures = layout_find(&chain->kept.layout, ATTRIBUTE_TEXCOORD, NULL) != NULL;
    if (is_last || map_clusters(&chain->kept, &(cluster_map){.result = &copy}) == WHITTLE_OK)
        publish_level(chain, number, is_last ? &chain->kept : &copy, &chain->kept_extras, until);
    distributed_close(&copy);
}

static void write_baked(chain *chain, size_t number, double until)
{
    whittle_simplify_report *report = &chain->reports[number];
    const bake_goal goal = {
        chain->levels[number].output,  chain->files->image_format,
        chain->options[number].texels, report->sampled_mean_distance,
        &chain->saved[number].images,  until - WRITING * (until - chain->task->progress.to)};
    const whittle_files files = files_of_level(chain, number);
    distributed_mesh baked = {0};
    extras extras = {0};
    report->kept_textures = chain->plans[number].kept_with_textures > 0;
    if (bake_mesh(&baked, &extras, &chain->shape, &chain->plans[number], &goal, report) == WHITTLE_OK) {
        report->shrunk_texels = shrink_images(
            chain->task, &files,
            goal.texels > report->baked_texels ? goal.texels - report->baked_texels : goal.texels, &extras);
        publish_level(chain, number, &baked, &extras, until);
    }
    distributed_close(&baked);
    extras_close(&extras);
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

/* Under an error limit, the bound has been measured already. */
static whittle_status measure_level(chain *chain, size_t number, distributed_mesh *mesh)
{
    chain_level *level = &chain->levels[number];
    const bool is_bounded = level->goal.kernel.error_limit > 0,
               compares = records_errors(chain) && !is_bounded;
    distributed_mesh shape = {0};
    if (compares || chain->extras.scene)
        copy_shape(&shape, mesh, chain->extras.scene);
    report_error(&chain->sample, shape.task ? &shape : mesh, &chain->reports[number]);
    level->error = compares ? largest_deviation(&chain->survey, &shape) : chain->reports[number].error_bound;
    distributed_close(&shape);
    return chain->task->error.status;
}

static void carry_counts(whittle_simplify_report *report, const whittle_simplify_report *earlier)
{
    report->closed_holes = earlier->closed_holes;
    report->cut_handles = earlier->cut_handles;
    report->dropped_components = earlier->dropped_components;
    report->lost_texture_islands = earlier->lost_texture_islands;
    report->joins = earlier->joins;
    report->lost_labels = earlier->lost_labels;
}

static void make_level(chain *chain, size_t number, double until)
{
    simplify_goal *goal = &chain->levels[number].goal;
    whittle_simplify_report *report = &chain->reports[number];
    const bool bakes = is_baked(chain, number);
    distributed_mesh *mesh = bakes ? &chain->shape : &chain->kept;
    if (!keeps_any(chain, number))
        distributed_close(&chain->kept);
    if (goal->made_from)
        carry_counts(report, &chain->reports[goal->made_from - 1]);
    else if (bakes)
        shape_of_source(mesh, &chain->plans[number], &chain->source.clusters);
    if (goal->has_importance && !task_failed(chain->task)) /* it moves where attributes have gone */
        goal->importance = *layout_find(&mesh->layout, goal->importance.kind, goal->importance.name);
    goal->sites = chain->options[number].no_intersections ? &chain->promise.sites : NULL;
    goal->kernel.grid = chain->promise.grid;
    const double simplified = until - (bakes ? BAKING : WRITING) * (until - chain->task->progress.to);
    if (simplify_mesh(mesh, goal, simplified, chain->saved, chain->count, report) == WHITTLE_OK &&
        (!goal->sites || promise_verify(&chain->promise, mesh, chain->levels[number].output,
                                        &chain->levels[number].rounding) == WHITTLE_OK) &&
        measure_level(chain, number, mesh) == WHITTLE_OK)
        (bakes ? write_baked : write_kept)(chain, number, until);
}

/* The levels that keep their textures share the images of the first that does. */
static void shrink_kept_images(chain *chain)
{
    size_t first = 0;
    while (first < chain->count && is_baked(chain, first))
        first++;
    extras_share(&chain->kept_extras, &chain->extras);
    if (first == chain->count)
        return;
    const uint64_t texels = texels_to_keep(&chain->plans[first], chain->options[first].texels,
                                           chain->levels[first].goal.triangles);
    const uint64_t shrunk = shrink_images(chain->task, chain->files, texels, &chain->kept_extras);
    for (size_t i = first; i < chain->count; i++)
        chain->reports[i].shrunk_texels = shrunk;
}

/* Before the goals are set, since those point into the layout. */
static whittle_status set_face_data_aside(chain *chain)
{
    if (!format_holds_face_fields(chain->files->output))
        face_fields_omit(&chain->kept, chain->files->output);
    face_ids_detach(&chain->kept);
    return face_fields_take(&chain->face_fields, &chain->kept);
}

/* The goals that the stream's estimates give serve its round, and refuse bad options before it. */
static whittle_status read_or_stream(chain *chain)
{
    task *task = chain->task;
    const bool keeps_input = records_errors(chain) || task->budget.lone_pass.must_bake;
    const uint64_t least = keeps_input ? UINT64_MAX : least_streamed_triangles(chain->options, chain->count);
    io_read_or_stream(task, chain->files, least, &chain->kept, &chain->extras);
    if (!chain->kept.source)
        return task->error.status;
    chain->stream = chain->kept;
    chain->kept = (distributed_mesh){0};
    set_goals(chain, &chain->stream, &chain->extras);
    chain->stream_exponent = chain->levels->goal.kernel.unit_exponent;
    if (simplify_stream(&chain->stream, &chain->kept, &chain->levels->goal, chain->saved, chain->reports))
        return task->error.status;
    stream_close(&chain->stream);
    return io_read_again(task, chain->files, &chain->kept, &chain->extras);
}

static whittle_status read_input(chain *chain)
{
    if (!keeps_scene(chain->files))
        return read_or_stream(chain);
    if (io_read_scene(chain->task, chain->files, &chain->scene, &chain->kept, &chain->extras) == WHITTLE_OK)
        scene_join_borders(&chain->scene, &chain->kept);
    return chain->task->error.status;
}

/* Keeps what the levels are measured against. Only then may a scene's meshes leave their places. */
static whittle_status prepare_input(chain *chain, distributed_mesh *input)
{
    double limit = 0;
    for (size_t i = 0; i < chain->count; i++) {
        chain->reports[i].input_triangles = input->placed;
        limit = fmax(limit, chain->levels[i].goal.kernel.error_limit);
    }
    sample_surface(input, &chain->sample);
    if (records_errors(chain) && chain->levels[chain->count - 1].goal.kernel.error_limit == 0 &&
        copy_shape(&chain->original, &chain->kept, NULL) == WHITTLE_OK)
        survey_mesh(&chain->survey, &chain->original, &chain->kept.bounds, CHUNK_KEEP);
    if (chain->options->no_intersections && !task_failed(chain->task))
        promise_open(&chain->promise, chain->files, chain->count, &chain->kept);
    if (!chain->extras.scene)
        return chain->task->error.status;
    const double join = chain->levels->goal.join;
    if (join > 0)
        scene_keep_together(&chain->scene);
    return scene_spread(&chain->scene, &chain->kept,
                        fmin(2 * limit + join, box_diagonal(&chain->scene.bounds)));
}

/* A stream has resumed the checkpoint already. */
static whittle_status begin_levels(chain *chain)
{
    distributed_mesh *input = chain->stream.source ? &chain->stream : &chain->kept;
    if (set_goals(chain, input, &chain->extras) != WHITTLE_OK || prepare_input(chain, input) != WHITTLE_OK)
        return chain->task->error.status;
    if (!input->source)
        return checkpoint_resume(input, chain->saved);
    for (size_t i = 0; i < chain->count; i++)
        chain->levels[i].goal.kernel.unit_exponent = chain->stream_exponent;
    stream_close(input);
    return WHITTLE_OK;
}

static void make_levels(chain *chain)
{
    if (plan_textures(chain) != WHITTLE_OK)
        return;
    shrink_kept_images(chain);
    double left = 1 - READING;
    for (size_t i = 0; i < chain->count && !task_failed(chain->task); i++) {
        left = i + 1 < chain->count ? left / 3 : 0;
        make_level(chain, i, 1 - left);
    }
}

static void simplify_files(task *task, const call *call, void *reports)
{
    chain chain = {task, call->files, call->options, 1 + call->further_reports, .reports = reports};
    if (chain.options)
        task->budget.lone_pass = lone_pass_for(chain.options, chain.count);
    progress_stage(task, "read", READING);
    if (check_levels(&chain) == WHITTLE_OK && read_input(&chain) == WHITTLE_OK &&
        set_face_data_aside(&chain) == WHITTLE_OK && begin_levels(&chain) == WHITTLE_OK)
        make_levels(&chain);
    for (size_t i = 0; chain.plans && i < chain.count; i++)
        bake_plan_close(&chain.plans[i]);
    stream_close(&chain.stream);
    distributed_close(&chain.kept);
    distributed_close(&chain.shape);
    distributed_close(&chain.source.clusters);
    extras_close(&chain.kept_extras);
    extras_close(&chain.extras);
    distributed_close(&chain.original);
    distributed_close(&chain.face_fields);
    kept_close(&chain.scene);
    promise_close(&chain.promise);
}

whittle_status whittle_simplify_chain(const whittle_job *job, const whittle_files *files,
                                      const whittle_simplify_options *levels, size_t count,
                                      whittle_simplify_report *reports)
{
    return run_call(simplify_files,
                    (call){job, files, .options = count ? levels : NULL, .report_size = sizeof *reports,
                           .further_reports = count - !!count, .gives_meshes = count > 0},
                    count ? reports : NULL);
}

whittle_status whittle_simplify_files(const whittle_job *job, const whittle_files *files,
                                      const whittle_simplify_options *options,
                                      whittle_simplify_report *report)
{
    return whittle_simplify_chain(job, files, options, 1, report);
}

whittle_status whittle_simplify_mesh(const whittle_job *job, const whittle_mesh *block,
                                     const whittle_simplify_options *options, whittle_mesh *result,
                                     whittle_simplify_report *report)
{
    whittle_mesh made = {0}; /* `result` may be `block` */
    whittle_job own = job ? *job : whittle_job_defaults();
    own.checkpoint = NULL;
    const whittle_files files = {.input_mesh = block, .output_meshes = &made};
    const whittle_status status = whittle_simplify_files(&own, &files, options, report);
    if (status == WHITTLE_OK || result != block)
        *result = made;
    return status;
}
