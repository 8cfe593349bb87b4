/* Summing the samples' heights above the faces, as the fit moves those. */
#include "qem/fit.h"
#include <float.h>

/* The faces have moved little since the sample last met one. Over a ridge it would go to and fro. Chosen. */
enum { MOST_STEPS = 3 };
/* The barycentric weight below which a sample is left out. On four scans -0.1 and -1 do as well. */
static const float FAR_OUTSIDE = -0.25f;

/* Walks the sample to its face, and gives its projection there. Its weight is 0 if the walk fails. */
SIMD_INLINE float4 follow(const projector *projector, const sample_list *samples, uint32_t sample,
                          float least_height, float *weight)
{
    const float4 point = samples->points[sample];
    local_index face = samples->faces[sample];
    float4 projection = project_onto(&projector->frames[face], named(point, 0));
    *weight = point[3];
    for (int step = 0; simd_bits(simd_pair(projection, projection) < -PROJECTION_SLACK) & 7; step++) {
        const int exit = projection[0] < projection[1] ? (projection[0] < projection[2] ? 0 : 2)
                                                       : (projection[1] < projection[2] ? 1 : 2);
        const local_index next = projector->across[4 * (size_t)face + (size_t)exit];
        if (step == MOST_STEPS || next == face) {
            *weight = projection[exit] > FAR_OUTSIDE ? *weight : 0;
            break;
        }
        samples->faces[sample] = face = next;
        projection = project_onto(&projector->frames[face], named(point, 0));
    }
    const float height = fabsf(projection[3]);
    *weight *= least_height / (height > least_height ? height : least_height);
    return projection;
}

float SIMD_NAME(sum_moments)(const projector *projector, const sample_list *samples, float least_height,
                             moments *faces)
{
    double heights = 0, area = FLT_MIN;
    for (uint32_t sample = 0; sample < samples->count; sample++) {
        float weight;
        const float4 terms = follow(projector, samples, sample, least_height, &weight),
                     weighted = terms * weight;
        for (int row = 0; row < 4; row++)
            faces[samples->faces[sample]].rows[row] += weighted[row] * terms;
        heights += fabsf(terms[3]) * samples->points[sample][3];
        area += samples->points[sample][3];
    }
    return (float)(heights / area);
}

void SIMD_NAME(sum_edge_heights)(const projector *projector, const sample_list *samples, float least_height,
                                 edge_heights *faces)
{
    for (uint32_t sample = 0; sample < samples->count; sample++) {
        float weight;
        const float4 projection = follow(projector, samples, sample, least_height, &weight);
        const simd both = simd_pair(projection, projection);
        const simd nearness = simd_min(SIMD_SHUFFLE(both, both, 1, 2, 0, 3, 5, 6, 4, 7),
                                       SIMD_SHUFFLE(both, both, 2, 0, 1, 3, 6, 4, 5, 7));
        float4 terms = SIMD_SHUFFLE(nearness, nearness, 0, 1, 2, 3) * (2 * projection[3]);
        terms[3] = 1;
        faces[samples->faces[sample]] += weight * terms;
    }
}
