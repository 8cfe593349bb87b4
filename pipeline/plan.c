/* Estimating what a job needs, and planning it for a machine. */
#include "merge/write.h"
#include "pipeline/call.h"
#include "pipeline/duration.h"
#include "pipeline/lone_pass.h"
#include "pipeline/texture_forecast.h"
#include "pipeline/thread_count.h"
#include "pipeline/tiles.h"
#include "simplify/goal.h"
#include "store/machine.h"
#include <limits.h>
#include <string.h>
#include <whittle/plan.h>

/* Without attributes, the vertices of a soup are welded. */
static double vertices_per_triangle(const input_size *input)
{
    return input->layout.width ? input->mesh.vertices / fmax(1, input->mesh.triangles) : 0.5;
}

/* The constants are fitted to scans. */
static double hierarchy_size(const input_size *input, bool is_baked)
{
    return input->mesh.triangles *
           (3.5 + (is_baked ? 0.5 : vertices_per_triangle(input)) * (7 + 4 * input->layout.width));
}

/* Likewise. A mesh without attributes gets normals. */
static double tiles_size(const input_size *input)
{
    return input->mesh.triangles * (7 + 2 * fmax(3, input->layout.width));
}

static void check_options(task *task, const whittle_files *files, const whittle_plan_options *options)
{
    if (!CHECK_VERSION(&task->error, whittle_plan_options, options))
        return;
    if (options->nodes < 0 || options->ranks_per_node < 0 ||
        fmax(options->nodes, 1) * fmax(options->ranks_per_node, task->comm.size) > INT_MAX)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "cannot plan for %d nodes of %d ranks", options->nodes,
             options->ranks_per_node);
    if (options->operation == WHITTLE_OPERATION_SIMPLIFY && !options->level_count)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "no level was asked for");
    if (options->textures > WHITTLE_TEXTURES_BAKE)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "the choice of textures is not in its enum");
    for (size_t i = 0; i < options->level_count; i++)
        simplify_check_options(task, &options->levels[i]);
    if (options->operation == WHITTLE_OPERATION_TILES)
        tiles_check_options(task, files, options->tiles);
    else if (files->output)
        io_check_options(task, files);
}

/* Collective. The planned ranks, as far as the budget needs to know them. Without nodes or a communicator,
 * they are threads. */
static void describe_ranks(task *task, const whittle_job *job, const whittle_plan_options *options,
                           int ranks_per_node, struct task *planned, whittle_plan *plan)
{
    uint64_t most_on_host = (uint64_t)task->comm.host_size;
    comm_max(&task->comm, &most_on_host, 1);
    plan->ranks_per_node = ranks_per_node ? ranks_per_node : (int)most_on_host;
    plan->nodes = options->nodes ? options->nodes : (task->comm.size - 1) / (int)most_on_host + 1;
    *planned = (struct task){
        {.size = options->nodes || ranks_per_node ? plan->nodes * plan->ranks_per_node : task->comm.size,
         .host_size = plan->ranks_per_node},
        .job = {.memory = job->memory, .scratch = task->job.scratch},
        .pool.spill.file = -1};
    if (options->operation == WHITTLE_OPERATION_SIMPLIFY)
        planned->budget.lone_pass = lone_pass_for(options->levels, options->level_count);
    if (options->operation == WHITTLE_OPERATION_TILES)
        planned->budget.tile_needs = tile_needs_for(options->tiles);
    budget_plan(task, planned, task->comm.threads && !options->nodes);
}

/* The input's shape, and the samples for the finest level, whose size an error limit leaves open. On 1 M
 * generated triangles, averaging took 36, 65 and 336 bytes for each at ratios of 1%, 10% and 50%. */
static double averaging_bytes(const whittle_plan_options *options, const input_size *input)
{
    if (!input->has_face_fields)
        return 0;
    const double triangles = input->mesh.triangles;
    const double kept = (double)simplify_target_of(options->levels, (uint64_t)triangles);
    return 35 * triangles + 600 * (kept > 0 ? fmin(kept, triangles) : triangles / 4);
}

/* Collective. Threads are chosen as for a run. */
static void choose_ranks(task *task, const whittle_job *job, const whittle_files *files,
                         const whittle_plan_options *options, const input_size *input,
                         const texture_forecast *textures, struct task *planned, whittle_plan *plan)
{
    const int given = options->ranks_per_node ? options->ranks_per_node : job->threads;
    int ranks = !task->comm.threads ? options->ranks_per_node
                : given             ? given
                : options->nodes    ? cores_allowed()
                                    : threads_worthwhile(job, files, 0);
    for (;; ranks /= 2) {
        describe_ranks(task, job, options, ranks, planned, plan);
        planned->budget.copies_input = textures->copies_input || input->has_face_fields;
        planned->budget.baking_bytes = textures->held_bytes + averaging_bytes(options, input);
        planned->budget.atlas_bytes = textures->rank_bytes;
        plan->estimate = budget_estimate(planned, input->mesh);
        if (given || options->nodes || ranks <= 1 || plan->estimate.budget >= plan->estimate.least_memory)
            return;
    }
}

/* The attributes of a baked result, at most. */
static layout baked_layout(const layout *input, const output_forecast *textures)
{
    layout baked = {.doubles = input->doubles};
    for (const attribute *at = input->attributes; at < input->attributes + input->count; at++)
        if ((at->kind != ATTRIBUTE_COLOR || !textures->bakes_colors) && at->kind != ATTRIBUTE_TEXCOORD)
            layout_add(&baked, at->kind, at->name, at->stored, at->width);
    layout_add(&baked, ATTRIBUTE_TEXCOORD, "texcoord", SCALAR_FLOAT32, 2);
    if (textures->has_tangents && !layout_find(&baked, ATTRIBUTE_NORMAL, NULL))
        layout_add(&baked, ATTRIBUTE_NORMAL, "normal", SCALAR_FLOAT32, 3);
    if (textures->has_tangents)
        layout_add(&baked, ATTRIBUTE_TANGENT, "tangent", SCALAR_FLOAT32, 4);
    return baked;
}

/* Collective. Adds one output of `triangles`; 0 for a number that is not known. Its format may refuse it. */
static void add_output(task *task, const char *path, const input_size *input, uint64_t triangles,
                       const output_forecast *textures, error_info *obstacle, whittle_plan *plan)
{
    const format *format = format_of_output(path, &task->error);
    io_check_fit(task, path, &(distributed_mesh){.task = task, .layout = input->layout}, triangles);
    const error_info refusal = comm_recover(&task->comm);
    if (refusal.status != WHITTLE_OK)
        fail(obstacle, refusal.status, "%s", refusal.message);
    const double most = triangles ? (double)triangles : input->mesh.triangles;
    plan->output_is_bound |= !triangles;
    plan->output_triangles += (uint64_t)most;
    const layout layout = textures->is_baked ? baked_layout(&input->layout, textures) : input->layout;
    /* The borders of a scan's charts double its vertices. */
    const double vertices = textures->is_baked ? most : vertices_per_triangle(input) * most;
    plan->output_bytes += (uint64_t)(format->size(&layout, vertices, most) + textures->image_bytes);
}

static void add_outputs(task *task, const char *path, const whittle_plan_options *options,
                        const input_size *input, const output_forecast *textures, error_info *obstacle,
                        whittle_plan *plan)
{
    const uint64_t triangles = (uint64_t)input->mesh.triangles;
    if (options->operation == WHITTLE_OPERATION_CONVERT)
        add_output(task, path, input, triangles, textures, obstacle, plan);
    for (size_t i = 0; options->operation == WHITTLE_OPERATION_SIMPLIFY && i < options->level_count; i++)
        add_output(task, path, input, simplify_target_of(&options->levels[i], triangles), &textures[i],
                   obstacle, plan);
    if (options->operation == WHITTLE_OPERATION_TILES) {
        plan->output_triangles = triangles + triangles / 3; /* each level has a quarter of the one below */
        plan->output_bytes = (uint64_t)(tiles_size(input) + textures->image_bytes);
    }
    if (options->operation == WHITTLE_OPERATION_HIERARCHY) {
        plan->output_triangles = 2 * triangles; /* each level has half of the one below */
        plan->output_bytes = (uint64_t)(hierarchy_size(input, textures->is_baked) + textures->image_bytes);
    }
}

static void make_plan(task *task, const whittle_job *job, const whittle_files *files,
                      const whittle_plan_options *options, input_size *input,
                      const texture_forecast *textures, whittle_plan *plan)
{
    struct task planned;
    input->has_face_fields &= options->operation == WHITTLE_OPERATION_SIMPLIFY && files->output &&
                              format_holds_face_fields(files->output);
    choose_ranks(task, job, files, options, input, textures, &planned, plan);
    if (collective_status(&task->comm) != WHITTLE_OK) /* from here on, a failure is only an obstacle */
        return;
    plan->free_memory = machine_free_memory();
    plan->least_node_memory = budget_on_first_host(&planned, input->mesh);
    if (options->operation == WHITTLE_OPERATION_COMPARE) /* both meshes stay, beside their surveys */
        plan->estimate.scratch +=
            (plan->estimate.ample_memory - plan->estimate.least_memory) / 2 * (plan->estimate.scratch > 0);
    const input_name name = io_name(files);
    budget_check_memory(&planned, name.text, &plan->estimate);
    if (!options->nodes)
        budget_check_disk(&planned, name.text, &plan->estimate);

    task->error = planned.error; /* hosts' disks differ */
    error_info obstacle = comm_recover(&task->comm);
    if (files->output)
        add_outputs(task, files->output, options, input, textures->outputs, &obstacle, plan);
    memcpy(plan->obstacle, obstacle.message, sizeof plan->obstacle);
    plan->seconds = duration_of(plan, options, input, textures,
                                files->output && path_has_extension(files->output, ".obj"));
}

typedef struct plan_arguments {
    whittle_job job;
    const whittle_plan_options *options;
} plan_arguments;

static void plan_files(task *task, const call *call, void *plan)
{
    const plan_arguments *given = call->options;
    check_options(task, call->files, given->options);
    input_size input;
    extras extras = {0};
    texture_forecast textures;
    if (io_size(task, call->files, &input, &extras) == WHITTLE_OK &&
        forecast_textures(&textures, task, call->files, given->options, &input, &extras) == WHITTLE_OK)
        make_plan(task, &given->job, call->files, given->options, &input, &textures, plan);
    extras_close(&extras);
}

whittle_status whittle_plan_files(const whittle_job *job, const whittle_files *files,
                                  const whittle_plan_options *options, whittle_plan *plan)
{
    const plan_arguments given = {job ? *job : (whittle_job){0}, options};
    /* The planned machine's memory and folders are not this one's. */
    whittle_job own = given.job;
    own.memory = 0;
    own.scratch = options->nodes ? NULL : own.scratch;
    own.threads = own.threads < 0 ? own.threads : 1;
    return RUN_CALL(plan_files, plan, &own, files, .options = &given);
}

static void estimate_files(task *task, const call *call, void *outcome)
{
    (void)outcome;
    task->budget.lone_pass.most_triangles = FINAL_PASS_TRIANGLES;
    input_size size;
    if (io_size(task, call->files, &size, NULL) == WHITTLE_OK && comm_is_caller(&task->comm))
        *(whittle_estimate *)call->result = budget_estimate(task, size.mesh);
}

whittle_status whittle_estimate_files(const whittle_job *job, const whittle_files *files,
                                      whittle_estimate *estimate, whittle_outcome *outcome)
{
    *estimate = (whittle_estimate){0};
    return RUN_CALL(estimate_files, outcome, job, files, .result = estimate);
}
