/* Flipping an edge lifts its two faces by a pyramid, whose tip is where the diagonals cross. That brings them
 * nearer to the samples if those lie mostly on that side. */
#include "qem/fit.h"
#include "qem/folds.h"
#include "qem/paint.h"
#include "qem/triple.h"

/* The edge runs from a to b in the face with c, and back in the face with d. */
typedef struct diamond {
    local_index a, b, c, d;
    local_index faces[2];
    local_index beyond[2][2]; /* for each new face, the neighbours over its two outer edges */
} diamond;

static diamond diamond_at(const patch *patch, const shadow_caster *caster, local_index face, uint32_t corner)
{
    const local_index *own = patch->corners + 3 * (size_t)face, *around = caster->across + 4 * (size_t)face;
    const local_index other = around[corner], *far = patch->corners + 3 * (size_t)other;
    const uint32_t next = (corner + 1) % 3, previous = (corner + 2) % 3;
    const uint32_t apex = far[1] == own[previous] ? 0 : far[2] == own[previous] ? 1 : 2;
    const local_index *far_around = caster->across + 4 * (size_t)other;
    return (diamond){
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

static bool are_joined(const patch *patch, local_index from, local_index to)
{
    for (const spoke *face = fan_of(patch, from); face < fan_of(patch, from + 1); face++)
        if (face->next == to || face->previous == to)
            return true;
    return false;
}

/* Whether the attributes on the two diagonals differ by less than the shape does, by their weights. */
static bool keeps_attributes(const patch *patch, const diamond *at, float along_old, float along_new,
                             float lift, float area)
{
    const paint *paint = patch->paint;
    for (const coat *coat = paint->coats; coat < paint->coats + paint->coat_count; coat++) {
        const quad a = coat->values[plain_side(patch, coat, at->a)],
                   b = coat->values[plain_side(patch, coat, at->b)];
        const quad c = coat->values[plain_side(patch, coat, at->c)],
                   d = coat->values[plain_side(patch, coat, at->d)];
        const float change = quad_square((a - c) + (b - a) * along_old - (d - c) * along_new);
        if (!(coat->weight > 0 ? coat->weight * change * (coat == paint->texture ? 1 : area) < lift * lift / 4
                               : coat->attribute->kind == ATTRIBUTE_FIELD))
            return false;
    }
    return true;
}

/* Whether a new face is no sliver, and keeps to the patch's `facing`. */
static bool is_fair_face(const patch *patch, quad centre, spoke face)
{
    const triple next = triple_between(centre, patch->points[face.next]),
                 previous = triple_between(centre, patch->points[face.previous]);
    const triple normal = triple_cross(next, previous);
    const float size = triple_dot(next, next) + triple_dot(previous, previous);
    const quad along =
        patch->facing * ((quad){normal.x, normal.y, normal.z} - patch->facing * (FACING_MARGIN * size));
    return triple_dot(normal, normal) > 100 * THIN_FULLNESS * size * size && along[0] >= 0 && along[1] >= 0 &&
           along[2] >= 0;
}

static bool is_sound(const patch *patch, const shadow_caster *caster, const diamond *at,
                     const triple normals[2])
{
    const unsigned unfit = POINT_USED | POINT_SEAM | POINT_MISWOUND;
    const point_flags *flags = patch->flags;
    if ((flags[at->a] | flags[at->b] | flags[at->c] | flags[at->d]) & unfit || at->c == at->d ||
        ((flags[at->a] & flags[at->b]) | (flags[at->c] & flags[at->d])) & POINT_LOCKED ||
        fan_size(patch, at->c) >= MAX_FAN || fan_size(patch, at->d) >= MAX_FAN ||
        are_joined(patch, at->c, at->d))
        return false;
    for (int side = 0; side < 2; side++) {
        const spoke face = side ? (spoke){at->c, at->d} : (spoke){at->d, at->c};
        if (!is_fair_face(patch, patch->points[side ? at->b : at->a], face))
            return false;
        /* The edge at a lock has a neighbour out of sight, which could fold against the new face. */
        const point_flags apex = flags[side ? at->b : at->a];
        if (apex & (flags[at->c] | flags[at->d]) & POINT_LOCKED)
            return false;
        for (int i = 0; i < 2; i++)
            if (triple_cosine(normals[side], triple_of(frame_normal(&caster->frames[at->beyond[side][i]]))) <
                STEEP_COSINE)
                return false;
    }
    return triple_cosine(normals[0], normals[1]) > 0;
}

static bool gains_by_flipping(const patch *patch, const shadow_caster *caster, const edge_heights *heights,
                              const diamond *at)
{
    /* The pyramid's mean square is a sixth; the points then move, and take up a part of it. */
    const float stiffness = 0.1f;
    const quad *points = patch->points;
    const triple old_edge = triple_between(points[at->a], points[at->b]),
                 new_edge = triple_between(points[at->c], points[at->d]);
    const triple gap = triple_between(points[at->a], points[at->c]), up = triple_cross(new_edge, old_edge);
    const float squared = triple_dot(up, up), area = sqrtf(squared), lift = triple_dot(gap, up) / area;
    const float pull =
        heights_at(patch, heights, at->faces[0], at->c) + heights_at(patch, heights, at->faces[1], at->d);
    if (!(lift * (2 * pull - stiffness * lift * (heights[at->faces[0]][3] + heights[at->faces[1]][3])) > 0) ||
        !(lift * lift > 1e-11f * area))
        return false;
    const float along_old = triple_dot(triple_cross(new_edge, gap), up) / squared;
    const float along_new = triple_dot(triple_cross(old_edge, gap), up) / squared;
    const triple normals[2] = {spoke_normal(patch, points[at->a], (spoke){at->d, at->c}),
                               spoke_normal(patch, points[at->b], (spoke){at->c, at->d})};
    return fabsf(along_old - 0.5f) < 0.4f && fabsf(along_new - 0.5f) < 0.5f &&
           is_sound(patch, caster, at, normals) &&
           (!patch->paint || keeps_attributes(patch, at, along_old, along_new, lift, area));
}

static void flip(patch *patch, const diamond *at)
{
    const local_index corners[2][3] = {{at->a, at->d, at->c}, {at->b, at->c, at->d}};
    for (int side = 0; side < 2; side++) {
        for (size_t corner = 0; corner < 3; corner++) {
            const local_index point = patch->corners[3 * (size_t)at->faces[side] + corner] =
                corners[side][corner];
            patch->flags[point] |= POINT_USED;
            if (patch->paint)
                patch->paint->vertices[3 * (size_t)at->faces[side] + corner] = patch->sources[point];
        }
    }
}

uint32_t flip_edges(patch *patch, const shadow_caster *caster, const edge_heights *faces)
{
    uint32_t flips = 0;
    for (local_index face = 0; face < patch->face_count; face++) {
        for (uint32_t corner = 0; corner < 3; corner++) {
            if (caster->across[4 * (size_t)face + corner] <= face)
                continue;
            const diamond at = diamond_at(patch, caster, face, corner);
            if (gains_by_flipping(patch, caster, faces, &at)) {
                flip(patch, &at);
                flips++;
            }
        }
    }
    return flips;
}
