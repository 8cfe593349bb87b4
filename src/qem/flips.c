/* The fit's flips. One brings its two faces nearer to the samples if those lie mostly on the side that it
 * lifts them to. */
#include "qem/edge_quad.h"
#include "qem/fit.h"
#include "qem/folds.h"

typedef struct fitted_quad {
    edge_quad quad;
    local_index beyond[2][2]; /* for each new face, the neighbours over its two outer edges */
} fitted_quad;

static fitted_quad quad_at(const patch *patch, const projector *projector, local_index face, uint32_t corner)
{
    const local_index *own = patch->corners + 3 * (size_t)face,
                      *around = projector->across + 4 * (size_t)face;
    const local_index other = around[corner], *far = patch->corners + 3 * (size_t)other;
    const uint32_t next = (corner + 1) % 3, previous = (corner + 2) % 3;
    const uint32_t apex = far[1] == own[previous] ? 0 : far[2] == own[previous] ? 1 : 2;
    const local_index *far_around = projector->across + 4 * (size_t)other;
    return (fitted_quad){
        {own[next], own[previous], own[corner], far[apex], {face, other}},
        {{around[previous], far_around[(apex + 1) % 3]}, {around[next], far_around[(apex + 2) % 3]}}};
}

static float heights_at(const patch *patch, const edge_heights *heights, local_index face, local_index apex)
{
    const local_index *corners = patch->corners + 3 * (size_t)face;
    return heights[face][corners[0] == apex ? 0 : corners[1] == apex ? 1 : 2];
}

/* Whether the attributes on the two diagonals differ by less than the shape does, by their weights. */
static bool keeps_attributes(const patch *patch, const edge_quad *at, quad_crossing crossing)
{
    const patch_attributes *attributes = patch->attributes;
    for (const channel *channel = attributes->channels; channel < attributes->channels_end; channel++) {
        const float change = change_at_crossing(patch, channel, at, crossing);
        if (!(channel->weight > 0
                  ? channel->weight * change * (channel->unit == UNIT_EDGE ? crossing.area : 1) <
                        crossing.lift * crossing.lift / 4
                  : channel->attribute->kind == ATTRIBUTE_FIELD ||
                        channel->attribute->kind >= ATTRIBUTE_TANGENT))
            return false;
    }
    return true;
}

static bool is_valid(const patch *patch, const projector *projector, const fitted_quad *fitted)
{
    const edge_quad *at = &fitted->quad;
    const point_flags *flags = patch->flags;
    float4 normals[2];
    if ((flags[at->a] | flags[at->b] | flags[at->c] | flags[at->d]) & (POINT_SEAM | POINT_MISORIENTED) ||
        !quad_may_flip(patch, at, normals))
        return false;
    for (int half = 0; half < 2; half++)
        for (int i = 0; i < 2; i++)
            if (float3_cosine(normals[half], frame_normal(&projector->frames[fitted->beyond[half][i]])) <
                STEEP_COSINE)
                return false;
    return true;
}

static bool gains_by_flipping(const patch *patch, const projector *projector, const edge_heights *heights,
                              const fitted_quad *fitted)
{
    /* The pyramid's mean square is a sixth; the points then move, and take up a part of it. On four scans the
     * sixth adds 0.6% to the error, and 0.05 adds 1.2%. */
    const float stiffness = 0.1f;
    const edge_quad *at = &fitted->quad;
    const quad_crossing crossing = crossing_of(patch, at);
    const float lift = crossing.lift;
    const float pull =
        heights_at(patch, heights, at->faces[0], at->c) + heights_at(patch, heights, at->faces[1], at->d);
    return lift * (2 * pull - stiffness * lift * (heights[at->faces[0]][3] + heights[at->faces[1]][3])) > 0 &&
           lift * lift > 1e-11f * crossing.area && fabsf(crossing.along_old - 0.5f) < 0.4f &&
           fabsf(crossing.along_new - 0.5f) < 0.5f && is_valid(patch, projector, fitted) &&
           (!patch->attributes || keeps_attributes(patch, at, crossing));
}

uint32_t flip_edges(patch *patch, const projector *projector, const edge_heights *faces)
{
    uint32_t flips = 0;
    for (local_index face = 0; face < patch->face_count; face++) {
        for (uint32_t corner = 0; corner < 3; corner++) {
            if (projector->across[4 * (size_t)face + corner] <= face)
                continue;
            const fitted_quad at = quad_at(patch, projector, face, corner);
            if (!gains_by_flipping(patch, projector, faces, &at))
                continue;
            const proposed_step step = flip_step(&at.quad);
            if (checks_accept(patch, &step)) {
                flip_quad(patch, &at.quad);
                flips++;
            }
        }
    }
    return flips;
}
