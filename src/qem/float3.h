/* Three floats, for the rare cases that are handled one face at a time. */
#pragma once
#include "qem/patch.h"

typedef struct float3 {
    float x, y, z;
} float3;

static inline float3 float3_of(float4 point)
{
    return (float3){point[0], point[1], point[2]};
}

static inline float3 float3_between(float4 from, float4 to)
{
    return (float3){to[0] - from[0], to[1] - from[1], to[2] - from[2]};
}

static inline float3 float3_scale(float3 a, float factor)
{
    return (float3){a.x * factor, a.y * factor, a.z * factor};
}

static inline float3 float3_add(float3 a, float3 b)
{
    return (float3){a.x + b.x, a.y + b.y, a.z + b.z};
}

static inline float float3_dot(float3 a, float3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline float3 float3_cross(float3 a, float3 b)
{
    return (float3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/* The fourth words must be 0. */
static inline float4 float4_cross(float4 a, float4 b)
{
    const float4 turned = a * SIMD_SHUFFLE(b, b, 1, 2, 0, 3) - b * SIMD_SHUFFLE(a, a, 1, 2, 0, 3);
    return SIMD_SHUFFLE(turned, turned, 1, 2, 0, 3);
}

/* 0 when either has no length. */
static inline float float3_cosine(float3 a, float3 b)
{
    const float lengths = sqrtf(float3_dot(a, a) * float3_dot(b, b));
    return lengths > 0 ? float3_dot(a, b) / lengths : 0;
}

static inline float3 spoke_normal(const patch *patch, float4 centre, spoke face)
{
    return float3_cross(float3_between(centre, patch->points[face.next]),
                        float3_between(centre, patch->points[face.previous]));
}
