/* Garland and Heckbert, "Surface simplification using quadric error metrics", 1997, with Lindstrom and
 * Turk's volume constraint. All lengths here are relative to the edge's midpoint. */
#include "qem/costs.h"
#include "qem/features.h"
#include "qem/sides.h"
#include "qem/symmetric.h"

/* Shares of a quadric's trace. The pull and the term for evenness are as small as float allows: fifty times
 * the pull costs a finely sampled surface 8% in error. */
static const float LEAST_PULL = 2e-6f, PULL_PER_SPREAD = 3e-4f, EVENNESS = 5e-7f;
/* The volume constraint's softness, beside about 12 for a flat pair of fans. */
static const float LEAST_GIVE = 0.1f, GIVE_PER_SPREAD = 20;
/* On the sixth power of the mean distance from the planes, so that small faces do not move far for little. It
 * takes a seventh off the largest error on a turbine blade; 300 times as much adds 3% to the mean. */
static const float BY_DISTANCE = 3e4f;
static const float FARTHEST_SQUARED = 16; /* from the midpoint, in half edges */

/* x^T a x - 2 b.x + c */
typedef struct objective {
    symmetric a;
    lanes3 b;
    lanes c;
} objective;

typedef struct edge_end {
    lanes3 position;
    lanes4 normal;
    symmetric planes;
    int_lanes flags;
} edge_end;

LANES_INLINE edge_end load_ends(const patch *patch, const local_index *points)
{
    const quad *sums = &patch->quadrics->diagonal;
    const lanes4 diagonal = lanes_gather(sums, QUADRIC_QUADS, points, 2);
    return (edge_end){lanes_gather(patch->points, 1, points, 2).xyz,
                      lanes_gather(sums + 2, QUADRIC_QUADS, points, 2),
                      {diagonal.xyz, lanes_gather(sums + 1, QUADRIC_QUADS, points, 2).xyz},
                      (int_lanes)diagonal.w};
}

LANES_INLINE lanes evaluate(objective objective, lanes3 x)
{
    return lanes3_dot(lanes3_fma(objective.b, lanes_of(-2), symmetric_times(objective.a, x)), x) +
           objective.c;
}

/* The least point under normal.x = offset. A slight pull to the midpoint settles the directions that the
 * planes leave free, and the constraint gives way where the normals cancel. */
LANES_INLINE lanes3 minimise(objective objective, lanes pull, lanes3 normal, lanes offset, lanes give)
{
    const factored factors = symmetric_factor(objective.a, pull);
    const lanes3 free = factored_solve(factors, objective.b), push = factored_solve(factors, normal);
    return lanes3_fma(push, (offset - lanes3_dot(normal, free)) / (lanes3_dot(normal, push) + give), free);
}

/* One pair of sides for each of eight edges. A missing side is masked, and the other stands in for it. */
typedef struct side_lanes {
    local_index a[LANES], b[LANES];
    int_lanes has_a, has_b;
} side_lanes;

/* The planes already hold each face's gradient. Here the merged value is solved for and eliminated, which
 * takes away what one value, linear in the place, can make up for. */
LANES_INLINE objective add_sides(objective error, const coat *coat, const side_lanes *sides, lanes3 half)
{
    lanes from[4], to[4];
    lanes4_spread(lanes_gather(coat->values, 1, sides->a, 1), from);
    lanes4_spread(lanes_gather(coat->values, 1, sides->b, 1), to);
    const size_t width = coat->attribute->width;
    for (size_t word = 0; word < width; word++) {
        const lanes4 a = lanes_gather(coat->slopes + word, width, sides->a, 1);
        const lanes4 b = lanes_gather(coat->slopes + word, width, sides->b, 1);
        const lanes3 slope_a = lanes3_keep(sides->has_a, a.xyz), slope_b = lanes3_keep(sides->has_b, b.xyz);
        const lanes weight_b = lanes_keep(sides->has_b, b.w),
                    weight = lanes_keep(sides->has_a, a.w) + weight_b;
        const lanes inverse = lanes_keep(weight > 0x1p-100f, 1 / weight), change = to[word] - from[word];
        const lanes step = lanes_keep(lanes_abs(change) < INFINITY, change);
        const lanes3 slope = lanes3_add(slope_a, slope_b);
        const lanes offset = lanes_fma(weight_b, step, lanes3_dot(lanes3_sub(slope_a, slope_b), half));
        error.a = symmetric_add_outer(error.a, slope, -inverse);
        error.b = lanes3_fma(slope, offset * inverse, lanes3_fma(slope_b, -step, error.b));
        error.c +=
            step * lanes_fma(weight_b, step, -2 * lanes3_dot(slope_b, half)) - offset * inverse * offset;
    }
    return error;
}

static objective add_seamed_coat(objective error, const patch *patch, const coat *coat, const edge *edges,
                                 lanes3 half)
{
    side_pair pairs[LANES][MAX_SIDE_PAIRS];
    uint32_t counts[LANES], most = 0;
    for (int lane = 0; lane < LANES; lane++) {
        /* The padding's edges join a point to itself, and locked points have no sides listed. */
        const bool fits = fan_size(patch, edges[lane].a) <= MAX_FAN &&
                          fan_size(patch, edges[lane].b) <= MAX_FAN && edges[lane].a != edges[lane].b &&
                          !((patch->flags[edges[lane].a] | patch->flags[edges[lane].b]) & POINT_LOCKED);
        counts[lane] = fits ? pair_sides(patch, coat, edges[lane], pairs[lane]) : 0;
        most = counts[lane] > most ? counts[lane] : most;
    }
    for (uint32_t i = 0; i < most; i++) {
        side_lanes sides = {0};
        for (int lane = 0; lane < LANES; lane++) {
            if (i >= counts[lane])
                continue;
            const side_pair pair = pairs[lane][i];
            const local_index side = sides.a[lane] = pair.a != NO_INDEX ? pair.a : pair.b;
            sides.b[lane] = pair.b != NO_INDEX ? pair.b : pair.a;
            sides.has_a[lane] = -(pair.a != NO_INDEX), sides.has_b[lane] = -(pair.b != NO_INDEX);
            if (pair.follows != NO_INDEX) { /* closing the end of a seam shifts this side to the other */
                const side_pair leader = pairs[lane][pair.follows];
                error.c[lane] +=
                    coat->slopes[(size_t)side * coat->attribute->width][3] *
                    quad_square(coat->values[side] - coat->values[pair.a != NO_INDEX ? leader.a : leader.b]);
            }
        }
        error = add_sides(error, coat, &sides, half);
    }
    return error;
}

LANES_INLINE objective add_paint(objective error, const patch *patch, const edge *edges, bool seams,
                                 lanes3 half)
{
    for (const coat *coat = patch->paint->coats; coat < patch->paint->coats + patch->paint->coat_count;
         coat++) {
        if (coat->weight == 0)
            continue;
        if (seams && coat->seamed) {
            error = add_seamed_coat(error, patch, coat, edges, half);
            continue;
        }
        side_lanes sides = {.has_a = ~(int_lanes){0}, .has_b = ~(int_lanes){0}};
        for (int lane = 0; lane < LANES; lane++) {
            sides.a[lane] = plain_side(patch, coat, edges[lane].a);
            sides.b[lane] = plain_side(patch, coat, edges[lane].b);
        }
        error = add_sides(error, coat, &sides, half);
    }
    return error;
}

LANES_INLINE int_lanes level_of(lanes cost, int offset)
{
    int_lanes level = ((int_lanes)cost >> LEVEL_SHIFT) + offset;
    level &= level > 0;
    const int_lanes valid = (cost < INFINITY) & (level < NO_COST_LIMIT);
    return (level & valid) | (NO_COST_LIMIT & ~valid);
}

/* Between 1 and 2, from the place's bits: on a regular plane it breaks the ties between equal edges. */
LANES_INLINE lanes scatter(lanes3 place)
{
    typedef uint32_t words __attribute__((vector_size(32)));
    const words mixed = (words)place.x ^ (words)place.y >> 5 ^ (words)place.z >> 10;
    return (lanes)((mixed ^ mixed >> 15) * 0x9e3779b1u >> 9 | 0x3f800000);
}

/* Eight edges on their way through three loops. One loop would be too long for the processor to overlap its
 * divisions with the next eight's. */
typedef struct batch {
    objective error;
    lanes3 a, b, normal, x;
    lanes trace, volume, area;
    int_lanes flags_a, flags_b;
} batch;

LANES_INLINE lanes3 half_edge(const batch *batch)
{
    return lanes3_scale(lanes3_sub(batch->b, batch->a), lanes_of(0.5f));
}

LANES_INLINE void pose(const patch *patch, const edge *edges, batch *batch)
{
    const edge_end a = load_ends(patch, &edges->a), b = load_ends(patch, &edges->b);
    batch->a = a.position, batch->b = b.position;
    batch->flags_a = a.flags, batch->flags_b = b.flags;
    const lanes3 half = half_edge(batch);
    const lanes3 a_half = symmetric_times(a.planes, half), b_half = symmetric_times(b.planes, half);
    batch->error = (objective){symmetric_add(a.planes, b.planes), lanes3_sub(b_half, a_half),
                               lanes3_dot(half, lanes3_add(a_half, b_half))};
    batch->trace = symmetric_trace(batch->error.a);
    /* Normals of unlike windings say nothing of the volume. */
    batch->normal =
        lanes3_keep(((a.flags | b.flags) & POINT_MISWOUND) == 0, lanes3_add(a.normal.xyz, b.normal.xyz));
    batch->volume = lanes3_dot(lanes3_sub(b.normal.xyz, a.normal.xyz), half);
    batch->area = a.normal.w + b.normal.w;
    if (patch->paint)
        batch->error =
            add_paint(batch->error, patch, edges, lanes_bits(((a.flags | b.flags) & POINT_SEAM) != 0), half);
}

/* The flatter the fans, the less their planes say about sliding, and the gentler the pull has to be. The
 * sharper they are, the rougher the estimate of volume, and the more it has to give. */
LANES_INLINE lanes3 solve(objective objective, const batch *batch)
{
    const lanes spread =
        lanes_max(1 - lanes3_dot(batch->normal, batch->normal) / (batch->area * batch->area), lanes_of(0));
    const lanes pull = batch->trace * lanes_fma(spread, lanes_of(PULL_PER_SPREAD), lanes_of(LEAST_PULL));
    return minimise(objective, pull + 0x1p-100f, batch->normal, batch->volume,
                    lanes_fma(spread, lanes_of(GIVE_PER_SPREAD), lanes_of(LEAST_GIVE)));
}

static lanes3 solve_on_border(const patch *patch, const edge *edges, const batch *batch)
{
    quad planes[LANES] = {{0}};
    for (int lane = 0; lane < LANES; lane++)
        if (batch->flags_a[lane] & batch->flags_b[lane] & POINT_OPEN)
            planes[lane] = border_area_plane(patch, edges[lane]);
    const lanes4 plane = lanes_gather(planes, 1, LANE_INDICES, 1);
    objective guided = batch->error;
    guided.a = symmetric_add_outer(guided.a, plane.xyz, batch->trace);
    guided.b = lanes3_fma(plane.xyz, batch->trace * plane.w, guided.b);
    return solve(guided, batch);
}

LANES_INLINE lanes3 solve_batch(const patch *patch, const edge *edges, const batch *batch)
{
    return lanes_bits((batch->flags_a & batch->flags_b & POINT_OPEN) != 0)
               ? solve_on_border(patch, edges, batch)
               : solve(batch->error, batch);
}

LANES_INLINE lanes3 best_place(const batch *batch)
{
    const lanes3 half = half_edge(batch);
    const lanes farthest = FARTHEST_SQUARED * lanes3_dot(half, half);
    const lanes shrink = lanes_sqrt(lanes_min(farthest / lanes3_dot(batch->x, batch->x), lanes_of(1)));
    return lanes3_fma(batch->x, shrink, lanes3_add(batch->a, half));
}

/* The place, and in the fourth word its cost. */
LANES_INLINE lanes4 price(const patch *patch, const batch *batch, lanes3 place)
{
    const lanes3 half = half_edge(batch);
    place = lanes3_select((batch->flags_a & POINT_LOCKED) != 0, batch->a,
                          lanes3_select((batch->flags_b & POINT_LOCKED) != 0, batch->b, place));
    const lanes swept =
        lanes_max(lanes_of(0), evaluate(batch->error, lanes3_sub(lanes3_sub(place, batch->a), half)));
    const lanes squared = patch->paint ? (lanes){0} : swept / (batch->trace + 0x1p-100f);
    const lanes error = lanes_fma(BY_DISTANCE * squared, squared * squared, swept);
    /* The second term makes flat regions, where the first is 0, coarsen evenly. */
    return (lanes4){place, lanes_fma(EVENNESS * batch->trace * lanes3_dot(half, half),
                                     scatter(lanes3_add(batch->a, half)), error)};
}

void LANES_NAME(cost_edges)(const patch *patch, candidates *candidates)
{
    enum { BATCHES = 8 };
    const int offset = level_offset(patch);
    memset(candidates->edges + candidates->count, 0, LANES * sizeof(edge));
    for (size_t first = 0; first < candidates->count; first += (size_t)BATCHES * LANES) {
        const size_t left = (candidates->count - first + LANES - 1) / LANES,
                     count = left < BATCHES ? left : BATCHES;
        const edge *edges = candidates->edges + first;
        batch batches[BATCHES];
        for (size_t i = 0; i < count; i++)
            pose(patch, edges + i * LANES, &batches[i]);
        for (size_t i = 0; i < count; i++)
            batches[i].x = solve_batch(patch, edges + i * LANES, &batches[i]);
        for (size_t i = 0; i < count; i++) {
            const lanes4 priced =
                price(patch, &batches[i], lanes3_snap(best_place(&batches[i]), patch->grid));
            lanes_store(candidates->levels + first + i * LANES, (lanes)level_of(priced.w, offset));
            lanes_to_quads(priced, candidates->places + first + i * LANES);
        }
    }
}

void LANES_NAME(cost_alternatives)(const patch *patch, edge edge, quad best, quad offset, quad places[LANES])
{
    static const lanes ALONG = {0, 1, 0.5f, 0, 1, 0.25f, 0.75f, 0.5f},
                       TOWARD_BEST = {0, 0, 0, 0.5f, 0.5f, 0, 0, 0};
    const struct edge edges[LANES] = {edge, edge, edge, edge, edge, edge, edge, edge};
    batch batch;
    pose(patch, edges, &batch);
    const lanes3 on_edge =
        lanes3_select(ALONG == 1, batch.b, lanes3_fma(half_edge(&batch), 2 * ALONG, batch.a));
    const lanes3 place =
        lanes3_fma(lanes3_sub(lanes3_of(best), on_edge), TOWARD_BEST, lanes3_add(on_edge, lanes3_of(offset)));
    lanes_to_quads(price(patch, &batch, lanes3_snap(place, patch->grid)), places);
}
