#include "qem/shadow.h"
#include "qem/triple.h"

enum { MOST_STEPS = 10, STRIDE = 8 };

/* A walk may end on the wrong side of a crease, so its face must agree with the sample to 45 degrees. */
static const float WALKED_SQUARED_COSINE = 0.5f;

void LANES_NAME(shadow_update_frames)(shadow_caster *caster)
{
    const patch *patch = caster->patch;
    for (uint32_t first = 0; first < patch->face_count; first += LANES) {
        const local_index *corners = patch->corners + 3 * (size_t)first;
        const lanes3 a = lanes_gather(patch->points, 1, corners, 3).xyz;
        const lanes3 ab = lanes3_sub(lanes_gather(patch->points, 1, corners + 1, 3).xyz, a);
        const lanes3 ac = lanes3_sub(lanes_gather(patch->points, 1, corners + 2, 3).xyz, a);
        const lanes3 cross = lanes3_cross(ab, ac);
        const lanes area = lanes_sqrt(lanes3_dot(cross, cross)), inverse = lanes_keep(area > 0, 1 / area);
        const lanes3 up = lanes3_scale(cross, inverse);
        const lanes3 b = lanes3_scale(lanes3_cross(ac, up), inverse),
                     c = lanes3_scale(lanes3_cross(up, ab), inverse);
        quad rows[4][LANES];
        lanes_to_quads((lanes4){a, area}, rows[0]);
        lanes_to_quads((lanes4){{-b.x - c.x, b.x, c.x}, up.x}, rows[1]);
        lanes_to_quads((lanes4){{-b.y - c.y, b.y, c.y}, up.y}, rows[2]);
        lanes_to_quads((lanes4){{-b.z - c.z, b.z, c.z}, up.z}, rows[3]);
        for (uint32_t lane = 0; lane < LANES; lane++)
            caster->frames[first + lane] =
                (face_frame){rows[0][lane], {rows[1][lane], rows[2][lane], rows[3][lane]}};
    }
}

bool LANES_NAME(shadow_open)(shadow_caster *caster, const patch *patch, const mesh *mesh, arena *arena)
{
    *caster = (shadow_caster){.patch = patch,
                              .frames = ARENA_NEW(arena, face_frame, (size_t)patch->face_count + LANES)};
    if (!shadow_update_neighbours(caster, arena))
        return false;
    LANES_NAME(shadow_update_frames)(caster);
    const bool built = nearest_build(&caster->nearest, mesh, arena);
    caster->nearest.most_leaves = 64; /* in a tangle, every sample would meet most of the faces */
    return built;
}

/* The sample's normal is within the cosine's square root of the face's, and its height is modest. */
LANES_INLINE bool is_plausible(const face_frame *frame, quad normal, float height, float squared_cosine)
{
    const float facing = triple_dot(triple_of(normal), triple_of(frame_normal(frame)));
    return (facing * fabsf(facing) > squared_cosine * triple_dot(triple_of(normal), triple_of(normal))) &
           (height * height < 0.5f * frame->corner[3]);
}

/* All take one step at a time, so that no branch depends on a sample. Leaves in `walking` those that did not
 * arrive, and counts them. */
static uint32_t walk(const shadow_caster *caster, samples *samples, uint32_t *walking, uint32_t count)
{
    for (int step = 0; step < MOST_STEPS && count; step++) {
        uint32_t left = 0;
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t sample = walking[i];
            const local_index face = samples->faces[sample];
            const quad shadow = samples->shadows[sample] =
                shadow_on(&caster->frames[face], samples->points[sample]);
            const lanes weights = lanes_pair(shadow, shadow);
            const lanes least = lanes_min(lanes_min(LANES_SHUFFLE(weights, weights, 0, 0, 0, 0, 4, 4, 4, 4),
                                                    LANES_SHUFFLE(weights, weights, 1, 1, 1, 1, 5, 5, 5, 5)),
                                          LANES_SHUFFLE(weights, weights, 2, 2, 2, 2, 6, 6, 6, 6));
            const unsigned exits = lanes_bits((weights == least) & (weights < -SHADOW_SLACK)) & 7;
            samples->faces[sample] = caster->across[4 * (size_t)face + (size_t)__builtin_ctz(exits | 8)];
            walking[left] = sample;
            left += exits != 0;
        }
        count = left;
    }
    return count;
}

static void search(const shadow_caster *caster, samples *samples, const uint32_t *lost, uint32_t count)
{
    const patch *patch = caster->patch;
    double positions[SHADOW_BATCH][3];
    positions[0][0] = 0; /* spares a false warning where there are none */
    nearest_hit hits[SHADOW_BATCH];
    for (uint32_t i = 0; i < count; i++)
        for (int axis = 0; axis < 3; axis++)
            positions[i][axis] = patch->origin[axis] + samples->points[lost[i]][axis] / patch->scale;
    nearest_find(&caster->nearest, positions[0], sizeof positions[0], count, hits);
    for (uint32_t i = 0; i < count; i++) {
        const nearest_hit hit = hits[i];
        const face_frame *frame = &caster->frames[hit.face];
        const bool plausible =
            is_plausible(frame, samples->normals[lost[i]], hit.distance * (float)patch->scale, 0);
        samples->faces[lost[i]] = plausible ? hit.face : NO_INDEX;
        samples->shadows[lost[i]] = (quad){hit.weights[0], hit.weights[1], hit.weights[2],
                                           shadow_on(frame, samples->points[lost[i]])[3]};
    }
}

/* Every `stride`-th sample, starting from the nearest of every STRIDE-th of those, which are done. */
static void cast_between(const shadow_caster *caster, samples *samples, uint32_t stride)
{
    uint32_t listed[SHADOW_BATCH], walking[SHADOW_BATCH], count = 0;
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
    for (uint32_t left = walk(caster, samples, walking, count); left > 0; left--)
        samples->shadows[walking[left - 1]][3] = INFINITY;
    uint32_t lost = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t sample = walking[lost] = listed[i];
        lost += !is_plausible(&caster->frames[samples->faces[sample]], samples->normals[sample],
                              samples->shadows[sample][3], WALKED_SQUARED_COSINE);
    }
    search(caster, samples, walking, lost);
}

void LANES_NAME(cast_shadows)(const shadow_caster *caster, samples *samples)
{
    uint32_t guides[SHADOW_BATCH / STRIDE / STRIDE], count = 0;
    for (uint32_t sample = 0; sample < samples->count; sample += STRIDE * STRIDE)
        guides[count++] = sample;
    if (!count)
        return;
    search(caster, samples, guides, count);
    cast_between(caster, samples, STRIDE);
    cast_between(caster, samples, 1);
}
