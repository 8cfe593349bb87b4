/* Processor time is shared by the ranks, and traffic by the nodes. docs/cluster.md gives the model's terms.
 */
#include "pipeline/duration.h"
#include "simplify/goal.h"

/* Nanoseconds of one core, rounded from runs on a generated mesh of 4 million triangles. */
static const struct {
    double read, write, text_byte, inflated_byte; /* a triangle, or a byte */
    double removed, kept, bounded; /* a triangle of simplify's input, result, input under --error */
    double hierarchy, survey, measure, tiles;
} COST = {35, 20, 2.5, 3.5, 200, 2200, 3000, 1100, 110, 220, 2500};

/* The same on generated scans, for a triangle that baking surveys, a texel, a sample of a map, and a texel of
 * a hierarchy's atlases. */
static const struct {
    double surveyed, decoded, sample, encoded, paged;
} IMAGE_COST = {600, 25, 290, 60, 25};

/* The same for averaging face fields: a triangle of the input, and of a level. */
static const double COST_OF_SAMPLING = 140, COST_OF_AVERAGE = 2800;

/* What a word of attributes, and a texture's seams, add to the kernel's time, as shares of it; from scans. */
static const double COST_OF_WORD = 0.25, COST_OF_TEXTURE = 3;
static const double NODE_BYTES_A_SECOND = 1e9, LAUNCH_SECONDS = 0.3, LEAST_TRIANGLES_A_RANK = 1e5;

static double simplifying_cost(const whittle_plan_options *options, double triangles)
{
    double cost = 0, left = triangles;
    for (size_t i = 0; i < options->level_count; i++) {
        const double kept = fmin(left, (double)simplify_target_of(&options->levels[i], (uint64_t)triangles));
        cost += left * (options->levels[i].max_error.value > 0 || has_simulation_limits(&options->levels[i])
                            ? COST.bounded
                            : COST.removed) +
                fmin(kept, left / 4) * COST.kept;
        left = kept > 0 ? kept : left / 4;
    }
    return cost;
}

static double averaging_cost(const whittle_plan_options *options, double triangles)
{
    double cost = 0;
    for (size_t i = 0; i < options->level_count; i++) {
        const double kept =
            fmin(triangles, (double)simplify_target_of(&options->levels[i], (uint64_t)triangles));
        cost += triangles * COST_OF_SAMPLING + (kept > 0 ? kept : triangles / 4) * COST_OF_AVERAGE;
    }
    return cost;
}

static double image_cost(const texture_forecast *textures, double triangles)
{
    return (textures->copies_input ? triangles * IMAGE_COST.surveyed : 0) +
           textures->decoded_texels * IMAGE_COST.decoded + textures->samples * IMAGE_COST.sample +
           textures->encoded_texels * IMAGE_COST.encoded + textures->paged_texels * IMAGE_COST.paged;
}

static double operation_cost(const whittle_plan_options *options, const input_size *input, bool is_baked)
{
    const double triangles = input->mesh.triangles;
    const bool has_seams = !is_baked && layout_find(&input->layout, ATTRIBUTE_TEXCOORD, NULL);
    const double weight = 1 + COST_OF_WORD * input->layout.width + (has_seams ? COST_OF_TEXTURE : 0);
    switch (options->operation) {
    case WHITTLE_OPERATION_SIMPLIFY:
        return weight * simplifying_cost(options, triangles) +
               (input->has_face_fields ? averaging_cost(options, triangles) : 0);
    case WHITTLE_OPERATION_HIERARCHY:
        return weight * triangles * COST.hierarchy;
    case WHITTLE_OPERATION_TILES:
        return (has_seams ? weight : 1) * triangles * COST.tiles;
    case WHITTLE_OPERATION_INFO:
        return triangles * COST.survey;
    case WHITTLE_OPERATION_COMPARE:
        return triangles * (COST.survey + COST.measure);
    default:
        return 0;
    }
}

double duration_of(const whittle_plan *plan, const whittle_plan_options *options, const input_size *input,
                   const texture_forecast *textures, bool writes_text)
{
    const double triangles = input->mesh.triangles, ranks = plan->estimate.ranks;
    const double written = plan->output_is_bound ? 0 : (double)plan->output_bytes;
    const double shared = triangles * COST.read +
                          (input->text_bytes + (writes_text ? written : 0)) * COST.text_byte +
                          operation_cost(options, input, textures->outputs->is_baked) +
                          (double)plan->output_triangles * COST.write;
    const double images = image_cost(textures, triangles);
    const double traffic = input->bytes + written + 2 * (double)plan->estimate.scratch;
    return 1e-9 * shared / fmax(1, fmin(ranks, triangles / LEAST_TRIANGLES_A_RANK)) + 1e-9 * images / ranks +
           1e-9 * input->inflated_bytes * COST.inflated_byte + traffic / NODE_BYTES_A_SECOND / plan->nodes +
           (ranks > 1 ? LAUNCH_SECONDS : 0);
}
