/* Vectors in the first three words of a float4, for the rare cases that are handled one face at a time. */
#pragma once
#include "qem/patch.h"

/* Clears the fourth word. A point's name there is a denormal float, and arithmetic on it is slow. */
static inline float4 float3_of(float4 point)
{
    return named(point, 0);
}

static inline float4 float3_between(float4 from, float4 to)
{
    return float3_of(to) - float3_of(from);
}

static inline float float3_dot(float4 a, float4 b)
{
    const float4 products = a * b;
    return products[0] + products[1] + products[2];
}

static inline float float3_length(float4 a)
{
    return sqrtf(float3_dot(a, a));
}

static inline float4 float3_cross(float4 a, float4 b)
{
    const float4 turned = a * SIMD_SHUFFLE(b, b, 1, 2, 0, 3) - b * SIMD_SHUFFLE(a, a, 1, 2, 0, 3);
    return SIMD_SHUFFLE(turned, turned, 1, 2, 0, 3);
}

/* 0 when either has no length. */
static inline float float3_cosine(float4 a, float4 b)
{
    const float lengths = sqrtf(float3_dot(a, a) * float3_dot(b, b));
    return lengths > 0 ? float3_dot(a, b) / lengths : 0;
}

static inline float4 spoke_normal(const patch *patch, float4 centre, spoke face)
{
    return float3_cross(float3_between(centre, patch->points[face.next]),
                        float3_between(centre, patch->points[face.previous]));
}
