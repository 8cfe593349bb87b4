/* Costs from how far the surface really moves. Quadrics see only the volume that is swept, which is almost
 * none where a thin sheet, a boundary or a needle draws back, or a small component goes. */
#pragma once
#include "qem/costs.h"

/* The cost of a step that leaves the surface `distance` further from an input that was `radius` away.
 * `integral` is the sum of the added distances over the area that they apply to. */
static inline float displacement_cost(float integral, float radius, float distance, bool at_boundary)
{
    /* However thin a feature is, it counts as having an area of this times its squared distance, which limits
     * the largest error. On real scans 2 nearly halves that, for 1% of the mean. An outline shows more than a
     * bump does, and a range map's needed 24 to come near the best other simplifier's. */
    const float least_area = at_boundary ? 24 : 2;
    /* A quadric's cost is about this times the squared integral of the distance that its faces move. */
    const float squared_integrals = 4.5f;
    const float reach = radius + distance;
    const float total = integral + least_area * distance * (reach * reach + reach * radius + radius * radius);
    return squared_integrals * total * total;
}

typedef struct displacement {
    float cost;   /* on top of the quadrics' */
    float radius; /* of the merged point */
} displacement;

/* Both ends are unused, and have at most MAX_FAN faces. */
SIMD_DECLARE(displacement, measure_displacement, (const patch *patch, edge edge, float4 place));
