#include "qem/edge_quad.h"
#include "qem/fan_lanes.h"
#include "qem/folds.h"

static local_index *face_vertices(const patch *patch, local_index face)
{
    return patch->attributes->vertices + 3 * (size_t)patch->face_sources[face];
}

local_index quad_vertex(const patch *patch, const edge_quad *at, int half, local_index point)
{
    const local_index *corners = patch->corners + 3 * (size_t)at->faces[half];
    return face_vertices(patch, at->faces[half])[corners[0] == point ? 0 : corners[1] == point ? 1 : 2];
}

float change_at_crossing(const patch *patch, const channel *channel, const edge_quad *at,
                         quad_crossing crossing)
{
    const float4 a = channel->values[channel->wedge_of[quad_vertex(patch, at, 0, at->a)]],
                 b = channel->values[channel->wedge_of[quad_vertex(patch, at, 0, at->b)]];
    const float4 c = channel->values[channel->wedge_of[quad_vertex(patch, at, 0, at->c)]],
                 d = channel->values[channel->wedge_of[quad_vertex(patch, at, 1, at->d)]];
    return float4_square((a - c) + (b - a) * crossing.along_old - (d - c) * crossing.along_new);
}

/* Whether a new face is no sliver, and keeps to the patch's `facing`. */
static bool is_well_shaped(const patch *patch, float4 centre, spoke face)
{
    const float4 next = float3_between(centre, patch->points[face.next]),
                 previous = float3_between(centre, patch->points[face.previous]);
    const float4 normal = float3_cross(next, previous);
    const float size = float3_dot(next, next) + float3_dot(previous, previous);
    const float4 along = patch->facing * (normal - patch->facing * (FACING_MARGIN * size));
    return float3_dot(normal, normal) > 100 * THIN_FULLNESS * size * size && along[0] >= 0 && along[1] >= 0 &&
           along[2] >= 0;
}

bool quad_may_flip(const patch *patch, const edge_quad *at, float4 normals[2])
{
    const point_flags *flags = patch->flags;
    if ((flags[at->a] | flags[at->b] | flags[at->c] | flags[at->d]) & POINT_USED || at->c == at->d ||
        ((flags[at->a] & flags[at->b]) | (flags[at->c] & flags[at->d])) & POINT_LOCKED ||
        fan_size(patch, at->c) >= MAX_FAN || fan_size(patch, at->d) >= MAX_FAN ||
        spokes_holding(patch, at->c, at->d))
        return false;
    for (int half = 0; half < 2; half++) {
        const local_index apex = half ? at->b : at->a;
        const spoke face = half ? (spoke){at->c, at->d} : (spoke){at->d, at->c};
        /* The edge at a lock has a neighbour out of sight, which could fold against the new face. */
        if (!is_well_shaped(patch, patch->points[apex], face) ||
            flags[apex] & (flags[at->c] | flags[at->d]) & POINT_LOCKED)
            return false;
        normals[half] = spoke_normal(patch, patch->points[apex], face);
    }
    return float3_cosine(normals[0], normals[1]) > 0;
}

void flip_quad(patch *patch, const edge_quad *at)
{
    if (patch->attributes) {
        const local_index a = quad_vertex(patch, at, 0, at->a), b = quad_vertex(patch, at, 0, at->b),
                          c = quad_vertex(patch, at, 0, at->c), d = quad_vertex(patch, at, 1, at->d);
        memcpy(face_vertices(patch, at->faces[0]), (local_index[3]){a, d, c}, sizeof(local_index[3]));
        memcpy(face_vertices(patch, at->faces[1]), (local_index[3]){b, c, d}, sizeof(local_index[3]));
    }
    const local_index corners[2][3] = {{at->a, at->d, at->c}, {at->b, at->c, at->d}};
    for (int half = 0; half < 2; half++) {
        memcpy(patch->corners + 3 * (size_t)at->faces[half], corners[half], sizeof corners[half]);
        for (int corner = 0; corner < 3; corner++)
            patch->flags[corners[half][corner]] |= POINT_USED;
    }
}
