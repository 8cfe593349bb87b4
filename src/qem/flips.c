/* Flipping an edge lifts its two faces by a pyramid, whose tip is where the diagonals cross. That brings them
 * nearer to the samples if those lie mostly on that side. */
#include "qem/attributes.h"
#include "qem/checks.h"
#include "qem/fan_lanes.h"
#include "qem/fit.h"
#include "qem/float3.h"
#include "qem/folds.h"

/* The edge runs from a to b in the face with c, and back in the face with d. */
typedef struct edge_quad {
    local_index a, b, c, d;
    local_index faces[2];
    local_index beyond[2][2]; /* for each new face, the neighbours over its two outer edges */
} edge_quad;

static edge_quad quad_at(const patch *patch, const projector *projector, local_index face, uint32_t corner)
{
    const local_index *own = patch->corners + 3 * (size_t)face,
                      *around = projector->across + 4 * (size_t)face;
    const local_index other = around[corner], *far = patch->corners + 3 * (size_t)other;
    const uint32_t next = (corner + 1) % 3, previous = (corner + 2) % 3;
    const uint32_t apex = far[1] == own[previous] ? 0 : far[2] == own[previous] ? 1 : 2;
    const local_index *far_around = projector->across + 4 * (size_t)other;
    return (edge_quad){
        own[next],
        own[previous],
        own[corner],
        far[apex],
        {face, other},
        {{around[previous], far_around[(apex + 1) % 3]}, {around[next], far_around[(apex + 2) % 3]}}};
}

static float heights_at(const patch *patch, const edge_heights *heights, local_index face, local_index apex)
{
    const local_index *corners = patch->corners + 3 * (size_t)face;
    return heights[face][corners[0] == apex ? 0 : corners[1] == apex ? 1 : 2];
}

/* Whether the attributes on the two diagonals differ by less than the shape does, by their weights. */
static bool keeps_attributes(const patch *patch, const edge_quad *at, float along_old, float along_new,
                             float lift, float area)
{
    const patch_attributes *attributes = patch->attributes;
    for (const channel *channel = attributes->channels; channel < attributes->channels_end; channel++) {
        const float4 a = channel->values[plain_wedge(patch, channel, at->a)],
                     b = channel->values[plain_wedge(patch, channel, at->b)];
        const float4 c = channel->values[plain_wedge(patch, channel, at->c)],
                     d = channel->values[plain_wedge(patch, channel, at->d)];
        const float change = float4_square((a - c) + (b - a) * along_old - (d - c) * along_new);
        if (!(channel->weight > 0
                  ? channel->weight * change * (channel->unit == UNIT_EDGE ? area : 1) < lift * lift / 4
                  : channel->attribute->kind == ATTRIBUTE_FIELD ||
                        channel->attribute->kind >= ATTRIBUTE_TANGENT))
            return false;
    }
    return true;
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

static bool is_valid(const patch *patch, const projector *projector, const edge_quad *at,
                     const float4 normals[2])
{
    const unsigned unfit = POINT_USED | POINT_SEAM | POINT_MISORIENTED;
    const point_flags *flags = patch->flags;
    if ((flags[at->a] | flags[at->b] | flags[at->c] | flags[at->d]) & unfit || at->c == at->d ||
        ((flags[at->a] & flags[at->b]) | (flags[at->c] & flags[at->d])) & POINT_LOCKED ||
        fan_size(patch, at->c) >= MAX_FAN || fan_size(patch, at->d) >= MAX_FAN ||
        spokes_holding(patch, at->c, at->d))
        return false;
    for (int half = 0; half < 2; half++) {
        const spoke face = half ? (spoke){at->c, at->d} : (spoke){at->d, at->c};
        if (!is_well_shaped(patch, patch->points[half ? at->b : at->a], face))
            return false;
        /* The edge at a lock has a neighbour out of sight, which could fold against the new face. */
        const point_flags apex = flags[half ? at->b : at->a];
        if (apex & (flags[at->c] | flags[at->d]) & POINT_LOCKED)
            return false;
        for (int i = 0; i < 2; i++)
            if (float3_cosine(normals[half], frame_normal(&projector->frames[at->beyond[half][i]])) <
                STEEP_COSINE)
                return false;
    }
    return float3_cosine(normals[0], normals[1]) > 0;
}

static bool gains_by_flipping(const patch *patch, const projector *projector, const edge_heights *heights,
                              const edge_quad *at)
{
    /* The pyramid's mean square is a sixth; the points then move, and take up a part of it. On four scans the
     * sixth adds 0.6% to the error, and 0.05 adds 1.2%. */
    const float stiffness = 0.1f;
    const float4 *points = patch->points;
    const float4 old_edge = float3_between(points[at->a], points[at->b]),
                 new_edge = float3_between(points[at->c], points[at->d]);
    const float4 gap = float3_between(points[at->a], points[at->c]), up = float3_cross(new_edge, old_edge);
    const float squared = float3_dot(up, up), area = sqrtf(squared), lift = float3_dot(gap, up) / area;
    const float pull =
        heights_at(patch, heights, at->faces[0], at->c) + heights_at(patch, heights, at->faces[1], at->d);
    if (!(lift * (2 * pull - stiffness * lift * (heights[at->faces[0]][3] + heights[at->faces[1]][3])) > 0) ||
        !(lift * lift > 1e-11f * area))
        return false;
    const float along_old = float3_dot(float3_cross(new_edge, gap), up) / squared;
    const float along_new = float3_dot(float3_cross(old_edge, gap), up) / squared;
    const float4 normals[2] = {spoke_normal(patch, points[at->a], (spoke){at->d, at->c}),
                               spoke_normal(patch, points[at->b], (spoke){at->c, at->d})};
    return fabsf(along_old - 0.5f) < 0.4f && fabsf(along_new - 0.5f) < 0.5f &&
           is_valid(patch, projector, at, normals) &&
           (!patch->attributes || keeps_attributes(patch, at, along_old, along_new, lift, area));
}

static bool checks_accept_flip(const patch *patch, const edge_quad *at)
{
    return checks_accept(patch, &(proposed_step){STEP_FLIP,
                                                 {at->a, at->b},
                                                 .diagonal = {at->c, at->d},
                                                 .faces = {at->faces[0], at->faces[1]}});
}

static void flip(patch *patch, const edge_quad *at)
{
    const local_index corners[2][3] = {{at->a, at->d, at->c}, {at->b, at->c, at->d}};
    for (int half = 0; half < 2; half++) {
        for (size_t corner = 0; corner < 3; corner++) {
            const local_index point = patch->corners[3 * (size_t)at->faces[half] + corner] =
                corners[half][corner];
            patch->flags[point] |= POINT_USED;
            if (patch->attributes)
                patch->attributes->vertices[3 * (size_t)at->faces[half] + corner] = patch->sources[point];
        }
    }
}

uint32_t flip_edges(patch *patch, const projector *projector, const edge_heights *faces)
{
    uint32_t flips = 0;
    for (local_index face = 0; face < patch->face_count; face++) {
        for (uint32_t corner = 0; corner < 3; corner++) {
            if (projector->across[4 * (size_t)face + corner] <= face)
                continue;
            const edge_quad at = quad_at(patch, projector, face, corner);
            if (gains_by_flipping(patch, projector, faces, &at) && checks_accept_flip(patch, &at)) {
                flip(patch, &at);
                flips++;
            }
        }
    }
    return flips;
}
