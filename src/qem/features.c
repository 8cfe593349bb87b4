#include "qem/features.h"
#include "mesh/hash.h"
#include "qem/attributes.h"
#include "qem/float3.h"
#include "qem/folds.h"

/* The faces of a crease already hold it in most directions. A boundary of weight 0.5 strayed a quarter
 * further on a range map, for the same mean error. On four scans a crease weight of 0 or 1 changes the error
 * by under 0.5%. */
static const float BOUNDARY_WEIGHT = 2, SEAM_WEIGHT = 1, CREASE_WEIGHT = 0.1f;

/* By its series: the C library's last bit differs from machine to machine. */
float cosine_of_degrees(double degrees)
{
    const double angle = degrees * (M_PI / 180);
    double term = 1, sum = 1;
    for (int power = 2; power < 30; power += 2)
        sum += term *= -angle * angle / (power * (power - 1));
    return (float)sum;
}

const neighbour *one_ring_find(const one_ring *ring, local_index point)
{
    for (const neighbour *at = ring->neighbours; at < ring->neighbours + ring->count; at++)
        if (at->point == point)
            return at;
    return NULL;
}

/* A sparse set, after Briggs and Torczon, 1993: a stale slot fails the test, and there is no search whose end
 * the processor would mispredict. */
static inline neighbour *find_or_add(uint8_t *slots, neighbour *neighbours, uint32_t *count,
                                     local_index point)
{
    neighbours[*count] = (neighbour){.point = point};
    const uint32_t guess = slots[point] < *count ? slots[point] : *count,
                   slot = neighbours[guess].point == point ? guess : *count;
    slots[point] = (uint8_t)slot;
    *count += slot == *count;
    return &neighbours[slot];
}

static inline void add_spoke(uint8_t *slots, one_ring *ring, uint32_t *count, spoke face, uint32_t number)
{
    neighbour *to = find_or_add(slots, ring->neighbours, count, face.next),
              *from = find_or_add(slots, ring->neighbours, count, face.previous);
    to->leaving++, to->leaving_spoke = (uint8_t)number;
    from->arriving++, from->arriving_spoke = (uint8_t)number;
}

void one_ring_add(const patch *patch, one_ring *ring, spoke face, uint32_t number)
{
    add_spoke(patch->ring_slots, ring, &ring->count, face, number);
}

/* Whether each face on the edge has a copy of opposite winding: the faces that run each way have the same
 * third corners. */
static bool is_doubled(const patch *patch, local_index point, const neighbour *to)
{
    const spoke *fan = fan_of(patch, point);
    if (to->leaving == 1)
        return current_point(patch, fan[to->leaving_spoke].previous) ==
               current_point(patch, fan[to->arriving_spoke].next);
    uint64_t balance = 0;
    for (uint32_t i = 0; i < fan_size(patch, point); i++) {
        const local_index next = current_point(patch, fan[i].next),
                          previous = current_point(patch, fan[i].previous);
        balance += (next == to->point ? hash_mix(previous + 1) : 0) -
                   (previous == to->point ? hash_mix(next + 1) : 0);
    }
    return !balance;
}

static void list_neighbours(const patch *patch, local_index point, one_ring *ring)
{
    const struct patch own = {.points = patch->points, .ring_slots = patch->ring_slots}; /* bytes may alias */
    const spoke *fan = fan_of(patch, point);
    uint32_t count = 0;
    for (uint32_t i = 0, size = fan_size(patch, point); i < size; i++) {
        const spoke face = {current_point(&own, fan[i].next), current_point(&own, fan[i].previous)};
        if (face.next != face.previous)
            add_spoke(own.ring_slots, ring, &count, face, i);
    }
    ring->count = count;
}

void one_ring_of(const patch *patch, local_index point, one_ring *ring)
{
    list_neighbours(patch, point, ring);
    ring->has_open_edge = ring->has_boundary = ring->has_junction = false;
    for (neighbour *to = ring->neighbours; to < ring->neighbours + ring->count; to++) {
        to->doubled = to->leaving == to->arriving && is_doubled(patch, point, to);
        if (edge_faces(to) == 2 && !to->doubled)
            continue;
        ring->has_open_edge |= edge_faces(to) == 1;
        ring->has_boundary |= edge_sheets(to) != 2;
        ring->has_junction |= edge_sheets(to) > 2;
    }
}

/* Two planes that meet in the edge's line, weighted like faces of about the edge's size, or by `least`. */
static void add_line_quadric(quadric *quadric, float4 along, float weight, float least)
{
    const float length = float3_dot(along, along), whole = fmaxf(weight * length * length, least);
    if (!(length > 0))
        return;
    const float4 scaled = along * (whole / length);
    quadric->diagonal += float3_of(whole - scaled * along);
    quadric->off_diagonal -=
        SIMD_SHUFFLE(scaled, scaled, 0, 0, 1, 3) * SIMD_SHUFFLE(along, along, 1, 2, 2, 3);
}

/* A crease of over 90 degrees makes its points sharp, so the others need no look. */
static bool may_crease(const patch *patch, local_index point)
{
    return point_name(patch, point) & NAME_SHARP || patch->crease_cosine > 0;
}

static bool is_crease(const patch *patch, local_index point, const neighbour *to)
{
    const spoke *fan = fan_of(patch, point);
    const float4 centre = patch->points[point];
    return may_crease(patch, point) && may_crease(patch, to->point) &&
           float3_cosine(spoke_normal(patch, centre, fan[to->leaving_spoke]),
                         spoke_normal(patch, centre, fan[to->arriving_spoke])) < patch->crease_cosine;
}

static const point_flags FEATURE_FLAGS = POINT_IRREGULAR | POINT_OPEN | POINT_MISORIENTED | POINT_PINCHED;

static void set_flags(patch *patch, local_index point, point_flags flags, const qem_options *options)
{
    patch->flags[point] = flags & POINT_OPEN && options->lock_open_borders ? flags | POINT_LOCKED : flags;
}

static void add_line_to(patch *patch, local_index point, local_index to, float weight, float least)
{
    add_line_quadric(&patch->quadrics[point], float3_between(patch->points[point], patch->points[to]), weight,
                     least);
}

void constrain_ordinary_point(patch *patch, local_index point, const fan_features *features,
                              const qem_options *options)
{
    const spoke *fan = fan_of(patch, point);
    spoke *boundary = &patch->boundary_spokes[point];
    for (unsigned left = features->creases; left; left &= left - 1)
        add_line_to(patch, point, fan[__builtin_ctz(left)].next, CREASE_WEIGHT, 0);
    /* There are as many of the one as of the other. */
    for (unsigned next = features->open_next, previous = features->open_previous; next;
         next &= next - 1, previous &= previous - 1) {
        *boundary = (spoke){fan[__builtin_ctz(next)].next, fan[__builtin_ctz(previous)].previous};
        add_line_to(patch, point, boundary->next, BOUNDARY_WEIGHT, 0);
        add_line_to(patch, point, boundary->previous, BOUNDARY_WEIGHT, 0);
    }
    const unsigned open = features->open_next, flags = (open ? POINT_IRREGULAR | POINT_OPEN : 0) |
                                                       (open & (open - 1) ? POINT_PINCHED : 0);
    set_flags(patch, point, (point_flags)((patch->flags[point] & (point_flags)~FEATURE_FLAGS) | flags),
              options);
}

void constrain_point(patch *patch, local_index point, const qem_options *options)
{
    const spoke *fan = fan_of(patch, point);
    one_ring ring;
    one_ring_of(patch, point, &ring);
    const quadric *quadric = &patch->quadrics[point];
    /* A seam holds as firmly as the surface, or one with short edges would drag its island over the gutter.
     */
    const float faces_weight = quadric->diagonal[0] + quadric->diagonal[1] + quadric->diagonal[2];
    point_flags flags = patch->flags[point] & (point_flags)~FEATURE_FLAGS;
    if (flags & POINT_SEAM && !attributes_update_seam(patch, point))
        flags &= (point_flags)~POINT_SEAM;
    local_index open_ends[2] = {point, point};
    uint32_t open_edges = 0;
    for (const neighbour *to = ring.neighbours; to < ring.neighbours + ring.count; to++) {
        if (edge_faces(to) == 1) /* two that run the same way still get a place each */
            open_ends[open_edges++ == 1 ? open_ends[0] != point : to->arriving] = to->point;
        if (edge_faces(to) != 2 || to->doubled) {
            flags |= POINT_IRREGULAR | (edge_faces(to) == 1 ? POINT_OPEN : POINT_MISORIENTED);
            if (edge_sheets(to) != 2)
                add_line_to(patch, point, to->point, to->doubled ? 2 * BOUNDARY_WEIGHT : BOUNDARY_WEIGHT, 0);
        } else if (to->leaving != to->arriving) {
            flags |= POINT_IRREGULAR | POINT_MISORIENTED;
        } else {
            const float seam = flags & POINT_SEAM ? attributes_seam_strength(patch, fan + to->leaving_spoke,
                                                                             fan + to->arriving_spoke)
                                                  : 0;
            const float crease = is_crease(patch, point, to) ? CREASE_WEIGHT : 0;
            if (seam + crease > 0)
                add_line_to(patch, point, to->point, fmaxf(SEAM_WEIGHT * seam, crease), seam * faces_weight);
        }
    }
    patch->boundary_spokes[point] = (spoke){open_ends[0], open_ends[1]};
    set_flags(patch, point, open_edges && open_edges != 2 ? flags | POINT_PINCHED : flags, options);
}

void constrain_features(patch *patch, const qem_options *options)
{
    SIMD_PICK(constrain_points)(patch, options);
    if (patch->attributes)
        attributes_list_texture_spokes(patch);
}

/* The boundary's next point beyond an open `point`, coming from `from`; NO_INDEX unless there is just one. */
static local_index beyond(const patch *patch, local_index point, local_index from)
{
    const spoke ends = patch->boundary_spokes[point];
    return spoke_holds(ends, from) && !(patch->flags[point] & POINT_PINCHED)
               ? ends.next ^ ends.previous ^ from
               : NO_INDEX;
}

float4 boundary_area_plane(const patch *patch, edge edge)
{
    const local_index before = beyond(patch, edge.a, edge.b), after = beyond(patch, edge.b, edge.a);
    if (before == NO_INDEX || after == NO_INDEX)
        return (float4){0};
    /* From the midpoint, the path p a b q sweeps p x a + b x q, and p x q sweeps x x (q - p). */
    const float4 *points = patch->points, a = points[edge.a], b = points[edge.b];
    const float4 middle = (float3_of(a) + float3_of(b)) / 2;
    const float4 swept = float3_cross(float3_between(middle, points[before]), float3_between(middle, a)) +
                         float3_cross(float3_between(middle, b), float3_between(middle, points[after]));
    const float4 up = float3_of(patch->quadrics[edge.a].normal + patch->quadrics[edge.b].normal);
    const float4 across = float3_cross(float3_between(points[before], points[after]), up);
    const float length = float3_length(across);
    return length > 0 ? (float4){across[0], across[1], across[2], float3_dot(swept, up)} / length
                      : (float4){0};
}
