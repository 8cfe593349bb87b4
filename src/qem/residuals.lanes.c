/* Summing the samples' heights above the faces, as the fit moves those. */
#include "qem/fit.h"
#include <float.h>

/* The faces have moved little since the sample last met one. Over a ridge it would go to and fro. */
enum { MOST_STEPS = 3 };
static const float FAR_OUTSIDE = -0.25f;

/* The sample's shadow on its face, to which it is moved; and its weight, which is 0 if it has lost its way.
 */
LANES_INLINE quad follow(const shadow_caster *caster, const sample_list *samples, uint32_t sample,
                         float least_height, float *weight)
{
    const quad point = samples->points[sample];
    local_index face = samples->faces[sample];
    quad shadow = shadow_on(&caster->frames[face], named(point, 0));
    *weight = point[3];
    for (int step = 0; lanes_bits(lanes_pair(shadow, shadow) < -SHADOW_SLACK) & 7; step++) {
        const int exit =
            shadow[0] < shadow[1] ? (shadow[0] < shadow[2] ? 0 : 2) : (shadow[1] < shadow[2] ? 1 : 2);
        const local_index next = caster->across[4 * (size_t)face + (size_t)exit];
        if (step == MOST_STEPS || next == face) {
            *weight = shadow[exit] > FAR_OUTSIDE ? *weight : 0;
            break;
        }
        samples->faces[sample] = face = next;
        shadow = shadow_on(&caster->frames[face], named(point, 0));
    }
    const float height = fabsf(shadow[3]);
    *weight *= least_height / (height > least_height ? height : least_height);
    return shadow;
}

float LANES_NAME(sum_moments)(const shadow_caster *caster, const sample_list *samples, float least_height,
                              moments *faces)
{
    double heights = 0, area = FLT_MIN;
    for (uint32_t sample = 0; sample < samples->count; sample++) {
        float weight;
        const quad terms = follow(caster, samples, sample, least_height, &weight), weighted = terms * weight;
        for (int row = 0; row < 4; row++)
            faces[samples->faces[sample]].rows[row] += weighted[row] * terms;
        heights += fabsf(terms[3]) * samples->points[sample][3];
        area += samples->points[sample][3];
    }
    return (float)(heights / area);
}

void LANES_NAME(sum_edge_heights)(const shadow_caster *caster, const sample_list *samples, float least_height,
                                  edge_heights *faces)
{
    for (uint32_t sample = 0; sample < samples->count; sample++) {
        float weight;
        const quad shadow = follow(caster, samples, sample, least_height, &weight);
        const lanes both = lanes_pair(shadow, shadow);
        const lanes nearness = lanes_min(LANES_SHUFFLE(both, both, 1, 2, 0, 3, 5, 6, 4, 7),
                                         LANES_SHUFFLE(both, both, 2, 0, 1, 3, 6, 4, 5, 7));
        quad terms = LANES_SHUFFLE(nearness, nearness, 0, 1, 2, 3) * (2 * shadow[3]);
        terms[3] = 1;
        faces[samples->faces[sample]] += weight * terms;
    }
}
