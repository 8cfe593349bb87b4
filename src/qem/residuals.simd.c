/* Summing the samples' heights above the faces, as the fit moves those. */
#include "qem/fit.h"
#include <float.h>

/* The faces have moved little since the sample last met one. Over a ridge it would go to and fro. Chosen. */
enum { MOST_STEPS = 3 };
/* The barycentric weight below which a sample is left out. On four scans -0.1 and -1 do as well. */
static const float FAR_OUTSIDE = -0.25f;

enum { BATCH = 256 };

/* Some samples at their faces. */
typedef struct followed {
    uint32_t count;
    float4 projections[BATCH];
    float weights[BATCH];
} followed;

SIMD_INLINE bool is_outside(float4 projection)
{
    return simd_bits(simd_pair(projection, projection) < -PROJECTION_SLACK) & 7;
}

/* Walks a sample that is outside its face. Gives false if it ends far outside the last. */
SIMD_INLINE bool walk(const projector *projector, float4 point, local_index *face, float4 *projection)
{
    for (int step = 0; is_outside(*projection); step++) {
        const float4 at = *projection;
        const size_t lesser = at[0] >= at[1], exit = (lesser ? at[1] : at[0]) < at[2] ? lesser : 2;
        const local_index next = projector->across[4 * (size_t)*face + exit];
        if (step == MOST_STEPS || next == *face)
            return at[exit] > FAR_OUTSIDE;
        *face = next;
        *projection = project_onto(&projector->frames[next], point);
    }
    return true;
}

/* Takes a batch of samples to their faces. Few have left theirs, so those are listed without a branch. */
SIMD_INLINE void follow(const projector *projector, const sample_list *samples, uint32_t first,
                        float least_height, followed *batch)
{
    const float4 *points = samples->points + first;
    local_index *faces = samples->faces + first;
    const uint32_t count = batch->count = samples->count - first < BATCH ? samples->count - first : BATCH;
    uint32_t strays[BATCH], stray_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        batch->projections[i] = project_onto(&projector->frames[faces[i]], points[i]);
        batch->weights[i] = points[i][3];
        strays[stray_count] = i;
        stray_count += is_outside(batch->projections[i]);
    }
    for (const uint32_t *i = strays; i < strays + stray_count; i++)
        if (!walk(projector, points[*i], &faces[*i], &batch->projections[*i]))
            batch->weights[*i] = 0;
    for (uint32_t i = 0; i < count; i++) {
        const float height = fabsf(batch->projections[i][3]);
        batch->weights[i] *= least_height / (height > least_height ? height : least_height);
    }
}

float SIMD_NAME(sum_moments)(const projector *projector, const sample_list *samples, float least_height,
                             moments *faces)
{
    double heights = 0, area = FLT_MIN;
    followed batch;
    for (uint32_t first = 0; first < samples->count; first += BATCH) {
        follow(projector, samples, first, least_height, &batch);
        const float4 *points = samples->points + first;
        const local_index *met = samples->faces + first;
        for (uint32_t i = 0, count = batch.count; i < count; i++) {
            const simd terms = simd_pair(batch.projections[i], batch.projections[i]),
                       weighted = terms * batch.weights[i];
            float4 *rows = faces[met[i]].rows;
            simd_store(rows,
                       simd_load(rows) + SIMD_SHUFFLE(weighted, weighted, 0, 0, 0, 0, 5, 5, 5, 5) * terms);
            simd_store(rows + 2, simd_load(rows + 2) +
                                     SIMD_SHUFFLE(weighted, weighted, 2, 2, 2, 2, 7, 7, 7, 7) * terms);
            heights += fabsf(batch.projections[i][3]) * points[i][3];
            area += points[i][3];
        }
    }
    return (float)(heights / area);
}

void SIMD_NAME(sum_edge_heights)(const projector *projector, const sample_list *samples, float least_height,
                                 edge_heights *faces)
{
    followed batch;
    for (uint32_t first = 0; first < samples->count; first += BATCH) {
        follow(projector, samples, first, least_height, &batch);
        for (uint32_t i = 0; i < batch.count; i++) {
            const float4 projection = batch.projections[i];
            const simd both = simd_pair(projection, projection);
            const simd nearness = simd_min(SIMD_SHUFFLE(both, both, 1, 2, 0, 3, 5, 6, 4, 7),
                                           SIMD_SHUFFLE(both, both, 2, 0, 1, 3, 6, 4, 5, 7));
            float4 terms = SIMD_SHUFFLE(nearness, nearness, 0, 1, 2, 3) * (2 * projection[3]);
            terms[3] = 1;
            faces[samples->faces[first + i]] += batch.weights[i] * terms;
        }
    }
}
