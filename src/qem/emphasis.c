#include "qem/emphasis.h"
#include "qem/attributes.h"
#include "qem/float3.h"

/* The range that docs/simplifying.md gives for --importance. */
static const float LOCKING_IMPORTANCE = 255, LEAST_IMPORTANCE = 1.0f / 64;

static float importance_of(const attribute *field, attribute_word word)
{
    const bool is_signed =
        field->stored == SCALAR_INT8 || field->stored == SCALAR_INT16 || field->stored == SCALAR_INT32;
    const float value = field->kind == ATTRIBUTE_FIELD ? word.real
                        : is_signed                    ? (float)(int32_t)word.label
                                                       : (float)word.label;
    return isnan(value) ? 1 : fmaxf(value, LEAST_IMPORTANCE);
}

bool importance_locks(const attribute *importance, const attribute_word *row)
{
    return importance && importance_of(importance, row[importance->offset]) >= LOCKING_IMPORTANCE;
}

void lock_important_points(patch *patch, const mesh *mesh, const attribute *importance)
{
    for (local_index v = 0; v < mesh->vertex_count; v++)
        if (importance_locks(importance, mesh_row(mesh, v)))
            patch->flags[v] |= POINT_LOCKED;
}

/* How many times denser the mesh should be at the point. */
static float density_at(const patch *patch, const qem_options *options, local_index point)
{
    const channel *importance = options->importance ? patch->attributes->importance : NULL;
    const float4 sum = patch->quadrics[point].normal;
    const float flatness = sum[3] > 0 ? float3_length(sum) / sum[3] : 1;
    const float bend = sqrtf(fmaxf(0, 2 * (1 - flatness))); /* the normals' spread, in radians */
    const float density = 1 + 4 * options->curvature_weight * bend;
    if (!importance)
        return density;
    const attribute_word word = {.real = importance->values[plain_wedge(patch, importance, point)][0]};
    return density * importance_of(importance->attribute, word);
}

void emphasise(const patch *patch, const qem_options *options, candidates *candidates)
{
    for (uint32_t i = 0; i < candidates->count; i++) {
        const float density = fmaxf(density_at(patch, options, candidates->edges[i].a),
                                    density_at(patch, options, candidates->edges[i].b));
        /* On a smooth surface, cost falls as the fourth power of density. */
        const attribute_word factor = {.real = density * density * density * density}, one = {.real = 1};
        const cost_level level = candidates->levels[i] + (cost_level)(factor.label >> LEVEL_SHIFT) -
                                 (cost_level)(one.label >> LEVEL_SHIFT);
        if (candidates->levels[i] < NO_COST_LIMIT)
            candidates->levels[i] = clamp_level(level);
    }
}
