#include "io/io.h"
#include "pipeline/duration.h"
#include "pipeline/lone_pass.h"
#include "pipeline/simplify_options.h"
#include <limits.h>
#include <string.h>
#include <whittle/plan.h>

/* Without attributes, the vertices of a soup are welded. */
static double vertices_per_triangle(const input_size *input)
{
    return input->layout.width ? input->mesh.vertices / fmax(1, input->mesh.triangles) : 0.5;
}

/* The constants are fitted to scans. */
static double hierarchy_size(const input_size *input)
{
    return input->mesh.triangles * (3.5 + vertices_per_triangle(input) * (7 + 4 * input->layout.width));
}

static void check_options(team *team, const whittle_files *files, const whittle_plan_options *options)
{
    if (options->nodes < 0 || options->ranks_per_node < 0 ||
        fmax(options->nodes, 1) * fmax(options->ranks_per_node, team->size) > INT_MAX)
        fail(&team->fault, WHITTLE_BAD_OPTIONS, "cannot plan for %d nodes of %d ranks", options->nodes,
             options->ranks_per_node);
    if (options->operation == WHITTLE_OPERATION_SIMPLIFY && !options->level_count)
        fail(&team->fault, WHITTLE_BAD_OPTIONS, "no level was asked for");
    for (size_t i = 0; i < options->level_count; i++)
        simplify_check_options(team, &options->levels[i]);
    if (files->output)
        format_of_output(files->output, &team->fault);
}

/* Collective. The planned ranks, as far as the budget needs to know them. */
static void describe_ranks(team *team, const whittle_job *job, const whittle_plan_options *options,
                           struct team *planned, whittle_plan *plan)
{
    uint64_t most_on_host = (uint64_t)team->host_ranks;
    team_max(team, &most_on_host, 1);
    plan->ranks_per_node = options->ranks_per_node ? options->ranks_per_node : (int)most_on_host;
    plan->nodes = options->nodes ? options->nodes : (team->size - 1) / (int)most_on_host + 1;
    *planned = (struct team){
        .size = options->nodes || options->ranks_per_node ? plan->nodes * plan->ranks_per_node : team->size,
        .job = {.memory = job->memory, .scratch = team->job.scratch},
        .depot.scratch.file = -1,
        .host_ranks = plan->ranks_per_node};
    if (options->operation == WHITTLE_OPERATION_SIMPLIFY)
        planned->lone_pass = lone_pass_for(options->levels, options->level_count);
    budget_plan(team, planned);
}

/* Collective. Adds one output of `triangles`; 0 for a number that is not known. Its format may refuse it. */
static void add_output(team *team, const char *path, const input_size *input, uint64_t triangles,
                       fault *obstacle, whittle_plan *plan)
{
    const format *format = format_of_output(path, &team->fault);
    io_check_fit(team, path, &(piece_set){.team = team, .layout = input->layout}, triangles);
    if (team_failed(team))
        fail(obstacle, team->fault.status, "%s", team->fault.message);
    team->fault = (fault){0};

    const double most = triangles ? (double)triangles : input->mesh.triangles;
    plan->output_is_bound |= !triangles;
    plan->output_triangles += (uint64_t)most;
    plan->output_bytes += (uint64_t)(format->size(&input->layout, vertices_per_triangle(input) * most, most) +
                                     input->image_bytes);
}

static void add_outputs(team *team, const char *path, const whittle_plan_options *options,
                        const input_size *input, fault *obstacle, whittle_plan *plan)
{
    const uint64_t triangles = (uint64_t)input->mesh.triangles;
    if (options->operation == WHITTLE_OPERATION_CONVERT)
        add_output(team, path, input, triangles, obstacle, plan);
    for (size_t i = 0; options->operation == WHITTLE_OPERATION_SIMPLIFY && i < options->level_count; i++)
        add_output(team, path, input, simplify_target_of(&options->levels[i], triangles), obstacle, plan);
    if (options->operation == WHITTLE_OPERATION_HIERARCHY) {
        plan->output_triangles = 2 * triangles; /* each level has half of the one below */
        plan->output_bytes = (uint64_t)(hierarchy_size(input) + input->image_bytes);
    }
}

static void make_plan(team *team, const whittle_job *job, const whittle_files *files,
                      const whittle_plan_options *options, const input_size *input, whittle_plan *plan)
{
    struct team planned;
    describe_ranks(team, job, options, &planned, plan);
    plan->estimate = budget_estimate(&planned, input->mesh);
    plan->least_node_memory = budget_on_first_host(&planned, input->mesh);
    if (options->operation == WHITTLE_OPERATION_COMPARE) /* both meshes stay, beside their surveys */
        plan->estimate.scratch +=
            (plan->estimate.ample_memory - plan->estimate.least_memory) / 2 * (plan->estimate.scratch > 0);
    const input_name name = io_name(files);
    budget_check_memory(&planned, name.text, &plan->estimate);
    if (!options->nodes)
        budget_check_disk(&planned, name.text, &plan->estimate);

    team->fault = planned.fault; /* hosts' disks differ */
    team_agree(team);
    fault obstacle = team->fault;
    team->fault = (fault){0};
    if (files->output)
        add_outputs(team, files->output, options, input, &obstacle, plan);
    memcpy(plan->obstacle, obstacle.message, sizeof plan->obstacle);
    plan->seconds =
        duration_of(plan, options, input, files->output && path_has_extension(files->output, ".obj"));
}

whittle_status whittle_plan_files(const whittle_job *job, const whittle_files *files,
                                  const whittle_plan_options *options, whittle_plan *plan)
{
    const whittle_job given = job ? *job : (whittle_job){0};
    /* The planned machine's memory and folders are not this one's. */
    whittle_job own = given;
    own.memory = 0;
    own.scratch = options->nodes ? NULL : given.scratch;
    team team;
    team_open(&team, &own);
    *plan = (whittle_plan){0};
    check_options(&team, files, options);
    input_size input;
    if (io_size(&team, files, &input) == WHITTLE_OK)
        make_plan(&team, &given, files, options, &input, plan);
    return team_close(&team, &plan->outcome);
}
