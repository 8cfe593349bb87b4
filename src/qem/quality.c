#include "qem/quality.h"
#include "qem/features.h"

/* Covers the rounding of the tests themselves. */
static const float MARGIN = 1e-5f;

typedef struct quality_check {
    step_check check;
    quality_limits limits;
} quality_check;

quality_limits quality_limits_of(const patch *patch, const mesh *mesh, const qem_options *options)
{
    return (quality_limits){options->min_angle > 0 ? cosine_of_degrees(90 - options->min_angle) + MARGIN : 0,
                            options->max_edge > 0
                                ? (float)fmin(options->max_edge * patch->scale, 0x1p60) * (1 - MARGIN)
                                : INFINITY,
                            mesh->layout->doubles ? 0x1p-22f : 0};
}

/* By how much the face's sides may be off, where the mesh has doubles and the patch floats. */
static float uncertainty(const quality_limits *limits, const step_face *face, face_shape shape)
{
    return limits->rounding > 0
               ? limits->rounding * (float3_length(float3_of(face->corners[0])) + shape.longest)
               : 0;
}

/* How far the sine of the face's least angle is below the limit's. */
static float shortfall(const quality_limits *limits, const step_face *face, face_shape shape)
{
    const float doubt =
        limits->rounding > 0 ? 3 * uncertainty(limits, face, shape) / (shape.longest + 0x1p-100f) : 0;
    return limits->least_sine > 0 ? limits->least_sine + doubt - shape.sine : 0;
}

bool keeps_quality(const quality_limits *limits, const step_face *face)
{
    const face_shape shape = shape_of_face(face);
    return shortfall(limits, face, shape) <= 0 &&
           shape.longest + uncertainty(limits, face, shape) <= limits->longest;
}

typedef struct flaws {
    uint32_t slivers;
    float worst, sum; /* of their shortfalls */
    float longest;    /* of the faces' sides, at most */
    float uncertainty;
} flaws;

static flaws count_flaws(const quality_limits *limits, const step_face *faces, uint32_t count)
{
    flaws found = {0};
    for (const step_face *face = faces; face < faces + count; face++) {
        const face_shape shape = shape_of_face(face);
        const float lack = shortfall(limits, face, shape), doubt = uncertainty(limits, face, shape);
        found.slivers += lack > 0;
        found.sum += lack > 0 ? lack : 0;
        found.worst = lack > found.worst ? lack : found.worst;
        found.longest = shape.longest + doubt > found.longest ? shape.longest + doubt : found.longest;
        found.uncertainty = doubt > found.uncertainty ? doubt : found.uncertainty;
    }
    return found;
}

/* The longest edge from the step's point or points to `end`. */
static float longest_to(const step_face *faces, uint32_t count, float4 end)
{
    float longest = 0;
    for (const step_face *face = faces; face < faces + count; face++)
        if (name_of(face->corners[1]) == name_of(end) || name_of(face->corners[2]) == name_of(end))
            longest = fmaxf(longest, float3_length(float3_between(face->corners[0], end)));
    return longest;
}

static bool lengthens_edge(const patch *patch, const proposed_step *step, float allowed,
                           const step_face *before, uint32_t before_count, const step_face *after,
                           uint32_t after_count)
{
    const float4 *points = patch->points;
    if (step->kind == STEP_FLIP)
        return float3_length(float3_between(points[step->diagonal.a], points[step->diagonal.b])) >
               fmaxf(allowed, float3_length(float3_between(points[step->edge.a], points[step->edge.b])));
    for (uint32_t i = 0; i < 2 * after_count; i++) {
        const float4 end = after[i / 2].corners[1 + i % 2];
        const float length = float3_length(float3_between(step->place, end));
        if (length > allowed && length > longest_to(before, before_count, end))
            return true;
    }
    return false;
}

static bool allows(step_check *check, const patch *patch, const proposed_step *step)
{
    const quality_limits *limits = &((const quality_check *)check)->limits;
    step_face before[MAX_STEP_FACES], after[MAX_STEP_FACES];
    const uint32_t after_count = faces_after_step(patch, step, after);
    const flaws now = count_flaws(limits, after, after_count);
    if (!now.slivers && now.longest <= limits->longest)
        return true;
    const uint32_t before_count = faces_before_step(patch, step, before);
    const flaws was = now.slivers ? count_flaws(limits, before, before_count) : now;
    return now.slivers <= was.slivers && now.worst <= was.worst && now.sum <= was.sum &&
           (now.longest <= limits->longest || !lengthens_edge(patch, step, limits->longest - now.uncertainty,
                                                              before, before_count, after, after_count));
}

void add_quality_check(patch *patch, const mesh *mesh, const qem_options *options, arena *arena)
{
    quality_check *added = has_quality_limits(options) ? ARENA_NEW(arena, quality_check, 1) : NULL;
    if (!added)
        return;
    *added = (quality_check){{.allows = allows}, quality_limits_of(patch, mesh, options)};
    add_check(patch, &added->check);
}
