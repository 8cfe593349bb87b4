/* The limits on angles and edge lengths, as a check of each step.
 *
 * Where the faces before a step already break a limit, the step may not make that worse: an edge does not
 * grow, and the slivers get no more, no thinner at their worst, and no thinner in sum. */
#pragma once
#include "qem/checks.h"
#include "qem/float3.h"

static inline bool has_quality_limits(const qem_options *options)
{
    return options->min_angle > 0 || options->max_edge > 0;
}

/* In the patch's units. */
typedef struct quality_limits {
    float least_sine, longest; /* 0 and INFINITY for none */
    float rounding;            /* how far a point may lie from its vertex, over its largest coordinate */
} quality_limits;

quality_limits quality_limits_of(const patch *patch, const mesh *mesh, const qem_options *options);

typedef struct face_shape {
    float sine; /* of its least angle */
    float longest;
} face_shape;

static inline face_shape shape_of_face(const step_face *face)
{
    const float4 *at = face->corners;
    const float4 ab = float3_between(at[0], at[1]), ac = float3_between(at[0], at[2]);
    const float4 normal = float3_cross(ab, ac);
    const float x = float3_dot(ab, ab), y = float3_dot(ac, ac), z = float3_dot(ac - ab, ac - ab);
    const float low = x < y ? x : y, high = x < y ? y : x, sides = high * (low < z ? z : low);
    return (face_shape){sides > 0 ? sqrtf(float3_dot(normal, normal) / sides) : 0,
                        sqrtf(high > z ? high : z)};
}

/* Whether a face keeps both limits, whatever was there before. */
bool keeps_quality(const quality_limits *limits, const step_face *face);

/* Does nothing without such limits. */
void add_quality_check(patch *patch, const mesh *mesh, const qem_options *options, arena *arena);
