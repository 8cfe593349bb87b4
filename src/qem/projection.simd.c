#include "qem/projection.h"
#include "qem/float3.h"

/* Chosen: the steps before a walk gives way to a search, and the samples that start from one guide. */
enum { MOST_STEPS = 10, STRIDE = 8 };

/* A walk may end on the wrong side of a crease, so its face must agree with the sample to 45 degrees. On four
 * scans 90 degrees adds 0.5% to the error, and 30 gains nothing. */
static const float WALKED_SQUARED_COSINE = 0.5f;
/* Of a sample, over twice its face's area. On six scans 0.5 adds 0.1% to the error, and 0.9% on a house. */
static const float MOST_SQUARED_HEIGHT = 0.15f;

/* The first of `count` spokes that has `point` at its `end` (0 for next, 1 for previous), or else `none`. */
SIMD_INLINE const spoke *find_spoke(const spoke *spokes, uint32_t count, int end, local_index point,
                                    const spoke *none)
{
    for (uint32_t first = 0;; first += SIMD_WIDTH) {
        const simd low = simd_load(spokes + first), high = simd_load(spokes + first + SIMD_WIDTH / 2);
        const simd ends = end ? SIMD_SHUFFLE(low, high, 1, 3, 5, 7, 9, 11, 13, 15)
                              : SIMD_SHUFFLE(low, high, 0, 2, 4, 6, 8, 10, 12, 14);
        const uint32_t found =
            first + (uint32_t)__builtin_ctz(simd_bits((simd_int)ends == (int32_t)point) | 1u << SIMD_WIDTH);
        if (first + SIMD_WIDTH >= count || found < first + SIMD_WIDTH)
            return found < count ? spokes + found : none;
    }
}

void SIMD_NAME(projection_update_neighbours)(projector *projector)
{
    const patch *patch = projector->patch;
    for (local_index face = 0; face < patch->face_count; face++)
        projector->across[4 * (size_t)face + 3] = face;
    for (local_index point = 0; point < patch->point_count; point++) {
        const spoke *fan = fan_of(patch, point);
        const uint32_t size = fan_size(patch, point);
        for (const spoke *own = fan; own < fan + size; own++) {
            /* Searching a huge fan for each of its faces would be quadratic. */
            const spoke *other =
                size <= MAX_FAN ? find_spoke(fan, size, 1, own->next, own)
                : fan_size(patch, own->next) <= MAX_FAN
                    ? find_spoke(fan_of(patch, own->next), fan_size(patch, own->next), 0, point, own)
                    : own;
            projector->across[turned_corner(patch->spoke_corners[own - patch->spokes], 2)] =
                spoke_face(patch, other);
        }
    }
}

void SIMD_NAME(projection_update_frames)(projector *projector)
{
    const patch *patch = projector->patch;
    for (uint32_t first = 0; first < patch->face_count; first += SIMD_WIDTH) {
        const simd_triangles at = simd_gather_triangles(patch->points, patch->corners + 3 * (size_t)first);
        const simd3 ab = simd3_sub(at.b, at.a), ac = simd3_sub(at.c, at.a), cross = simd3_cross(ab, ac);
        const simd area = simd_sqrt(simd3_dot(cross, cross)), inverse = simd_keep(area > 0, 1 / area);
        const simd3 up = simd3_scale(cross, inverse);
        const simd3 b = simd3_scale(simd3_cross(ac, up), inverse),
                    c = simd3_scale(simd3_cross(up, ab), inverse);
        float4 rows[4][SIMD_WIDTH];
        simd_to_float4((simd4){at.a, area}, rows[0]);
        simd_to_float4((simd4){{-b.x - c.x, b.x, c.x}, up.x}, rows[1]);
        simd_to_float4((simd4){{-b.y - c.y, b.y, c.y}, up.y}, rows[2]);
        simd_to_float4((simd4){{-b.z - c.z, b.z, c.z}, up.z}, rows[3]);
        for (uint32_t lane = 0; lane < SIMD_WIDTH; lane++)
            projector->frames[first + lane] =
                (face_frame){rows[0][lane], {rows[1][lane], rows[2][lane], rows[3][lane]}};
    }
}

bool SIMD_NAME(projection_open)(projector *projector, const patch *patch, const mesh *mesh, arena *arena)
{
    *projector =
        (struct projector){.patch = patch,
                           .frames = ARENA_NEW(arena, face_frame, (size_t)patch->face_count + SIMD_WIDTH),
                           .across = ARENA_NEW(arena, local_index, 4 * (size_t)patch->face_count)};
    if (arena_failed(arena))
        return false;
    SIMD_NAME(projection_update_neighbours)(projector);
    SIMD_NAME(projection_update_frames)(projector);
    const bool built = nearest_build(&projector->nearest, mesh, arena);
    projector->nearest.most_leaves = 64; /* in a tangle, every sample would meet most of the faces */
    return built;
}

/* The sample's normal is within the cosine's square root of the face's, and its height is modest. */
SIMD_INLINE bool is_plausible(const face_frame *frame, float4 normal, float height, float squared_cosine)
{
    const float facing = float3_dot(normal, frame_normal(frame));
    return (facing * fabsf(facing) > squared_cosine * float3_dot(normal, normal)) &
           (height * height < MOST_SQUARED_HEIGHT * frame->corner[3]);
}

/* All take one step at a time, so that no branch depends on a sample. Leaves in `walking` those that did not
 * arrive, and counts them. */
static uint32_t walk_samples(const projector *projector, samples *samples, uint32_t *walking, uint32_t count)
{
    for (int step = 0; step < MOST_STEPS && count; step++) {
        uint32_t left = 0;
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t sample = walking[i];
            const local_index face = samples->faces[sample];
            const float4 projection = samples->projections[sample] =
                project_onto(&projector->frames[face], samples->points[sample]);
            const simd weights = simd_pair(projection, projection);
            const simd least = simd_min(simd_min(SIMD_SHUFFLE(weights, weights, 0, 0, 0, 0, 4, 4, 4, 4),
                                                 SIMD_SHUFFLE(weights, weights, 1, 1, 1, 1, 5, 5, 5, 5)),
                                        SIMD_SHUFFLE(weights, weights, 2, 2, 2, 2, 6, 6, 6, 6));
            const unsigned exits = simd_bits((weights == least) & (weights < -PROJECTION_SLACK)) & 7;
            samples->faces[sample] = projector->across[4 * (size_t)face + (size_t)__builtin_ctz(exits | 8)];
            walking[left] = sample;
            left += exits != 0;
        }
        count = left;
    }
    return count;
}

static void search(const projector *projector, samples *samples, const uint32_t *lost, uint32_t count)
{
    const patch *patch = projector->patch;
    double positions[PROJECTION_BATCH][3];
    positions[0][0] = 0; /* spares a false warning where there are none */
    nearest_hit hits[PROJECTION_BATCH];
    for (uint32_t i = 0; i < count; i++)
        for (int axis = 0; axis < 3; axis++)
            positions[i][axis] = patch->origin[axis] + samples->points[lost[i]][axis] / patch->scale;
    nearest_find(&projector->nearest, positions[0], sizeof positions[0], count, hits);
    for (uint32_t i = 0; i < count; i++) {
        const nearest_hit hit = hits[i];
        const face_frame *frame = &projector->frames[hit.face];
        const bool plausible =
            is_plausible(frame, samples->normals[lost[i]], hit.distance * (float)patch->scale, 0);
        samples->faces[lost[i]] = plausible ? hit.face : NO_INDEX;
        samples->projections[lost[i]] = (float4){hit.weights[0], hit.weights[1], hit.weights[2],
                                                 project_onto(frame, samples->points[lost[i]])[3]};
    }
}

/* Every `stride`-th sample, starting from the nearest of every STRIDE-th of those, which are done. */
static void project_between(const projector *projector, samples *samples, uint32_t stride)
{
    uint32_t listed[PROJECTION_BATCH], walking[PROJECTION_BATCH], count = 0;
    const uint32_t span = stride * STRIDE, last_guide = (samples->count - 1) & -span;
    for (uint32_t sample = 0; sample < samples->count; sample += stride) {
        const uint32_t guide = (sample + span / 2) & -span;
        const local_index face = samples->faces[guide < last_guide ? guide : last_guide];
        if (sample & (span - 1)) {
            samples->faces[sample] = face == NO_INDEX ? 0 : face;
            listed[count] = walking[count] = sample;
            count++;
        }
    }
    for (uint32_t left = walk_samples(projector, samples, walking, count); left > 0; left--)
        samples->projections[walking[left - 1]][3] = INFINITY;
    uint32_t lost = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t sample = walking[lost] = listed[i];
        lost += !is_plausible(&projector->frames[samples->faces[sample]], samples->normals[sample],
                              samples->projections[sample][3], WALKED_SQUARED_COSINE);
    }
    search(projector, samples, walking, lost);
}

void SIMD_NAME(project_samples)(const projector *projector, samples *samples)
{
    uint32_t guides[PROJECTION_BATCH / STRIDE / STRIDE], count = 0;
    for (uint32_t sample = 0; sample < samples->count; sample += STRIDE * STRIDE)
        guides[count++] = sample;
    if (!count)
        return;
    search(projector, samples, guides, count);
    project_between(projector, samples, STRIDE);
    project_between(projector, samples, 1);
}
