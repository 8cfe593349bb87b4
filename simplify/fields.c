#include "simplify/fields.h"
#include "io/words.h"
#include "store/driver.h"

/* A change by this many times a field's roughness counts as its whole range, if that is more. A field
 * of blurred noise then adds 10% to the error of a scan's shape, and at a third of this 40%. Fronts are far
 * less rough, and count in full. */
static const double RANGE_PER_ROUGHNESS = 600;
/* And so does a change by this many times its limit, if that is less. From 60 to 1000, two fronts kept as
 * many triangles within 2%. */
static const double RANGE_PER_LIMIT = 100;
/* Beside its values' size. A field that varies by less is mostly the rounding of floats. */
static const double LEAST_RANGE = 0x1p-16;

enum { EXPONENTS = 256, EXPONENT_SHIFT = 23 };

/* Differences are counted by their float's exponent, so that their order does not show in the sum. */
typedef struct field_survey {
    double extremes[MAX_ATTRIBUTES][2]; /* the greatest of the negated values, and of the values */
    uint64_t (*counts)[EXPONENTS];
} field_survey;

void check_field_limits(task *task, const whittle_simplify_options *options)
{
    const whittle_field_limit *limits = options->field_limits;
    if (options->field_limit_count > (limits ? MAX_ATTRIBUTES : 0))
        fail(&task->error, WHITTLE_BAD_OPTIONS, "the field limits are missing, or more than %d",
             MAX_ATTRIBUTES);
    for (size_t i = 0; i < options->field_limit_count && !task_failed(task); i++) {
        if (!limits[i].name)
            fail(&task->error, WHITTLE_BAD_OPTIONS, "field limit %zu has no name", i);
        else if (!(limits[i].error >= 1e-100 && limits[i].error <= 1e100))
            fail(&task->error, WHITTLE_BAD_OPTIONS,
                 "the error of \"%s\", %g, is not between 1e-100 and 1e+100", limits[i].name,
                 limits[i].error);
        for (size_t earlier = 0; earlier < i && !task_failed(task); earlier++)
            if (!strcmp(limits[earlier].name, limits[i].name))
                fail(&task->error, WHITTLE_BAD_OPTIONS, "the field \"%s\" has two limits", limits[i].name);
    }
}

bool same_field_limits(const whittle_simplify_options *a, const whittle_simplify_options *b)
{
    bool same = a->field_limit_count == b->field_limit_count;
    for (size_t i = 0; same && i < a->field_limit_count; i++)
        same = a->field_limits[i].error == b->field_limits[i].error &&
               !strcmp(a->field_limits[i].name, b->field_limits[i].name);
    return same;
}

/* `faces` has the number around each point, or 0 where it is to be passed over. */
static void survey_field(field_survey *survey, const mesh *chunk, uint32_t number, const local_index *points,
                         const uint32_t *faces, double *values, double *sums)
{
    const attribute *field = &chunk->layout->attributes[number];
    double *extremes = survey->extremes[number];
    for (local_index v = 0; v < chunk->vertex_count; v++) {
        const double value = values[v] = number_from_words(field, mesh_row(chunk, v) + field->offset);
        sums[v] = 0;
        extremes[0] = isfinite(value) && -value > extremes[0] ? -value : extremes[0];
        extremes[1] = isfinite(value) && value > extremes[1] ? value : extremes[1];
    }
    for (const local_index *face = chunk->corners; face < chunk->corners + 3 * (size_t)chunk->face_count;
         face += 3) {
        const double sum = values[face[0]] + values[face[1]] + values[face[2]];
        for (int corner = 0; corner < 3; corner++)
            sums[points[face[corner]]] += sum - 3 * values[face[corner]];
    }
    for (local_index v = 0; v < chunk->vertex_count; v++) {
        const double difference = faces[v] ? fabs(sums[v]) / (2.0 * faces[v]) : NAN;
        if (difference < 0x1p127)
            survey->counts[number][(attribute_word){.real = (float)difference}.label >> EXPONENT_SHIFT]++;
    }
}

/* Only points with faces all around count, or a slope would pass for roughness. Around those, each neighbour
 * comes once as the next corner and once as the previous. */
static void survey_chunk(work_unit *unit, void *context)
{
    const mesh *chunk = &unit->mesh;
    const local_index *points = mesh_points(chunk, unit->scratch);
    uint32_t *faces = ARENA_ZEROED(unit->scratch, uint32_t, chunk->vertex_count);
    uint32_t *balance = ARENA_ZEROED(unit->scratch, uint32_t, chunk->vertex_count);
    double *values = ARENA_NEW(unit->scratch, double, 2 * (size_t)chunk->vertex_count);
    if (arena_failed(unit->scratch))
        return;
    for (const local_index *face = chunk->corners; face < chunk->corners + 3 * (size_t)chunk->face_count;
         face += 3)
        for (int corner = 0; corner < 3; corner++) {
            faces[points[face[corner]]]++;
            balance[points[face[corner]]] += points[face[(corner + 1) % 3]] - points[face[(corner + 2) % 3]];
        }
    for (local_index v = 0; v < chunk->vertex_count; v++)
        faces[v] = balance[v] ? 0 : faces[v];
    for (uint32_t i = 0; i < chunk->layout->count; i++)
        if (chunk->layout->attributes[i].kind == ATTRIBUTE_FIELD)
            survey_field(context, chunk, i, points, faces, values, values + chunk->vertex_count);
}

static double mean_of_counts(const uint64_t counts[EXPONENTS])
{
    double sum = 0, count = (double)counts[0];
    for (int exponent = 1; exponent < EXPONENTS; exponent++) {
        sum += ldexp(1.5 * (double)counts[exponent], exponent - 127);
        count += (double)counts[exponent];
    }
    return sum / fmax(count, 1);
}

void measure_fields(const distributed_mesh *input, field_figures *figures)
{
    task *task = input->task;
    const size_t count = input->layout.count;
    if (!layout_find(&input->layout, ATTRIBUTE_FIELD, NULL))
        return;
    const arena_mark mark = arena_save(&task->scratch);
    field_survey survey = {.counts = arena_take_zeroed(&task->scratch, count, sizeof *survey.counts)};
    for (size_t i = 0; i < count; i++)
        survey.extremes[i][0] = survey.extremes[i][1] = -INFINITY;
    distributed_mesh chunks = *input;
    map_clusters(&chunks, &(cluster_map){survey_chunk, &survey, .access = CHUNK_KEEP});
    comm_max_real(&task->comm, (double *)survey.extremes, 2 * count);
    comm_sum(&task->comm, (uint64_t *)survey.counts, EXPONENTS * count);
    for (size_t i = 0; i < count && !task_failed(task); i++) {
        const bool has_values = isfinite(survey.extremes[i][0]);
        figures->lower[i] = has_values ? 0 - survey.extremes[i][0] : 0; /* no -0, whichever zero came first */
        figures->upper[i] = has_values ? 0 + survey.extremes[i][1] : 0;
        figures->roughness[i] = mean_of_counts(survey.counts[i]);
    }
    arena_restore(&task->scratch, mark);
}

/* A vector's components have one weight, or one that is all but constant would count as much as the rest. */
static void add_array(field_rules *rules, const whittle_simplify_options *options, const layout *layout,
                      const field_figures *figures, const attribute *first, double limit)
{
    const size_t begin = (size_t)(first - layout->attributes), end = begin + array_components(first);
    double range = 0;
    for (size_t i = begin; i < end; i++)
        range = fmax(
            range, fmax(figures->upper[i] - figures->lower[i], RANGE_PER_ROUGHNESS * figures->roughness[i]));
    /* A limit is met with fewer triangles if the field counts, whatever the weight of the others. */
    const double weight = limit > 0 ? fmax(options->field_weight, whittle_simplify_defaults().field_weight) /
                                          fmin(range, RANGE_PER_LIMIT * limit)
                                    : options->field_weight / range;
    for (size_t i = begin; i < end && rules->count < MAX_ATTRIBUTES; i++) {
        const char *name = layout->attributes[i].name;
        const double lower = figures->lower[i], upper = figures->upper[i];
        const bool counts = upper - lower > LEAST_RANGE * fmax(fabs(lower), fabs(upper)) &&
                            !(options->importance && !strcmp(options->importance, name));
        field_rule *rule = &rules->items[rules->count++];
        *rule = (field_rule){"", lower, upper, counts ? weight : 0, limit, i + 1 == end};
        memcpy(rule->name, name, sizeof rule->name);
    }
}

whittle_status choose_field_rules(field_rules *rules, const whittle_simplify_options *options,
                                  const distributed_mesh *input, const field_figures *figures,
                                  const char *name)
{
    const layout *layout = &input->layout;
    rules->count = 0;
    for (size_t i = 0; i < options->field_limit_count; i++) {
        const whittle_field_limit limit = options->field_limits[i];
        const attribute *field = layout_find_array(layout, limit.name);
        if (!field)
            return fail(&input->task->error, WHITTLE_BAD_INPUT,
                        "%s: has no vertex field \"%s\" to limit; `whittle info` lists its fields", name,
                        limit.name);
        if (field->kind != ATTRIBUTE_FIELD)
            return fail(&input->task->error, WHITTLE_BAD_INPUT,
                        "%s: \"%s\" holds whole numbers, which are labels; only real fields take a limit",
                        name, limit.name);
        add_array(rules, options, layout, figures, field, limit.error);
    }
    rules->limited_count = rules->count;
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count;
         at += array_components(at))
        if (at->kind == ATTRIBUTE_FIELD && !rule_of_field(rules, at))
            add_array(rules, options, layout, figures, at, 0);
    return WHITTLE_OK;
}
