/* Morphed and skinned vertices as a viewer shows them while no animation plays. */
#include "io/gltf/scene.h"
#include "mesh/influences.h"

bool read_morphed(gltf *gltf, const slice *slice, const vertex_stream *stream, float *values)
{
    const json_t *targets = slice->primitive->morph_targets;
    const size_t width = stream->accessor.width;
    if (!accessor_read_reals(gltf, &stream->accessor, slice->first, slice->count, values))
        return false;
    float *moves = NULL;
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const double weight = json_number_value(json_array_get(slice->placement->morph_weights, i));
        const json_t *target = json_array_get(targets, i);
        accessor morph;
        if (weight == 0 || !json_object_get(target, stream->semantic))
            continue;
        if (!accessor_open(gltf, target, stream->semantic, &morph))
            return false;
        if (morph.count != stream->accessor.count || morph.width > width)
            return input_fail(gltf->input, "a morph target's %s has a bad type or count", stream->semantic);
        moves = moves ? moves : ARENA_NEW(gltf->arena, float, slice->count *width);
        if (!moves || !accessor_read_reals(gltf, &morph, slice->first, slice->count, moves))
            return false;
        for (size_t k = 0; k < slice->count * morph.width; k++)
            values[k / morph.width * width + k % morph.width] += (float)(weight * moves[k]);
    }
    return true;
}

static bool add_influences(gltf *gltf, const slice *slice, const float *joints, const float *weights,
                           affine *sums, double *totals)
{
    const skin *skin = slice->placement->skin;
    for (size_t i = 0; i < INFLUENCES_PER_SET * slice->count; i++) {
        if (!(weights[i] > 0))
            continue;
        if (!(joints[i] >= 0 && joints[i] < (float)skin->joint_count))
            return input_fail(gltf->input, "a vertex names a joint that its skin does not have");
        const affine *joint = &skin->joints[(size_t)joints[i]];
        for (int k = 0; k < 12; k++)
            sums[i / INFLUENCES_PER_SET].rows[k / 4][k % 4] += weights[i] * joint->rows[k / 4][k % 4];
        totals[i / INFLUENCES_PER_SET] += weights[i];
    }
    return true;
}

bool blend_joints(gltf *gltf, const slice *slice, affine **matrices)
{
    *matrices = NULL;
    if (!slice->placement->skin)
        return true;
    const size_t count = slice->count;
    affine *sums = ARENA_ZEROED(gltf->arena, affine, count);
    double *totals = ARENA_ZEROED(gltf->arena, double, count);
    float *joints = ARENA_NEW(gltf->arena, float, count *INFLUENCES_PER_SET);
    float *weights = ARENA_NEW(gltf->arena, float, count *INFLUENCES_PER_SET);
    if (arena_failed(gltf->arena))
        return false;
    for (unsigned set = 0;; set++) {
        const accessor *of_joints = find_set(slice->primitive, "JOINTS", set);
        const accessor *of_weights = find_set(slice->primitive, "WEIGHTS", set);
        if (!of_joints || !of_weights)
            break;
        if (!accessor_read_reals(gltf, of_joints, slice->first, count, joints) ||
            !accessor_read_reals(gltf, of_weights, slice->first, count, weights) ||
            !add_influences(gltf, slice, joints, weights, sums, totals))
            return false;
    }
    /* Rounded weights do not quite add up to 1. A vertex without any stays with its node. */
    for (size_t i = 0; i < count; i++)
        for (int k = 0; k < 12; k++) {
            double *entry = &sums[i].rows[k / 4][k % 4];
            *entry = totals[i] > 0 ? *entry / totals[i] : slice->placement->world.rows[k / 4][k % 4];
        }
    *matrices = sums;
    return true;
}
