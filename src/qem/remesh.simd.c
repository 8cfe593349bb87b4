#include "qem/remesh.h"
#include "qem/edge_quad.h"
#include "qem/features.h"
#include "qem/folds.h"
#include "qem/quality_lanes.h"

/* A face is poor within this many degrees of the least angle. On a turbine blade at 30 degrees, the wide room
 * throughout adds 8% to the error; without any remeshing, a CAD part jams at 35 degrees with three times its
 * target. */
static const float ANGLE_ROOM = 5, JAMMED_ANGLE_ROOM = 12;
/* In a jam it is also poor if it has an edge of this share of the longest, and an angle below 45 degrees.
 * Before that, evening out a scan's lengths added a quarter to its error. */
static const float LONG_SHARE = 0.6f, LONG_SINE = 0.7f;
/* A step must raise the least sine by this factor, or steps would never end. Chosen. */
static const float LEAST_GAIN = 1.03f;

typedef struct remesher {
    patch *patch;
    const walk *walk;
    float poor_sine, long_edge;
    const uint32_t *spoke_faces;
    uint32_t steps;
} remesher;

static face_shape shape_of_spoke(const patch *patch, float4 centre, spoke face)
{
    return shape_of_face(&(step_face){{centre, patch->points[face.next], patch->points[face.previous]}});
}

static bool is_poor(const remesher *remesher, local_index face)
{
    const patch *patch = remesher->patch;
    const local_index *corners = patch->corners + 3 * (size_t)face;
    const face_shape shape =
        shape_of_spoke(patch, patch->points[corners[0]], (spoke){corners[1], corners[2]});
    return shape.sine < remesher->poor_sine ||
           (shape.longest > remesher->long_edge && shape.sine < LONG_SINE);
}

static bool may_step(const remesher *remesher)
{
    return !remesher->walk->log || remesher->walk->log->spare;
}

static void note_step(remesher *remesher, edge edge, float4 place)
{
    collapse_log *log = remesher->walk->log;
    remesher->steps++;
    if (log)
        log_remeshing(log, remesher->patch, edge, place);
}

static bool may_move(const patch *patch, local_index point)
{
    return !(patch->flags[point] & POINT_LOCKED) && fan_size(patch, point) &&
           fan_size(patch, point) <= MAX_FAN;
}

static bool try_move(remesher *remesher, local_index point, float4 place)
{
    if (!may_step(remesher) || !SIMD_NAME(move_point)(remesher->patch, point, place, remesher->walk))
        return false;
    note_step(remesher, (edge){point, point}, place);
    return true;
}

static void slide_point(remesher *remesher, local_index point)
{
    const patch *patch = remesher->patch;
    float4 places[SIMD_WIDTH];
    SIMD_NAME(cost_centred_places)(patch, (edge){point, point}, places);
    const spoke *fan = fan_of(patch, point);
    const uint32_t size = fan_size(patch, point);
    const simd sines = shapes_around(patch, fan, size, simd_gather(places, 1, LANE_INDICES, 1).xyz).sine;
    float best =
        LEAST_GAIN * LEAST_GAIN * shapes_around(patch, fan, size, simd3_of(patch->points[point])).sine[0];
    const float4 *chosen = NULL;
    for (int lane = 0; lane < SIMD_WIDTH; lane++)
        if (sines[lane] > best && cost_to_level(patch, places[lane][3]) <= remesher->walk->ceiling)
            best = sines[lane], chosen = &places[lane];
    if (chosen)
        try_move(remesher, point, *chosen);
}

/* False unless the edge has two faces, which run along it both ways. */
static bool find_quad(const remesher *remesher, edge edge, edge_quad *quad)
{
    const patch *patch = remesher->patch;
    if ((patch->flags[edge.a] | patch->flags[edge.b]) & POINT_USED || fan_size(patch, edge.a) > MAX_FAN ||
        fan_size(patch, edge.b) > MAX_FAN)
        return false;
    const uint64_t holding = spokes_holding(patch, edge.a, edge.b);
    if (__builtin_popcountll(holding) != 2)
        return false;
    const uint32_t start = patch->fan_start[edge.a], low = start + (uint32_t)__builtin_ctzll(holding),
                   high = start + 63 - (uint32_t)__builtin_clzll(holding);
    const uint32_t along = patch->spokes[low].next == edge.b ? low : high, back = low + high - along;
    *quad = (edge_quad){edge.a,
                        edge.b,
                        patch->spokes[along].previous,
                        patch->spokes[back].next,
                        {remesher->spoke_faces[along], remesher->spoke_faces[back]}};
    return patch->spokes[along].next == edge.b && patch->spokes[back].previous == edge.b;
}

static bool raises_least_angle(const remesher *remesher, const edge_quad *at)
{
    const patch *patch = remesher->patch;
    const float4 a = patch->points[at->a], b = patch->points[at->b];
    const float least = LEAST_GAIN * fminf(shape_of_spoke(patch, a, (spoke){at->b, at->c}).sine,
                                           shape_of_spoke(patch, a, (spoke){at->d, at->b}).sine);
    return shape_of_spoke(patch, a, (spoke){at->d, at->c}).sine > least &&
           shape_of_spoke(patch, b, (spoke){at->c, at->d}).sine > least;
}

static bool flips_texture(const patch *patch, const edge_quad *at)
{
    const channel *texture = patch->attributes->texture;
    const float4 c = texture->values[texture->wedge_of[quad_vertex(patch, at, 0, at->c)]];
    const float4 a = texture->values[texture->wedge_of[quad_vertex(patch, at, 0, at->a)]] - c,
                 b = texture->values[texture->wedge_of[quad_vertex(patch, at, 0, at->b)]] - c,
                 d = texture->values[texture->wedge_of[quad_vertex(patch, at, 1, at->d)]] - c;
    return (a[0] * d[1] - a[1] * d[0] < 0) != (d[0] * b[1] - d[1] * b[0] < 0);
}

/* In the units of a collapse's, which is a sum of squared volumes. INFINITY across a seam. */
static float cost_of_flip(const patch *patch, const edge_quad *at)
{
    const quad_crossing crossing = crossing_of(patch, at);
    const patch_attributes *attributes = patch->attributes;
    float squared = crossing.lift * crossing.lift;
    for (const channel *channel = attributes ? attributes->channels : NULL;
         channel && channel < attributes->channels_end; channel++) {
        const local_index *wedge_of = channel->wedge_of;
        if (wedge_of[quad_vertex(patch, at, 0, at->a)] != wedge_of[quad_vertex(patch, at, 1, at->a)] ||
            wedge_of[quad_vertex(patch, at, 0, at->b)] != wedge_of[quad_vertex(patch, at, 1, at->b)] ||
            (channel == attributes->texture && flips_texture(patch, at)))
            return INFINITY;
        const float change = channel->weight > 0 ? change_at_crossing(patch, channel, at, crossing) : 0;
        if (change < INFINITY) /* NaN often means "no data" */
            squared += channel->weight * change * (channel->unit == UNIT_EDGE ? crossing.area / 2 : 1);
    }
    return squared * crossing.area * crossing.area;
}

/* Whether a new face with this normal, which runs from `from` to `to`, is steep against another on that
 * edge. `inner` is the third corner of the face that it replaces there. */
static bool is_steep_at(const patch *patch, float4 normal, local_index from, local_index to,
                        local_index inner, local_index searched)
{
    const local_index other = from + to - searched;
    for (uint64_t left = spokes_holding(patch, searched, other); left; left &= left - 1) {
        const spoke face = fan_of(patch, searched)[__builtin_ctzll(left)];
        const local_index third = face.next + face.previous - other;
        if (third != inner && float3_cosine(normal, spoke_normal(patch, patch->points[to],
                                                                 (spoke){from, third})) < STEEP_COSINE)
            return true;
    }
    return false;
}

static bool try_flip(remesher *remesher, const edge_quad *at)
{
    patch *patch = remesher->patch;
    guard *guard = remesher->walk->guard;
    const proposed_step step = flip_step(at);
    float4 normals[2];
    if (!may_step(remesher) || !quad_may_flip(patch, at, normals) ||
        cost_to_level(patch, cost_of_flip(patch, at)) > remesher->walk->ceiling ||
        is_steep_at(patch, normals[0], at->a, at->d, at->b, at->a) ||
        is_steep_at(patch, normals[0], at->c, at->a, at->b, at->a) ||
        is_steep_at(patch, normals[1], at->b, at->c, at->a, at->b) ||
        is_steep_at(patch, normals[1], at->d, at->b, at->a, at->b) || !checks_allow(patch, &step) ||
        (guard && !SIMD_NAME(guard_allows_flip)(guard, patch, &step)))
        return false;
    checks_follow(patch, &step);
    if (guard)
        guard_follow_flip(guard, patch, &step);
    note_step(remesher, step.edge, (float4){0});
    flip_quad(patch, at);
    return true;
}

static void flip_at_face(remesher *remesher, local_index face)
{
    const local_index *corners = remesher->patch->corners + 3 * (size_t)face;
    edge_quad quad;
    for (int side = 0; side < 3; side++)
        if (find_quad(remesher, (edge){corners[side], corners[(side + 1) % 3]}, &quad) &&
            raises_least_angle(remesher, &quad) && try_flip(remesher, &quad))
            return;
}

static bool is_jammed(const kernel *kernel)
{
    return kernel->refused_edges + kernel->last.refused > kernel->candidates.count / 3;
}

static bool begin_remeshing(remesher *remesher, kernel *kernel, const walk *walk)
{
    const qem_options *options = kernel->options;
    kernel_sum_quadrics(kernel, NULL);
    *remesher = (struct remesher){
        &kernel->patch, walk,
        options->min_angle > 0 ? cosine_of_degrees(90 - options->min_angle -
                                                   (is_jammed(kernel) ? JAMMED_ANGLE_ROOM : ANGLE_ROOM))
                               : 0,
        !is_jammed(kernel) ? INFINITY : LONG_SHARE * kernel->quality.longest,
        .spoke_faces = patch_spoke_faces(&kernel->patch, kernel->scratch)};
    return remesher->spoke_faces;
}

static void end_remeshing(const remesher *remesher)
{
    if (remesher->steps)
        patch_compact(remesher->patch);
    if (remesher->walk->log)
        remesher->walk->log->pass++;
}

/* The moves come first, since they leave the fans as they are. */
bool SIMD_NAME(remesh)(kernel *kernel, walk walk)
{
    if (kernel->options->min_angle == 0 && !is_jammed(kernel))
        return false;
    const arena_mark mark = arena_save(kernel->scratch);
    patch *patch = &kernel->patch;
    bool *is_due = ARENA_ZEROED(kernel->scratch, bool, patch->point_count);
    remesher remesher;
    if (!begin_remeshing(&remesher, kernel, &walk))
        return false;
    for (local_index face = 0; face < patch->face_count; face++)
        for (size_t corner = is_poor(&remesher, face) ? 0 : 3; corner < 3; corner++)
            is_due[patch->corners[3 * (size_t)face + corner]] = true;
    for (local_index point = 0; point < patch->point_count; point++)
        if (is_due[point] && may_move(patch, point))
            slide_point(&remesher, point);
    for (local_index face = 0; face < patch->face_count; face++)
        if (is_due[patch->corners[3 * (size_t)face]] && is_poor(&remesher, face))
            flip_at_face(&remesher, face);
    end_remeshing(&remesher);
    arena_restore(kernel->scratch, mark);
    return remesher.steps;
}

uint32_t SIMD_NAME(repeat_remeshing)(kernel *kernel, const collapse_log *log, uint32_t first,
                                     local_index *points)
{
    const arena_mark mark = arena_save(kernel->scratch);
    walk walk = kernel->walk;
    walk.ceiling = NO_COST_LIMIT - 1;
    remesher remesher;
    if (!begin_remeshing(&remesher, kernel, &walk))
        return log->count;
    const uint32_t end = find_logged_points(log, first, &kernel->patch, points);
    for (const logged_collapse *at = log->items + first; at < log->items + end; at++) {
        const edge edge = {points[at->sources.a], points[at->sources.b]};
        edge_quad quad;
        if (edge.a == NO_INDEX || edge.b == NO_INDEX)
            continue;
        if (edge.a == edge.b && may_move(&kernel->patch, edge.a))
            try_move(&remesher, edge.a, at->place);
        else if (edge.a != edge.b && find_quad(&remesher, edge, &quad))
            try_flip(&remesher, &quad);
    }
    end_remeshing(&remesher);
    arena_restore(kernel->scratch, mark);
    return end;
}
