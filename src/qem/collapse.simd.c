#include "qem/collapse.h"
#include "qem/checks.h"
#include "qem/displacement.h"
#include "qem/fan_lanes.h"
#include "qem/float3.h"
#include "qem/folds.h"
#include "qem/junctions.h"
#include "qem/quality_lanes.h"
#include "qem/topology.h"
#include "qem/wedges.h"

/* What one look at both fans tells. */
typedef struct fan_scan {
    simd_int suspect;
    int shared_faces, common_neighbours;
} fan_scan;

SIMD_INLINE simd_int names_in_common(simd_int a, simd_int b)
{
    const simd_int c = SIMD_SHUFFLE(b, b, 4, 5, 6, 7, 0, 1, 2, 3);
    return (a == b) | (a == SIMD_SHUFFLE(b, b, 1, 2, 3, 0, 5, 6, 7, 4)) |
           (a == SIMD_SHUFFLE(b, b, 2, 3, 0, 1, 6, 7, 4, 5)) |
           (a == SIMD_SHUFFLE(b, b, 3, 0, 1, 2, 7, 4, 5, 6)) | (a == c) |
           (a == SIMD_SHUFFLE(c, c, 1, 2, 3, 0, 5, 6, 7, 4)) |
           (a == SIMD_SHUFFLE(c, c, 2, 3, 0, 1, 6, 7, 4, 5)) |
           (a == SIMD_SHUFFLE(c, c, 3, 0, 1, 2, 7, 4, 5, 6));
}

SIMD_INLINE fan_scan scan_fans(const patch *patch, edge edge, float4 place, uint32_t size_a, uint32_t size_b)
{
    const cone cone = cone_at(patch, place, patch->quadrics[edge.a].normal + patch->quadrics[edge.b].normal);
    fan_scan found = {0};
    simd_int names[MAX_FAN / SIMD_WIDTH];
    for (uint32_t first = 0; first < size_a; first += SIMD_WIDTH) {
        const fan_lanes faces = load_fan_lanes(patch, edge.a, first);
        const simd_int shared = holding(faces, point_name(patch, edge.b));
        found.shared_faces += __builtin_popcount(simd_bits(shared));
        found.suspect |= faces.live & ~shared & suspect_faces(faces, cone);
        names[first / SIMD_WIDTH] = (simd_int)faces.next.w | ~faces.live;
    }
    for (uint32_t first = 0; first < size_b; first += SIMD_WIDTH) {
        const fan_lanes faces = load_fan_lanes(patch, edge.b, first);
        found.suspect |= faces.live & ~holding(faces, point_name(patch, edge.a)) & suspect_faces(faces, cone);
        simd_int common = {0};
        for (uint32_t other = 0; other < size_a; other += SIMD_WIDTH)
            common |= names_in_common((simd_int)faces.next.w, names[other / SIMD_WIDTH]);
        found.common_neighbours += __builtin_popcount(simd_bits(common & faces.live));
    }
    return found;
}

SIMD_INLINE fan_scan scan_edge(const patch *patch, edge edge, float4 place)
{
    const uint32_t size_a = fan_size(patch, edge.a), size_b = fan_size(patch, edge.b);
    return size_a <= SIMD_WIDTH && size_b <= SIMD_WIDTH
               ? scan_fans(patch, edge, place, SIMD_WIDTH, SIMD_WIDTH)
               : scan_fans(patch, edge, place, size_a, size_b);
}

/* The link condition where `plain` is manifold, and its spokes' next points are all its neighbours but
 * perhaps `other`. The edge has `shared` faces. */
static link_result link_beside_plain_end(const patch *patch, edge edge, local_index plain, uint32_t shared)
{
    const local_index other = edge.a ^ edge.b ^ plain;
    uint32_t faces = 0, common_neighbours = 0;
    point_flags gained = 0; /* of the other end's new neighbours */
    for (uint32_t first = 0; first < fan_size(patch, plain); first += SIMD_WIDTH) {
        const fan_lanes own = load_fan_lanes(patch, plain, first);
        const simd_int names = (simd_int)own.next.w;
        simd_int common = {0};
        for (uint32_t at = 0; at < fan_size(patch, other); at += SIMD_WIDTH) {
            const fan_lanes others = load_fan_lanes(patch, other, at);
            common |= names_in_common(names, (simd_int)others.next.w | ~others.live) |
                      names_in_common(names, (simd_int)others.previous.w | ~others.live);
        }
        faces += (uint32_t)__builtin_popcount(simd_bits(own.live));
        common_neighbours += (uint32_t)__builtin_popcount(simd_bits(common & own.live));
        const simd_int is_new = own.live & ~common & (names != (int32_t)point_name(patch, other));
        for (int lane = 0; patch->flags[other] & POINT_LOCKED && lane < SIMD_WIDTH; lane++)
            gained |= patch->flags[(uint32_t)(names[lane] & is_new[lane]) & ~NAME_FLAGS] &
                      (point_flags)is_new[lane];
    }
    if (gained & POINT_LOCKED || (shared == 2 && common_neighbours > 2))
        return (link_result){0};
    /* With three faces, the plain end may be on a tetrahedron. */
    return common_neighbours == shared && (shared == 1 || faces > 3) ? (link_result){shared, 0}
                                                                     : test_link(patch, edge);
}

/* Only `edge.a` may be locked. */
static link_result link_at_boundary(const patch *patch, edge edge, int shared_faces)
{
    const point_flags a = patch->flags[edge.a], b = patch->flags[edge.b],
                      unusual = POINT_LOCKED | POINT_IRREGULAR;
    if ((a | b) & POINT_JUNCTION)
        return test_link(patch, edge);
    if (shared_faces == 2 && !(a & unusual && b & unusual))
        return link_beside_plain_end(patch, edge, b & unusual ? edge.a : edge.b, 2);
    if (shared_faces != 1 || !(a & b & POINT_OPEN) ||
        (a | b) & (POINT_LOCKED | POINT_MISORIENTED | POINT_PINCHED))
        return test_link(patch, edge);
    const bool leaves_b = patch->boundary_spokes[edge.a].previous == edge.b;
    const local_index first = leaves_b ? edge.b : edge.a, second = leaves_b ? edge.a : edge.b;
    /* A boundary of three edges is a hole or a lone face. */
    return current_point(patch, patch->boundary_spokes[first].previous) ==
                   current_point(patch, patch->boundary_spokes[second].next)
               ? test_link(patch, edge)
               : link_beside_plain_end(patch, edge, second, 1);
}

SIMD_INLINE link_result link_of(const patch *patch, edge edge, const fan_scan *found)
{
    if ((patch->flags[edge.a] | patch->flags[edge.b]) & (POINT_LOCKED | POINT_IRREGULAR) ||
        found->shared_faces != 2)
        return link_at_boundary(patch, edge, found->shared_faces);
    /* A tetrahedron also has two common neighbours, but always fails the cone test. */
    const bool holds =
        found->common_neighbours == 2 && !(simd_bits(found->suspect) && is_on_tetrahedron(patch, edge));
    return (link_result){holds ? 2 : 0, 0};
}

SIMD_INLINE void merge(patch *patch, edge edge, float4 place)
{
    const uint32_t name = point_name(patch, edge.a) | (point_name(patch, edge.b) & NAME_FLAGS);
    point_flags *flags = patch->flags;
    if (flags[edge.b] & POINT_DISPLACED)
        raise_radius(patch, edge.a, point_radius(patch, edge.b));
    patch->points[edge.a] = patch->points[edge.b] = named(place, name);
    patch->partners[edge.a] = edge.b;
    flags[edge.a] |= flags[edge.a] & POINT_LOCKED ? POINT_USED : flags[edge.b] | POINT_USED | POINT_MOVED;
    flags[edge.b] |= POINT_USED;
}

/* A place for the merged point, with what is known of its cost so far. */
typedef struct placement {
    float4 place;
    float cost, radius;
    bool is_measured, flips_texture;
    bool bends;        /* some face leaves the cone */
    bool failed_check; /* another place may pass it */
    acute_faces acute;
} placement;

/* One edge's turn in the walk. */
typedef struct attempt {
    edge edge;
    link_result link;
    const junction_plan *junction; /* NULL where the link condition holds */
    const uint32_t *spoke_faces;   /* set with it */
    cost_level emphasis;           /* what the user's emphasis adds to a cost's level */
    cost_level ceiling;
    fold_memo *folds;
} attempt;

SIMD_INLINE cost_level level_of_placement(const patch *patch, const attempt *attempt,
                                          const placement *placement)
{
    const cost_level plain = cost_to_level(patch, placement->cost);
    return plain == NO_COST_LIMIT ? plain : clamp_level(plain + attempt->emphasis);
}

/* A flipped texture triangle costs like a slip by half the edge; INFINITY while the texture has its full
 * weight. */
static float flip_cost(const patch *patch, edge edge)
{
    const float4 sum = patch->quadrics[edge.a].diagonal + patch->quadrics[edge.b].diagonal;
    const float4 along = float3_between(patch->points[edge.b], patch->points[edge.a]);
    const float share = patch->attributes->texture_share;
    return share < 1 ? 0.25f * share * (sum[0] + sum[1] + sum[2]) * float4_square(along) : INFINITY;
}

/* Adds what the quadrics do not see. A gentle fan is a height field, where they see all. */
SIMD_INLINE void measure(patch *patch, const attempt *attempt, placement *placement, bool suspect,
                         const walk *walk)
{
    const edge edge = attempt->edge;
    const bool sharp = has_sharp_end(patch, edge);
    placement->is_measured = true;
    const folding folding =
        (suspect || sharp || attempt->junction) && !walk->forced
            ? SIMD_NAME(test_folding)(patch, edge, placement->place, attempt->folds, &placement->acute)
            : (struct folding){0, .gentle = true};
    placement->bends = !folding.gentle;
    placement->cost += folding.cost > walk->most_folding ? INFINITY : folding.cost;
    /* A run to an error limit alone needs no order among such steps, and its guard measures them anyway. */
    if ((sharp || (patch->flags[edge.a] | patch->flags[edge.b]) & POINT_OPEN) &&
        (!walk->log || walk->unguarded.limit > 0 || walk->options->target_faces) &&
        placement->cost < INFINITY) {
        const displacement moved = SIMD_NAME(measure_displacement)(patch, edge, placement->place);
        placement->cost += moved.cost;
        placement->radius = moved.radius;
    }
}

/* Makes the collapse, or raises the placement's cost. */
SIMD_INLINE bool commit(patch *patch, const attempt *attempt, placement *placement, const walk *walk)
{
    const edge edge = attempt->edge;
    const step_kind kind = edge.a != edge.b ? STEP_COLLAPSE : STEP_MOVE;
    if (patch->checks && !checks_allow(patch, &(proposed_step){kind, edge, .place = placement->place})) {
        placement->cost = INFINITY;
        placement->failed_check = true;
        return false;
    }
    if (walk->guard
            ? !SIMD_NAME(guard_allows)(walk->guard, patch, edge, placement->place)
            : walk->unguarded.limit > 0 && SIMD_NAME(needs_guard)(&walk->unguarded, patch, edge,
                                                                  placement->place, placement->radius)) {
        placement->cost = INFINITY;
        return false;
    }
    if (patch->attributes &&
        !SIMD_NAME(merge_attributes)(patch, edge, placement->place, placement->flips_texture)) {
        placement->cost += flip_cost(patch, edge);
        placement->flips_texture = true;
        return false;
    }
    if (patch->checks)
        checks_follow(patch, &(proposed_step){kind, edge, .place = placement->place});
    if (walk->guard)
        guard_follow(walk->guard, patch, edge);
    if (walk->log && kind == STEP_COLLAPSE)
        log_collapse(walk->log, patch, edge, placement->place);
    if (placement->radius > 0)
        raise_radius(patch, edge.a, placement->radius);
    if (attempt->junction)
        remove_repeated_faces(patch, edge, attempt->junction, attempt->spoke_faces);
    if (placement->bends)
        SIMD_NAME(mark_ring_sharp)(patch, edge);
    if (placement->acute.any)
        SIMD_NAME(mark_acute_points)(patch, edge, &placement->acute);
    merge(patch, edge, placement->place);
    const uint64_t removed = count_removed_faces(patch, edge.a, attempt->link.removed_faces);
    patch->closed_edges += attempt->link.removed_faces == 1;
    patch->tally.holes += attempt->link.closed_holes;
    if (walk->options->removed)
        walk->options->removed[level_of_placement(patch, attempt, placement)] += removed;
    return true;
}

enum { LEVEL_COLLAPSED = -1 };

/* The normal of the point's largest face, about as long as that face. */
static float4 across_fan(const patch *patch, local_index point)
{
    float4 largest = {0};
    for (const spoke *face = fan_of(patch, point); face < fan_of(patch, point + 1); face++) {
        const float4 normal = spoke_normal(patch, patch->points[point], *face);
        largest = float3_dot(normal, normal) > float3_dot(largest, largest) ? normal : largest;
    }
    return largest / (sqrtf(float3_length(largest)) + 0x1p-100f);
}

/* Collapses at the place that is truly cheapest, or gives the least level at which that may succeed. With
 * only the optimal place, refused edges would stay dense while the rest of the surface lost its triangles. */
static cost_level try_alternatives(patch *patch, const attempt *attempt, placement best, const walk *walk)
{
    /* A thin part can get stuck where every collapse would fold it. As a last resort it may grow thicker. */
    static const float lifts[] = {0, 0.25f, -0.25f, 0.7f, -0.7f};
    enum { LIFTS = sizeof lifts / sizeof *lifts };
    placement placements[1 + LIFTS * ALTERNATIVES + SIMD_WIDTH];
    placements[0] = best;
    int count = 1;
    const int sets = patch->flags[attempt->edge.a] & POINT_LOCKED ? 0
                     : walk->is_last_resort && !walk->guard       ? LIFTS
                                                                  : 1;
    const float4 across = sets > 1 ? across_fan(patch, attempt->edge.a) : (float4){0};
    for (int set = 0; set < sets + (sets && walk->quality); set++) {
        float4 places[SIMD_WIDTH];
        if (set < sets)
            SIMD_NAME(cost_alternatives)(patch, attempt->edge, best.place, across * lifts[set], places);
        else
            SIMD_NAME(cost_centred_places)(patch, attempt->edge, places);
        const unsigned promising =
            walk->quality ? promising_places(patch, attempt->edge, walk->quality, places) : ~0u;
        for (int i = 0; i < (set < sets ? ALTERNATIVES : SIMD_WIDTH); i++)
            if (promising >> i & 1)
                placements[count++] = (placement){places[i], .cost = places[i][3]};
    }
    for (;;) {
        placement *cheapest = placements;
        for (placement *at = placements + 1; at < placements + count; at++)
            cheapest = at->cost < cheapest->cost ? at : cheapest;
        const cost_level level = level_of_placement(patch, attempt, cheapest);
        if (level > attempt->ceiling)
            return level;
        if (!cheapest->is_measured)
            measure(patch, attempt, cheapest,
                    has_sharp_end(patch, attempt->edge) ||
                        simd_bits(scan_edge(patch, attempt->edge, cheapest->place).suspect),
                    walk);
        else if (commit(patch, attempt, cheapest, walk))
            return LEVEL_COLLAPSED;
        else if (walk->guard && !cheapest->flips_texture && !cheapest->failed_check)
            return NO_COST_LIMIT; /* the guard seldom allows a nearby place, and each try is slow */
    }
}

SIMD_INLINE cost_level try_places(patch *patch, const attempt *attempt, float4 place, bool suspect,
                                  const walk *walk)
{
    placement best = {place, .cost = place[3]};
    measure(patch, attempt, &best, suspect, walk);
    const bool is_cheap_enough =
        best.cost == place[3] || level_of_placement(patch, attempt, &best) <= attempt->ceiling;
    if (is_cheap_enough && commit(patch, attempt, &best, walk))
        return LEVEL_COLLAPSED;
    return is_cheap_enough && !best.flips_texture && !best.failed_check
               ? NO_COST_LIMIT
               : try_alternatives(patch, attempt, best, walk);
}

bool SIMD_NAME(move_point)(patch *patch, local_index point, float4 place, const walk *walk)
{
    fold_memo folds = {0};
    const attempt attempt = {{point, point}, .ceiling = walk->ceiling, &folds};
    placement placement = {place, .cost = place[3]};
    measure(patch, &attempt, &placement, simd_bits(scan_edge(patch, attempt.edge, place).suspect), walk);
    const bool moved = level_of_placement(patch, &attempt, &placement) <= attempt.ceiling &&
                       commit(patch, &attempt, &placement, walk);
    patch->flags[point] &= (point_flags)~POINT_USED;
    return moved;
}

SIMD_INLINE bool is_sharp(const patch *patch, local_index point)
{
    return point_name(patch, point) & NAME_SHARP || patch->flags[point] & POINT_IRREGULAR;
}

SIMD_INLINE void try_candidate(patch *patch, const candidates *candidates, uint32_t chosen, const walk *walk,
                               walk_counts *counts, const uint32_t **spoke_faces)
{
    edge edge = candidates->edges[chosen];
    if (patch->flags[edge.b] & POINT_LOCKED)
        edge = (struct edge){edge.b, edge.a};
    const float4 place = candidates->places[chosen];
    const cost_level rank = candidates->levels[chosen];
    fold_memo folds = {0};
    attempt attempt = {edge, .ceiling = rank > walk->ceiling ? rank : walk->ceiling, &folds};
    if ((patch->flags[edge.a] | patch->flags[edge.b]) & POINT_OPEN &&
        attempt.ceiling > walk->boundary_ceiling) {
        if (rank > walk->boundary_ceiling)
            return;
        attempt.ceiling = walk->boundary_ceiling;
    }
    cost_level unpenalised = rank, level = NO_COST_LIMIT;
    const bool fits = fan_size(patch, edge.a) <= MAX_FAN && fan_size(patch, edge.b) <= MAX_FAN;
    junction_plan junction;
    if (fits) {
        const fan_scan found = scan_edge(patch, edge, place);
        attempt.link = link_of(patch, edge, &found);
        if (!attempt.link.removed_faces && walk->blocked && !walk->guard) {
            junction = plan_junction(patch, edge, walk->forced);
            if (junction.removed_faces && !*spoke_faces)
                *spoke_faces = patch_spoke_faces(patch, walk->scratch);
            if (junction.removed_faces && *spoke_faces)
                attempt.link.removed_faces = junction.removed_faces, attempt.junction = &junction,
                attempt.spoke_faces = *spoke_faces;
        }
        if (patch->flags[edge.a] & patch->flags[edge.b] & POINT_PENALISED) {
            const cost_level penalty = penalty_of(walk->penalties, place);
            unpenalised -= penalty == PENALTY_REFUSED ? 0 : penalty;
        }
        attempt.emphasis = unpenalised - cost_to_level(patch, place[3]);
        if (attempt.link.removed_faces && !(attempt.link.closed_holes && walk->options->keep_topology) &&
            target_allows(patch, walk->options, edge.a, attempt.link.removed_faces))
            level = try_places(patch, &attempt, place, simd_bits(found.suspect), walk);
    }
    if (level == LEVEL_COLLAPSED)
        return;
    const bool deferred = level < NO_COST_LIMIT;
    penalise(walk->penalties, patch, edge, place, deferred ? level - unpenalised : PENALTY_REFUSED);
    counts->deferred += deferred;
    if (deferred)
        return;
    const bool by_topology = fits && !attempt.link.removed_faces,
               sharp = is_sharp(patch, edge.a) && is_sharp(patch, edge.b);
    const bool listed = walk->blocked && (by_topology || sharp) && !(patch->flags[edge.a] & POINT_LOCKED);
    if (listed)
        walk->blocked[counts->blocked++] = (blocked_edge){edge, chosen, by_topology, sharp};
    /* A cut or a pruning may take the collapse's place in the quota. */
    counts->refused += !(listed && by_topology);
}

SIMD_INLINE bool is_unused(const patch *patch, edge edge)
{
    return !((patch->flags[edge.a] | patch->flags[edge.b]) & POINT_USED);
}

enum { LOOKAHEAD = 48 };

/* Lists the next places in the walk whose edges are still unused, and fetches what their tests will read.
 * Most edges have lost an end by their turn, and a branch on that would often be mispredicted. */
SIMD_INLINE uint32_t look_ahead(const patch *patch, const candidates *candidates, const walk *walk,
                                uint32_t first, uint32_t unused[LOOKAHEAD])
{
    uint32_t count = 0;
    for (uint32_t i = first, end = walk->count - first < LOOKAHEAD ? walk->count : first + LOOKAHEAD; i < end;
         i++) {
        unused[count] = i;
        count += is_unused(patch, candidates->edges[walk->order[i]]);
    }
    for (const uint32_t *i = unused; i < unused + count; i++) {
        const uint32_t chosen = walk->order[*i];
        const edge edge = candidates->edges[chosen];
        __builtin_prefetch(&candidates->places[chosen]), __builtin_prefetch(&candidates->levels[chosen]);
        __builtin_prefetch(&patch->quadrics[edge.a]), __builtin_prefetch(&patch->quadrics[edge.b]);
        __builtin_prefetch(fan_of(patch, edge.a)), __builtin_prefetch(fan_of(patch, edge.a) + SIMD_WIDTH - 1);
        __builtin_prefetch(fan_of(patch, edge.b)), __builtin_prefetch(fan_of(patch, edge.b) + SIMD_WIDTH - 1);
    }
    return count;
}

SIMD_INLINE bool goes_on(const patch *patch, const walk *walk, const walk_counts *counts, uint32_t place)
{
    return place - counts->refused - counts->deferred < walk->quota &&
           placed_faces(patch) > walk->options->target_faces && counts->blocked < walk->most_blocked;
}

walk_counts SIMD_NAME(collapse_edges)(patch *patch, const candidates *candidates, const walk *walk)
{
    walk_counts counts = {0};
    const arena_mark mark = arena_save(walk->scratch);
    const uint32_t *spoke_faces = NULL; /* until a junction needs them */
    for (uint32_t first = 0; first < walk->count && goes_on(patch, walk, &counts, first);
         first += LOOKAHEAD) {
        uint32_t unused[LOOKAHEAD];
        const uint32_t count = look_ahead(patch, candidates, walk, first, unused);
        for (const uint32_t *i = unused; i < unused + count && goes_on(patch, walk, &counts, *i); i++) {
            const uint32_t chosen = walk->order[*i];
            const edge edge = candidates->edges[chosen];
            if (!is_unused(patch, edge))
                continue;
            if (walk->unguarded.limit > 0 &&
                estimate_needs_guard(&walk->unguarded, patch, edge, candidates->places[chosen]))
                counts.refused++, counts.too_far++;
            else
                try_candidate(patch, candidates, chosen, walk, &counts, &spoke_faces);
        }
    }
    arena_restore(walk->scratch, mark);
    return counts;
}
