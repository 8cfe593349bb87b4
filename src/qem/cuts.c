/* Cutting the handles that block cheap collapses: around a neck of three edges, whose two ends are capped, or
 * across a strip between two boundaries. A cut never parts a component, and collapses then take its ends
 * away. After Wood, Hoppe, Desbrun and Schroeder, "Removing excess topology from isosurfaces", 2004. */
#include "qem/attributes.h"
#include "qem/collapse.h"
#include "qem/crossing_check.h"
#include "qem/displacement.h"
#include "qem/features.h"
#include "qem/float3.h"
#include "qem/folds.h"
#include "qem/quality.h"

/* The most points to visit in looking for a way around the cut, and along a boundary. Both are chosen: a
 * longer way shortens as the mesh coarsens. */
enum { MOST_SEARCHED = 1024, MOST_BOUNDARY_STEPS = 1 << 14 };

/* A path of two points or a loop of three. They are duplicated, and the faces on one side get the copies. */
typedef struct cut {
    uint32_t count;
    local_index points[3];
    uint64_t moving[3];           /* for each point, the spokes on that side */
    uint8_t along[3], against[3]; /* and those of the two faces on the edge to the next point */
    float4 copies[3];
} cut;

typedef struct cutter {
    patch *patch;
    arena *scratch;
    /* For each point, CUT_NEARBY, or the last search that reached it: odd from one side, even from the other.
     */
    uint32_t *marks, search;
    uint32_t *spoke_faces; /* NULL until the first cut */
    bool is_last_resort;
    const quality_limits *quality; /* or NULL */
} cutter;

#define CUT_NEARBY UINT32_MAX

static bool is_regular(const neighbour *edge)
{
    return edge && edge->leaving == 1 && edge->arriving == 1 && !edge->doubled;
}

static bool can_split(const cutter *cutter, local_index point)
{
    const patch *patch = cutter->patch;
    return !(patch->flags[point] & (POINT_LOCKED | POINT_JUNCTION)) && fan_size(patch, point) <= MAX_FAN &&
           cutter->marks[point] != CUT_NEARBY;
}

/* The spokes that `spokes` are joined to across any edges but those to the path's neighbours. */
static uint64_t sector(const patch *patch, local_index point, uint64_t spokes, local_index next,
                       local_index previous)
{
    for (uint64_t waiting = spokes; waiting;) {
        const spoke face = fan_of(patch, point)[__builtin_ctzll(waiting)];
        waiting &= waiting - 1;
        for (int end = 0; end < 2; end++) {
            const local_index to = end ? face.previous : face.next;
            const uint64_t joined = to != next && to != previous ? spokes_holding(patch, point, to) : 0;
            waiting |= joined & ~spokes;
            spokes |= joined;
        }
    }
    return spokes;
}

/* False unless the path's edges are regular, and part each of its points' fans. */
static bool find_sides(const patch *patch, cut *cut)
{
    for (uint32_t i = 0; i < cut->count; i++) {
        const bool loop = cut->count == 3;
        const local_index point = cut->points[i], next = loop || i == 0 ? cut->points[(i + 1) % 3] : NO_INDEX;
        const local_index previous = loop || i == 1 ? cut->points[(i + 2) % 3] : NO_INDEX;
        one_ring ring;
        one_ring_of(patch, point, &ring);
        const neighbour *ahead = one_ring_find(&ring, next), *behind = one_ring_find(&ring, previous);
        if ((next != NO_INDEX && !is_regular(ahead)) || (previous != NO_INDEX && !is_regular(behind)))
            return false;
        cut->along[i] = ahead ? ahead->leaving_spoke : 0;
        cut->against[i] = ahead ? ahead->arriving_spoke : 0;
        const uint64_t along =
            (uint64_t)(ahead != NULL) << cut->along[i] | (behind ? (uint64_t)1 << behind->arriving_spoke : 0);
        const uint64_t against = (uint64_t)(ahead != NULL) << cut->against[i] |
                                 (behind ? (uint64_t)1 << behind->leaving_spoke : 0);
        cut->moving[i] = sector(patch, point, along, next, previous);
        if (cut->moving[i] & against)
            return false;
    }
    return true;
}

static bool is_on_cut(const cut *cut, local_index point)
{
    return point == cut->points[0] || point == cut->points[1] || (cut->count == 3 && point == cut->points[2]);
}

/* A search from both sides of a cut at once. */
typedef struct flood_fill {
    local_index queues[2][MOST_SEARCHED];
    uint32_t counts[2];
    bool met;
} flood_fill;

static void reach(cutter *cutter, const cut *cut, flood_fill *fill, uint32_t side, spoke face)
{
    for (int end = 0; end < 2; end++) {
        const local_index point = end ? face.previous : face.next;
        uint32_t *mark = &cutter->marks[point];
        /* A way through a junction may lead through another region. */
        if (*mark == cutter->search + side || *mark == CUT_NEARBY || is_on_cut(cut, point) ||
            cutter->patch->flags[point] & POINT_JUNCTION)
            continue;
        fill->met |= *mark == cutter->search + !side;
        *mark = cutter->search + side;
        if (fill->counts[side] < MOST_SEARCHED)
            fill->queues[side][fill->counts[side]++] = point;
    }
}

/* Whether a way leads from one side to the other, past this cut and the earlier ones. */
static bool sides_stay_joined(cutter *cutter, const cut *cut)
{
    const patch *patch = cutter->patch;
    flood_fill fill;
    fill.counts[0] = fill.counts[1] = fill.met = 0;
    cutter->search += 2;
    for (uint32_t i = 0; i < cut->count; i++)
        for (uint32_t face = 0; face < fan_size(patch, cut->points[i]); face++)
            reach(cutter, cut, &fill, cut->moving[i] >> face & 1, fan_of(patch, cut->points[i])[face]);
    for (uint32_t at = 0; !fill.met && at < fill.counts[0] && at < fill.counts[1]; at++) {
        for (uint32_t side = 0; side < 2; side++) {
            const local_index point = fill.queues[side][at];
            for (uint32_t face = 0; face < fan_size(patch, point) && face < MAX_FAN; face++)
                reach(cutter, cut, &fill, side, fan_of(patch, point)[face]);
        }
    }
    return fill.met;
}

/* A copy moves a little toward its own faces: files that weld by position would otherwise undo the cut. */
static bool place_copy(patch *patch, cut *cut, uint32_t i)
{
    const local_index point = cut->points[i];
    const float4 from = named(patch->points[point], 0);
    const spoke *fan = fan_of(patch, point);
    float4 toward = {0};
    for (uint64_t left = cut->moving[i]; left; left &= left - 1) {
        const spoke face = fan[__builtin_ctzll(left)];
        toward += is_on_cut(cut, face.next) ? (float4){0} : float3_between(from, patch->points[face.next]);
        toward +=
            is_on_cut(cut, face.previous) ? (float4){0} : float3_between(from, patch->points[face.previous]);
    }
    toward /= 2 * (float)__builtin_popcountll(cut->moving[i]);
    for (int steps = 256; steps >= 4; steps /= 4) {
        float4 place = from + toward / (float)steps;
        for (int axis = 0; axis < 3 && patch->grid > 0; axis++)
            place[axis] = patch->grid * nearbyintf(place[axis] / patch->grid);
        cut->copies[i] = place;
        if (float4_square(place - from) > 0)
            return SIMD_PICK(test_folding)(patch, (edge){point, point}, place, &(fold_memo){0},
                                           &(acute_faces){0})
                       .cost == 0;
    }
    return false;
}

/* The cost of the two caps; INFINITY if one would have no area or fold against a neighbour. Gives their
 * inradius. */
static float cap_cost(const patch *patch, const cut *cut, float *inradius)
{
    const float4 *at = cut->copies;
    const float4 normal =
        spoke_normal(patch, patch->points[cut->points[0]], (spoke){cut->points[1], cut->points[2]});
    const float4 copied = float3_cross(float3_between(at[0], at[1]), float3_between(at[0], at[2]));
    float perimeter = 0;
    for (uint32_t i = 0; i < 3; i++) {
        const float4 corner = patch->points[cut->points[i]];
        const spoke *fan = fan_of(patch, cut->points[i]);
        if (float3_cosine(normal, spoke_normal(patch, corner, fan[cut->against[i]])) < SHUT_COSINE ||
            -float3_cosine(copied, spoke_normal(patch, at[i], fan[cut->along[i]])) < SHUT_COSINE)
            return INFINITY;
        perimeter += sqrtf(float4_square(at[(i + 1) % 3] - at[i]));
    }
    const float areas = float3_length(normal);
    *inradius = areas / perimeter;
    return *inradius > 1e-5f * perimeter && float3_cosine(normal, copied) > 0.5f
               ? displacement_cost(areas * *inradius / 3, 0, *inradius, false)
               : INFINITY;
}

/* The boundary's next point beyond `point`, coming from `from`; NO_INDEX unless there is exactly one. */
static local_index along_boundary(const patch *patch, local_index point, local_index from)
{
    if (fan_size(patch, point) > MAX_FAN)
        return NO_INDEX;
    one_ring ring;
    one_ring_of(patch, point, &ring);
    local_index ends = 0;
    uint32_t count = 0, has_from = 0;
    for (const neighbour *to = ring.neighbours; to < ring.neighbours + ring.count; to++) {
        const uint32_t is_open = edge_faces(to) == 1;
        ends ^= to->point & -is_open;
        count += is_open;
        has_from |= is_open & (to->point == from);
    }
    return count == 2 && has_from ? ends ^ from : NO_INDEX;
}

/* Follows the boundary at the cut's first point. If that leads to the second, the strip is a handle, and
 * cutting it makes two holes of one. */
static bool joins_one_boundary(const patch *patch, const cut *cut)
{
    one_ring ring;
    one_ring_of(patch, cut->points[0], &ring);
    const neighbour *first = ring.neighbours;
    while (edge_faces(first) != 1)
        first++;
    local_index from = cut->points[0], at = first->point;
    for (int step = 0; step < MOST_BOUNDARY_STEPS && at != NO_INDEX && !is_on_cut(cut, at); step++) {
        const local_index next = patch->flags[at] & POINT_LOCKED ? NO_INDEX : along_boundary(patch, at, from);
        from = at, at = next;
    }
    return at == cut->points[1];
}

/* `neighbour` is the face beyond the cap's first edge, as a spoke of that edge's start, or of its end if
 * `turned`. */
static void add_cap(patch *patch, const local_index corners[3], const spoke *neighbour, bool turned)
{
    memcpy(patch->corners + 3 * (size_t)patch->face_count, corners, sizeof(local_index[3]));
    if (patch->attributes) {
        const local_index link[2] = {spoke_vertex(patch, neighbour, turned ? 1 : 0),
                                     spoke_vertex(patch, neighbour, turned ? 0 : 2)};
        patch->face_sources[patch->face_count] =
            attributes_add_face(patch->attributes, link, patch->sources[corners[2]],
                                spoke_vertex(patch, neighbour, turned ? 2 : 1));
        patch->flags[corners[2]] |= POINT_SEAM;
    }
    patch->listed_faces = ++patch->face_count;
}

/* At most one for each face that moves to a copy, and one for each cap. */
static uint32_t added_vertices(const cut *cut)
{
    uint32_t count = 2;
    for (uint32_t i = 0; i < cut->count; i++)
        count += (uint32_t)__builtin_popcountll(cut->moving[i]);
    return count;
}

static bool has_room(const patch *patch, const cut *cut)
{
    const patch_attributes *attributes = patch->attributes;
    return patch->point_count + 3 <= patch->point_capacity && patch->face_count + 2 <= patch->face_capacity &&
           (!attributes || (attributes->face_count + 2 <= attributes->face_capacity &&
                            attributes->added_vertices + added_vertices(cut) <= attributes->spare_vertices));
}

static void apply_cut(cutter *cutter, const cut *cut)
{
    patch *patch = cutter->patch;
    const local_index first = patch->point_count;
    for (uint32_t i = 0; i < cut->count; i++) {
        const local_index point = cut->points[i], copy = patch->point_count++;
        patch->points[copy] = named(cut->copies[i], copy);
        patch->flags[copy] = patch->flags[point] | POINT_MOVED;
        patch->sources[copy] = patch->sources[point];
        for (uint32_t face = 0; face < fan_size(patch, point); face++) {
            local_index *corners =
                patch->corners + 3 * (size_t)cutter->spoke_faces[patch->fan_start[point] + face];
            for (int corner = 0; corner < 3 && cut->moving[i] >> face & 1; corner++)
                corners[corner] = corners[corner] == point ? copy : corners[corner];
        }
        cutter->marks[point] = CUT_NEARBY;
    }
    if (patch->attributes)
        patch->attributes->added_vertices += added_vertices(cut);
    if (cut->count == 3) {
        const spoke *fan = fan_of(patch, cut->points[0]);
        add_cap(patch, cut->points, fan + cut->against[0], false);
        add_cap(patch, (local_index[]){first + 1, first, first + 2}, fan + cut->along[0], true);
    }
}

/* Lists the faces that apply_cut would change, as it would leave them, and then the caps. */
static bool passes_checks(const cutter *cutter, const cut *cut)
{
    const patch *patch = cutter->patch;
    local_index changed[3 * MAX_FAN];
    step_face faces[3 * MAX_FAN + 2], caps[2];
    uint32_t count = 0;
    for (uint32_t i = 0; i < cut->count; i++) {
        const local_index point = cut->points[i];
        caps[0].corners[i] = patch->points[point];
        caps[1].corners[i] = named(cut->copies[i], patch->point_count + i);
        for (uint64_t left = cut->moving[i]; left; left &= left - 1) {
            const local_index face =
                cutter->spoke_faces[patch->fan_start[point] + (uint32_t)__builtin_ctzll(left)];
            uint32_t at = 0;
            for (changed[count] = face; changed[at] != face;)
                at++;
            for (size_t k = 0; k < 3; k++) {
                const local_index corner = patch->corners[3 * (size_t)face + k];
                if (corner == point || at == count)
                    faces[at].corners[k] = corner == point ? caps[1].corners[i] : patch->points[corner];
            }
            count += at == count;
        }
    }
    const uint32_t cap_count = cut->count == 3 ? 2 : 0;
    memcpy(faces + count, caps, cap_count * sizeof *caps);
    for (uint32_t i = 0; cutter->quality && i < count + cap_count; i++)
        if (!keeps_quality(cutter->quality, &faces[i]))
            return false;
    return crossing_check_accepts(patch, changed, count, faces, count + cap_count);
}

/* An earlier cut has left the fans next to it stale. */
static bool is_beside_cut(const cutter *cutter, const cut *cut)
{
    const patch *patch = cutter->patch;
    for (uint32_t i = 0; i < cut->count; i++)
        for (const spoke *face = fan_of(patch, cut->points[i]); face < fan_of(patch, cut->points[i] + 1);
             face++)
            if (cutter->marks[face->next] == CUT_NEARBY || cutter->marks[face->previous] == CUT_NEARBY)
                return true;
    return false;
}

enum { LEVEL_CUT = -1, LEVEL_NEXT_PASS = 0 };

/* Gives the level at which to try again, or one of those two. */
static cost_level try_cut(cutter *cutter, cut *cut, cost_level ceiling)
{
    patch *patch = cutter->patch;
    if (is_beside_cut(cutter, cut))
        return LEVEL_NEXT_PASS;
    /* Cutting a strip opens two edges. So that the mesh gains none, collapses must have closed two before. */
    if (cut->count == 2 && patch->closed_edges < 2 && !cutter->is_last_resort)
        return NO_COST_LIMIT;
    if (!find_sides(patch, cut))
        return NO_COST_LIMIT;
    for (uint32_t i = 0; i < cut->count; i++)
        if (!place_copy(patch, cut, i))
            return NO_COST_LIMIT;
    float radius = 0;
    const cost_level level = cut->count == 3 ? cost_to_level(patch, cap_cost(patch, cut, &radius)) : 0;
    if (level > ceiling || level == NO_COST_LIMIT)
        return level;
    if (!sides_stay_joined(cutter, cut)) /* last, since it is the slowest test */
        return NO_COST_LIMIT;
    if (!cutter->spoke_faces)
        cutter->spoke_faces = patch_spoke_faces(patch, cutter->scratch);
    if (!cutter->spoke_faces || !has_room(patch, cut))
        return LEVEL_NEXT_PASS;
    if (patch->checks && !passes_checks(cutter, cut))
        return NO_COST_LIMIT;
    const bool handle = cut->count == 3 || joins_one_boundary(patch, cut);
    patch->closed_edges -= cut->count == 2 ? 2 : 0;
    patch->tally.handles += handle;
    patch->tally.holes += cut->count == 3 ? 0 : handle ? UINT64_MAX : 1;
    for (uint32_t i = 0; i < cut->count; i++)
        raise_radius(patch, cut->points[i], radius);
    apply_cut(cutter, cut);
    return LEVEL_CUT;
}

static cost_level try_cuts_at(cutter *cutter, edge edge, cost_level ceiling)
{
    const patch *patch = cutter->patch;
    if (edge.a == edge.b || !can_split(cutter, edge.a) || !can_split(cutter, edge.b))
        return NO_COST_LIMIT;
    one_ring ring_a, ring_b;
    one_ring_of(patch, edge.a, &ring_a);
    one_ring_of(patch, edge.b, &ring_b);
    const neighbour *own = one_ring_find(&ring_a, edge.b);
    if (!is_regular(own))
        return NO_COST_LIMIT;
    cost_level least = NO_COST_LIMIT;
    if (ring_a.has_open_edge && ring_b.has_open_edge)
        least = try_cut(cutter, &(cut){2, .points = {edge.a, edge.b}}, ceiling);
    const spoke *fan = fan_of(patch, edge.a);
    for (const neighbour *to = ring_a.neighbours;
         to < ring_a.neighbours + ring_a.count && least > LEVEL_NEXT_PASS; to++) {
        if (to->point == fan[own->leaving_spoke].previous || to->point == fan[own->arriving_spoke].next ||
            !one_ring_find(&ring_b, to->point) || !can_split(cutter, to->point))
            continue;
        const cost_level level = try_cut(cutter, &(cut){3, .points = {edge.a, edge.b, to->point}}, ceiling);
        least = level < least ? level : least;
    }
    return least;
}

uint32_t cut_handles(patch *patch, const candidates *candidates, const walk *walk, walk_counts *counts)
{
    arena *scratch = walk->scratch;
    const arena_mark mark = arena_save(scratch);
    cutter cutter = {patch,
                     scratch,
                     ARENA_ZEROED(scratch, uint32_t, patch->point_count),
                     .search = 1,
                     .is_last_resort = walk->is_last_resort,
                     .quality = walk->quality};
    uint32_t cuts = 0;
    for (const blocked_edge *at = walk->blocked;
         at < walk->blocked + counts->blocked && !arena_failed(scratch); at++) {
        if (!at->by_topology)
            continue;
        const float4 place = candidates->places[at->candidate];
        const cost_level rank = candidates->levels[at->candidate];
        const cost_level level = try_cuts_at(&cutter, at->edge, rank > walk->ceiling ? rank : walk->ceiling);
        cuts += level == LEVEL_CUT;
        counts->deferred_topology |= level > LEVEL_NEXT_PASS && level < NO_COST_LIMIT;
        if (level < NO_COST_LIMIT)
            penalise(walk->penalties, patch, at->edge, place, level - cost_to_level(patch, place[3]));
    }
    arena_restore(scratch, mark);
    return cuts;
}
