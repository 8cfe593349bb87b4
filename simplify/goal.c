#include "simplify/goal.h"
#include "checkpoint/checkpoint.h"
#include "mesh/version.h"
#include <string.h>

/* On fronts, 0.25 leaves over twice the fields' error, and 8 takes 40% off it. They change the shape's error
 * by -5% and +10%, but a smooth field at 8 adds 40%. */
static const double FIELD_WEIGHT = 2;
/* Where only fields limit a run, the shape needs a limit too: they may be the same all over a part of it. */
static const whittle_length ERROR_BESIDE_FIELDS = {0.001, true};

whittle_simplify_options whittle_simplify_defaults(void)
{
    const qem_options kernel = qem_defaults();
    return (whittle_simplify_options){.color_weight = kernel.color_weight,
                                      .normal_weight = kernel.normal_weight,
                                      .texture_weight = kernel.texture_weight,
                                      .crease_angle = kernel.crease_angle,
                                      .field_weight = FIELD_WEIGHT,
                                      .version = WHITTLE_INTERFACE_VERSION};
}

static bool has_own_end(const whittle_simplify_options *options)
{
    return options->target_triangles || options->target_ratio > 0 || options->max_error.value > 0;
}

whittle_status simplify_check_options(task *task, const whittle_simplify_options *options)
{
    CHECK_VERSION(&task->error, whittle_simplify_options, options);
    const struct {
        const char *name;
        double value, most;
    } ranges[] = {{"ratio", options->target_ratio, 1},
                  {"error", options->max_error.value, 1e300},
                  {"join distance", options->join.value, 1e300},
                  {"colour weight", options->color_weight, 1000},
                  {"normal weight", options->normal_weight, 1000},
                  {"texture weight", options->texture_weight, 1000},
                  {"number of texels", (double)options->texels, 1e11},
                  {"field weight", options->field_weight, 1000},
                  {"least angle", options->min_angle, 45},
                  {"longest edge", options->max_edge.value, 1e300},
                  {"crease angle", options->crease_angle, 180},
                  {"curvature weight", options->curvature_weight, 1000}};
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++)
        if (!(ranges[i].value >= 0 && ranges[i].value <= ranges[i].most))
            fail(&task->error, WHITTLE_BAD_OPTIONS, "the %s, %g, is not between 0 and %g", ranges[i].name,
                 ranges[i].value, ranges[i].most);
    if ((unsigned)options->textures > WHITTLE_TEXTURES_BAKE)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "%d is no way to treat textures", options->textures);
    if (options->normal_map && options->textures == WHITTLE_TEXTURES_KEEP)
        fail(&task->error, WHITTLE_BAD_OPTIONS,
             "a normal map needs a new atlas, so the textures cannot be kept");
    check_field_limits(task, options);
    if (options->join.value > 0 && has_simulation_limits(options))
        fail(&task->error, WHITTLE_BAD_OPTIONS,
             "joining keeps no limit on fields, angles or lengths: join first, in a run to a ratio of 1");
    if (!has_own_end(options) && !options->field_limit_count)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "no limit: give a number of triangles, a ratio or an error");
    return task->error.status;
}

uint64_t simplify_hash_options(uint64_t hash, const whittle_simplify_options *options)
{
    const double values[] = {(double)options->target_triangles,
                             options->target_ratio,
                             options->max_error.value,
                             options->max_error.relative,
                             options->color_weight,
                             options->normal_weight,
                             options->texture_weight,
                             options->crease_angle,
                             options->curvature_weight,
                             options->lock_borders,
                             options->keep_topology,
                             options->join.value,
                             options->join.relative,
                             (double)options->texels,
                             options->textures,
                             options->normal_map,
                             options->field_weight,
                             options->min_angle,
                             options->max_edge.value,
                             options->max_edge.relative};
    hash = checkpoint_hash(hash, values, sizeof values);
    for (size_t i = 0; options->field_limits && i < options->field_limit_count; i++) {
        const whittle_field_limit limit = options->field_limits[i];
        hash = checkpoint_hash(hash, &limit.error, sizeof limit.error);
        hash = limit.name ? checkpoint_hash(hash, limit.name, strlen(limit.name)) : hash;
    }
    return options->importance ? checkpoint_hash(hash, options->importance, strlen(options->importance))
                               : hash;
}

uint64_t simplify_target_of(const whittle_simplify_options *options, uint64_t input_triangles)
{
    /* 29% of 100 is 29, although 0.29 * 100 falls just short of it. */
    uint64_t by_ratio = (uint64_t)(options->target_ratio * (1 + 1e-15) * (double)input_triangles);
    by_ratio += options->target_ratio > 0 && !by_ratio;
    const uint64_t target = options->target_triangles > by_ratio ? options->target_triangles : by_ratio;
    return target < input_triangles ? target : input_triangles;
}

static double model_units(whittle_length length, const distributed_mesh *input)
{
    /* A limit must not turn into none on a mesh without extent. */
    return length.relative && length.value > 0 ? fmax(length.value * box_diagonal(&input->bounds), 1e-300)
                                               : length.value;
}

whittle_status simplify_goal_of(simplify_goal *goal, const whittle_simplify_options *options,
                                const distributed_mesh *input, const char *name)
{
    *goal = (simplify_goal){.triangles = simplify_target_of(options, input->placed),
                            .kernel = qem_defaults(),
                            .join = model_units(options->join, input),
                            .dump = options->dump};
    qem_options *kernel = &goal->kernel;
    kernel->color_weight = (float)options->color_weight;
    kernel->normal_weight = (float)options->normal_weight;
    kernel->texture_weight = (float)options->texture_weight;
    kernel->crease_angle = (float)options->crease_angle;
    kernel->curvature_weight = (float)options->curvature_weight;
    frexp(box_diagonal(&input->bounds), &kernel->unit_exponent);
    kernel->lock_open_borders = options->lock_borders;
    kernel->has_pins = layout_find(&input->layout, ATTRIBUTE_PIN, NULL) != NULL;
    kernel->keep_topology = options->keep_topology;
    kernel->keeps_regions = true;
    kernel->min_angle = (float)options->min_angle;
    kernel->max_edge = model_units(options->max_edge, input);
    kernel->error_limit = model_units(has_own_end(options) ? options->max_error : ERROR_BESIDE_FIELDS, input);
    if (!options->importance)
        return WHITTLE_OK;
    const attribute *field = layout_find(&input->layout, ATTRIBUTE_FIELD, options->importance);
    field = field ? field : layout_find(&input->layout, ATTRIBUTE_LABEL, options->importance);
    if (!field)
        return fail(
            &input->task->error, WHITTLE_BAD_INPUT,
            "%s: has no vertex field \"%s\" to take the importance from; `whittle info` lists its fields",
            name, options->importance);
    goal->importance = *field;
    goal->has_importance = true;
    return WHITTLE_OK;
}

whittle_status simplify_goal_add_fields(simplify_goal *goal, const whittle_simplify_options *options,
                                        const distributed_mesh *input, const field_figures *figures,
                                        double largest_error, const char *name)
{
    goal->fields.limit_length = largest_error > 0 ? largest_error : 1;
    return task_failed(input->task) ? input->task->error.status
                                    : choose_field_rules(&goal->fields, options, input, figures, name);
}
