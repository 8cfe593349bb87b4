/* Garland and Heckbert, "Surface simplification using quadric error metrics", 1997, with Lindstrom and
 * Turk's volume constraint. All lengths here are relative to the edge's midpoint.
 *
 * An edge's result must not depend on the other edges in its vector, since their number varies. */
#include "qem/costs.h"
#include "qem/features.h"
#include "qem/float3.h"
#include "qem/merged_fan.h"
#include "qem/symmetric.h"
#include "qem/wedges.h"

/* Shares of a quadric's trace. The damping and the term for evenness are as small as float allows: fifty
 * times the damping costs a finely sampled surface 8% in error. On four scans, ten times the evenness
 * adds 1.8%, and a tenth of the damping per spread 1.1%. */
static const float LEAST_DAMPING = 2e-6f, DAMPING_PER_SPREAD = 3e-4f, EVENNESS = 5e-7f;
/* The volume constraint's softness, beside about 12 for a flat pair of fans. On four scans a tenth or ten
 * times either changes the error by under 0.5%. */
static const float LEAST_SOFTNESS = 0.1f, SOFTNESS_PER_SPREAD = 20;
/* On the sixth power of the mean distance from the planes, so that small faces do not move far for little. It
 * takes a seventh off the largest error on a turbine blade; 300 times as much adds 3% to the mean. */
static const float BY_DISTANCE = 3e4f;
/* From the midpoint, in half edges. On four scans 4 and 64 do as well. */
static const float FARTHEST_SQUARED = 16;

/* x^T a x - 2 b.x + c */
typedef struct objective {
    symmetric a;
    simd3 b;
    simd c;
} objective;

typedef struct edge_end {
    simd3 position;
    simd4 normal;
    symmetric planes;
    simd_int flags;
} edge_end;

SIMD_INLINE edge_end load_ends(const patch *patch, const local_index *points)
{
    const float4 *sums = &patch->quadrics->diagonal;
    const simd4 diagonal = simd_gather(sums, QUADRIC_VECTORS, points, 2);
    return (edge_end){simd_gather(patch->points, 1, points, 2).xyz,
                      simd_gather(sums + 2, QUADRIC_VECTORS, points, 2),
                      {diagonal.xyz, simd_gather(sums + 1, QUADRIC_VECTORS, points, 2).xyz},
                      (simd_int)diagonal.w};
}

SIMD_INLINE simd evaluate(objective objective, simd3 x)
{
    return simd3_dot(simd3_fma(objective.b, simd_of(-2), symmetric_times(objective.a, x)), x) + objective.c;
}

/* The least point under normal.x = offset. A slight damping toward the midpoint fixes the directions that the
 * planes leave free, and the constraint gives way where the normals cancel. */
SIMD_INLINE simd3 minimise(objective objective, simd damping, simd3 normal, simd offset, simd softness)
{
    const factored factors = symmetric_factor(objective.a, damping);
    const simd3 free = factored_solve(factors, objective.b), push = factored_solve(factors, normal);
    return simd3_fma(push, (offset - simd3_dot(normal, free)) / (simd3_dot(normal, push) + softness), free);
}

/* One pair of wedges for each edge of a vector. A missing wedge is masked, and the other stands in for it. */
typedef struct wedge_lanes {
    local_index a[SIMD_WIDTH], b[SIMD_WIDTH];
    simd_int has_a, has_b;
} wedge_lanes;

/* The planes already hold each face's gradient. Here the merged value is solved for and eliminated, which
 * takes away what one value, linear in the place, can make up for. */
SIMD_INLINE objective add_wedges(objective error, const channel *channel, size_t width,
                                 const wedge_lanes *wedges, simd3 half)
{
    simd from[4], to[4], weight_b = {0}, inverse = {0};
    simd4_spread(simd_gather(channel->values, 1, wedges->a, 1), from);
    simd4_spread(simd_gather(channel->values, 1, wedges->b, 1), to);
    for (size_t word = 0; word < width; word++) {
        const simd4 a = simd_gather(channel->slopes + word, width, wedges->a, 1);
        const simd4 b = simd_gather(channel->slopes + word, width, wedges->b, 1);
        const simd3 slope_a = simd3_keep(wedges->has_a, a.xyz), slope_b = simd3_keep(wedges->has_b, b.xyz);
        if (!word) { /* all words have the same weights */
            weight_b = simd_keep(wedges->has_b, b.w);
            const simd weight = simd_keep(wedges->has_a, a.w) + weight_b;
            inverse = simd_keep(weight > 0x1p-100f, 1 / weight);
        }
        const simd change = to[word] - from[word], step = simd_keep(simd_abs(change) < INFINITY, change);
        const simd3 slope = simd3_add(slope_a, slope_b);
        const simd offset = simd_fma(weight_b, step, simd3_dot(simd3_sub(slope_a, slope_b), half));
        error.a = symmetric_add_outer(error.a, slope, -inverse);
        error.b = simd3_fma(slope, offset * inverse, simd3_fma(slope_b, -step, error.b));
        error.c += step * simd_fma(weight_b, step, -2 * simd3_dot(slope_b, half)) - offset * inverse * offset;
    }
    return error;
}

static objective add_seamed_channel(objective error, const patch *patch, const channel *channel,
                                    const edge *edges, simd3 half)
{
    wedge_pair pairs[SIMD_WIDTH][MAX_WEDGE_PAIRS];
    uint32_t counts[SIMD_WIDTH], most = 0;
    for (int lane = 0; lane < SIMD_WIDTH; lane++) {
        /* The padding's edges join a point to itself, and locked points have no wedges listed. */
        const bool fits = fan_size(patch, edges[lane].a) <= MAX_FAN &&
                          fan_size(patch, edges[lane].b) <= MAX_FAN && edges[lane].a != edges[lane].b &&
                          !((patch->flags[edges[lane].a] | patch->flags[edges[lane].b]) & POINT_LOCKED);
        const bool is_plain = !((patch->flags[edges[lane].a] | patch->flags[edges[lane].b]) & POINT_SEAM);
        counts[lane] = fits || is_plain ? pair_wedges(patch, channel, edges[lane], pairs[lane]) : 0;
        most = counts[lane] > most ? counts[lane] : most;
    }
    for (uint32_t i = 0; i < most; i++) {
        wedge_lanes wedges = {0};
        for (int lane = 0; lane < SIMD_WIDTH; lane++) {
            if (i >= counts[lane])
                continue;
            const wedge_pair pair = pairs[lane][i];
            const local_index wedge = wedges.a[lane] = first_wedge_of(pair);
            wedges.b[lane] = pair.b != NO_INDEX ? pair.b : pair.a;
            wedges.has_a[lane] = -(pair.a != NO_INDEX), wedges.has_b[lane] = -(pair.b != NO_INDEX);
            if (pair.follows != NO_INDEX) { /* closing the end of a seam shifts this wedge to the other */
                const wedge_pair leader = pairs[lane][pair.follows];
                error.c[lane] += channel->slopes[(size_t)wedge * channel->attribute->width][3] *
                                 float4_square(channel->values[wedge] -
                                               channel->values[pair.a != NO_INDEX ? leader.a : leader.b]);
            }
        }
        error = add_wedges(error, channel, channel->attribute->width, &wedges, half);
    }
    return error;
}

SIMD_INLINE objective add_attributes(objective error, const patch *patch, const edge *edges, bool seams,
                                     simd3 half)
{
    for (const channel *channel = patch->attributes->channels; channel < patch->attributes->channels_end;
         channel++) {
        if (channel->weight == 0)
            continue;
        if (seams && channel->seamed) {
            error = add_seamed_channel(error, patch, channel, edges, half);
            continue;
        }
        wedge_lanes wedges = {.has_a = ~(simd_int){0}, .has_b = ~(simd_int){0}};
        for (int lane = 0; lane < SIMD_WIDTH; lane++) {
            wedges.a[lane] = plain_wedge(patch, channel, edges[lane].a);
            wedges.b[lane] = plain_wedge(patch, channel, edges[lane].b);
        }
        /* A constant width unrolls the loops, for normals and colours. */
        const size_t width = channel->attribute->width;
        error = width == 3 ? add_wedges(error, channel, 3, &wedges, half)
                           : add_wedges(error, channel, width, &wedges, half);
    }
    return error;
}

SIMD_INLINE simd_int level_of(simd cost, int offset)
{
    simd_int level = ((simd_int)cost >> LEVEL_SHIFT) + offset;
    level &= level > 0;
    const simd_int valid = (cost < INFINITY) & (level < NO_COST_LIMIT);
    return (level & valid) | (NO_COST_LIMIT & ~valid);
}

/* Between 1 and 2, from the place's bits: on a regular plane it breaks the ties between equal edges. */
SIMD_INLINE simd jitter(simd3 place)
{
    typedef uint32_t words __attribute__((vector_size(sizeof(simd))));
    const words mixed = (words)place.x ^ (words)place.y >> 5 ^ (words)place.z >> 10;
    return (simd)((mixed ^ mixed >> 15) * 0x9e3779b1u >> 9 | 0x3f800000);
}

/* A vector of edges on their way through three loops. One loop would be too long for the processor to overlap
 * its divisions with the next one's. */
typedef struct batch {
    objective error;
    simd3 a, b, normal, x;
    simd trace, volume, area;
    simd_int flags_a, flags_b;
} batch;

SIMD_INLINE simd3 half_edge(const batch *batch)
{
    return simd3_scale(simd3_sub(batch->b, batch->a), simd_of(0.5f));
}

SIMD_INLINE void build_objective(const patch *patch, const edge *edges, batch *batch)
{
    const edge_end a = load_ends(patch, &edges->a), b = load_ends(patch, &edges->b);
    batch->a = a.position, batch->b = b.position;
    batch->flags_a = a.flags, batch->flags_b = b.flags;
    const simd3 half = half_edge(batch);
    const simd3 a_half = symmetric_times(a.planes, half), b_half = symmetric_times(b.planes, half);
    batch->error = (objective){symmetric_add(a.planes, b.planes), simd3_sub(b_half, a_half),
                               simd3_dot(half, simd3_add(a_half, b_half))};
    batch->trace = symmetric_trace(batch->error.a);
    /* Normals of unlike windings say nothing of the volume. */
    batch->normal =
        simd3_keep(((a.flags | b.flags) & POINT_MISORIENTED) == 0, simd3_add(a.normal.xyz, b.normal.xyz));
    batch->volume = simd3_dot(simd3_sub(b.normal.xyz, a.normal.xyz), half);
    batch->area = a.normal.w + b.normal.w;
    if (patch->attributes)
        batch->error = add_attributes(batch->error, patch, edges,
                                      simd_bits(((a.flags | b.flags) & POINT_SEAM) != 0), half);
}

/* The flatter the fans, the less their planes say about sliding, and the gentler the damping has to be. The
 * sharper they are, the rougher the estimate of volume, and the softer its constraint. */
SIMD_INLINE simd3 solve(objective objective, const batch *batch)
{
    const simd spread =
        simd_max(1 - simd3_dot(batch->normal, batch->normal) / (batch->area * batch->area), simd_of(0));
    const simd damping = batch->trace * simd_fma(spread, simd_of(DAMPING_PER_SPREAD), simd_of(LEAST_DAMPING));
    return minimise(objective, damping + 0x1p-100f, batch->normal, batch->volume,
                    simd_fma(spread, simd_of(SOFTNESS_PER_SPREAD), simd_of(LEAST_SOFTNESS)));
}

static simd3 solve_on_boundary(const patch *patch, const edge *edges, const batch *batch)
{
    float4 planes[SIMD_WIDTH] = {{0}};
    for (int lane = 0; lane < SIMD_WIDTH; lane++)
        if (batch->flags_a[lane] & batch->flags_b[lane] & POINT_OPEN)
            planes[lane] = boundary_area_plane(patch, edges[lane]);
    const simd4 plane = simd_gather(planes, 1, LANE_INDICES, 1);
    objective guided = batch->error;
    guided.a = symmetric_add_outer(guided.a, plane.xyz, batch->trace);
    guided.b = simd3_fma(plane.xyz, batch->trace * plane.w, guided.b);
    return solve(guided, batch);
}

SIMD_INLINE simd3 solve_batch(const patch *patch, const edge *edges, const batch *batch)
{
    return simd_bits((batch->flags_a & batch->flags_b & POINT_OPEN) != 0)
               ? solve_on_boundary(patch, edges, batch)
               : solve(batch->error, batch);
}

SIMD_INLINE simd3 best_place(const batch *batch)
{
    const simd3 half = half_edge(batch);
    const simd farthest = FARTHEST_SQUARED * simd3_dot(half, half);
    const simd shrink = simd_sqrt(simd_min(farthest / simd3_dot(batch->x, batch->x), simd_of(1)));
    return simd3_fma(batch->x, shrink, simd3_add(batch->a, half));
}

/* The place, and in the fourth word its cost. */
SIMD_INLINE simd4 cost_at(const patch *patch, const batch *batch, simd3 place)
{
    const simd3 half = half_edge(batch);
    place = simd3_select((batch->flags_a & POINT_LOCKED) != 0, batch->a,
                         simd3_select((batch->flags_b & POINT_LOCKED) != 0, batch->b, place));
    const simd swept =
        simd_max(simd_of(0), evaluate(batch->error, simd3_sub(simd3_sub(place, batch->a), half)));
    const simd squared = patch->attributes ? (simd){0} : swept / (batch->trace + 0x1p-100f);
    const simd error = simd_fma(BY_DISTANCE * squared, squared * squared, swept);
    /* The second term makes flat regions, where the first is 0, coarsen evenly. */
    return (simd4){place, simd_fma(EVENNESS * batch->trace * simd3_dot(half, half),
                                   jitter(simd3_add(batch->a, half)), error)};
}

void SIMD_NAME(cost_edges)(const patch *patch, candidates *candidates)
{
    enum { BATCHES = 64 / SIMD_WIDTH };
    const int offset = level_offset(patch);
    memset(candidates->edges + candidates->count, 0, SIMD_WIDTH * sizeof(edge));
    for (size_t first = 0; first < candidates->count; first += (size_t)BATCHES * SIMD_WIDTH) {
        const size_t left = (candidates->count - first + SIMD_WIDTH - 1) / SIMD_WIDTH,
                     count = left < BATCHES ? left : BATCHES;
        const edge *edges = candidates->edges + first;
        batch batches[BATCHES];
        for (size_t i = 0; i < count; i++)
            build_objective(patch, edges + i * SIMD_WIDTH, &batches[i]);
        for (size_t i = 0; i < count; i++)
            batches[i].x = solve_batch(patch, edges + i * SIMD_WIDTH, &batches[i]);
        for (size_t i = 0; i < count; i++) {
            const simd4 costed =
                cost_at(patch, &batches[i], simd3_snap(best_place(&batches[i]), patch->grid));
            simd_store(candidates->levels + first + i * SIMD_WIDTH, (simd)level_of(costed.w, offset));
            simd_to_float4(costed, candidates->places + first + i * SIMD_WIDTH);
        }
    }
}

#ifndef SIMD_AVX512

void SIMD_NAME(cost_alternatives)(const patch *patch, edge edge, float4 best, float4 offset,
                                  float4 places[SIMD_WIDTH])
{
    static const simd ALONG = {0, 1, 0.5f, 0, 1, 0.25f, 0.75f, 0.5f},
                      TOWARD_BEST = {0, 0, 0, 0.5f, 0.5f, 0, 0, 0};
    const struct edge edges[SIMD_WIDTH] = {edge, edge, edge, edge, edge, edge, edge, edge};
    batch batch;
    build_objective(patch, edges, &batch);
    const simd3 on_edge = simd3_select(ALONG == 1, batch.b, simd3_fma(half_edge(&batch), 2 * ALONG, batch.a));
    const simd3 place =
        simd3_fma(simd3_sub(simd3_of(best), on_edge), TOWARD_BEST, simd3_add(on_edge, simd3_of(offset)));
    simd_to_float4(cost_at(patch, &batch, simd3_snap(place, patch->grid)), places);
}

/* Two middles of the merged fan, relative to `origin`: the mean of its ring, and that of its circumcentres by
 * area, which evens out the lengths. Chen and Xu, "Optimal Delaunay triangulations", 2004. */
static void find_middles(const patch *patch, edge edge, float4 origin, float4 middles[2])
{
    spoke spokes[MERGED_FAN_CAPACITY];
    const uint32_t count = list_merged_fan(patch, edge, spokes, NULL);
    float4 ring = {0}, centres = {0};
    float areas = 0x1p-100f;
    for (const spoke *face = spokes; face < spokes + count; face++) {
        const float4 u = float3_between(origin, patch->points[face->next]),
                     v = float3_between(origin, patch->points[face->previous]), normal = float3_cross(u, v);
        const float area = float3_length(normal);
        ring += u + v;
        centres += float3_cross(v * float3_dot(u, u) - u * float3_dot(v, v), normal / (area + 0x1p-100f));
        areas += area;
    }
    middles[0] = ring / (float)(2 * count + !count);
    middles[1] = centres / (2 * areas);
}

void SIMD_NAME(cost_centred_places)(const patch *patch, edge edge, float4 places[SIMD_WIDTH])
{
    /* Shares of the trace. The least moves a point only where the surface is flat or straight. */
    static const simd PULLS = {1e-4f, 3e-3f, 0.03f, 0.3f, 1e-4f, 3e-3f, 0.03f, 0.3f};
    const struct edge edges[SIMD_WIDTH] = {edge, edge, edge, edge, edge, edge, edge, edge};
    batch batch;
    build_objective(patch, edges, &batch);
    const simd3 midpoint = simd3_add(batch.a, half_edge(&batch));
    float4 middles[2];
    find_middles(patch, edge, (float4){midpoint.x[0], midpoint.y[0], midpoint.z[0]}, middles);
    const simd pull = PULLS * batch.trace;
    struct batch pulled = batch;
    pulled.error.a.diagonal = simd3_add(batch.error.a.diagonal, (simd3){pull, pull, pull});
    pulled.error.b =
        simd3_fma(simd3_select(LANE_NUMBERS < SIMD_WIDTH / 2, simd3_of(middles[0]), simd3_of(middles[1])),
                  pull, batch.error.b);
    const simd3 offset = solve_batch(patch, edges, &pulled);
    const simd3 place = simd3_add(midpoint, simd3_keep(simd3_dot(offset, offset) < INFINITY, offset));
    simd_to_float4(cost_at(patch, &batch, simd3_snap(place, patch->grid)), places);
}

#endif
