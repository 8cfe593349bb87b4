/* Three floats, for the rare cases that are handled one face at a time. */
#pragma once
#include "qem/patch.h"

typedef struct triple {
    float x, y, z;
} triple;

static inline triple triple_of(quad point)
{
    return (triple){point[0], point[1], point[2]};
}

static inline triple triple_between(quad from, quad to)
{
    return (triple){to[0] - from[0], to[1] - from[1], to[2] - from[2]};
}

static inline triple triple_scale(triple a, float factor)
{
    return (triple){a.x * factor, a.y * factor, a.z * factor};
}

static inline triple triple_add(triple a, triple b)
{
    return (triple){a.x + b.x, a.y + b.y, a.z + b.z};
}

static inline float triple_dot(triple a, triple b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline triple triple_cross(triple a, triple b)
{
    return (triple){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/* The fourth words must be 0. */
static inline quad quad_cross(quad a, quad b)
{
    const quad turned = a * LANES_SHUFFLE(b, b, 1, 2, 0, 3) - b * LANES_SHUFFLE(a, a, 1, 2, 0, 3);
    return LANES_SHUFFLE(turned, turned, 1, 2, 0, 3);
}

/* 0 when either has no length. */
static inline float triple_cosine(triple a, triple b)
{
    const float lengths = sqrtf(triple_dot(a, a) * triple_dot(b, b));
    return lengths > 0 ? triple_dot(a, b) / lengths : 0;
}

static inline triple spoke_normal(const patch *patch, quad centre, spoke face)
{
    return triple_cross(triple_between(centre, patch->points[face.next]),
                        triple_between(centre, patch->points[face.previous]));
}
