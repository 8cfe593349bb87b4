/* A subtriangle that lies across k slivers would be cut into about k * k, since each cut leaves two triangles
 * that still cross the rest. So it is cut into convex polygons, which makes k slices. The argument in
 * subtriangles.h holds for those too. Their corners are kept as doubles, so all the cuts together round no
 * more than one of a subtriangle.
 *
 * Each lane holds a corner of one slice. */
#include "measure/subtriangles.h"
#include "measure/subtriangles_cut.h"

/* All are chosen: the steps that may pass before a slice is finished, the moves of a slice between two cuts,
 * the slices that may wait, and what a step here costs in steps of a subtriangle. */
enum { MOST_IDLE_STEPS = 40, MOST_MOVES = 3, MOST_WAITING = 24, WORK_PER_STEP = 4 };

typedef struct slice {
    double corners[SIMD_WIDTH][3];
    uint32_t count, moves;
    local_index target;
} slice;

typedef struct slicer {
    subtriangle_walk *walk;
    local_index source;
    float aim, allowed, rounding; /* a slice is cut until it is within the first, or else the second */
    uint32_t hint, count;
    slice waiting[MOST_WAITING + 1];
} slicer;

typedef enum slice_outcome { SLICE_FINISHED, SLICE_WAITS, SLICE_FAILED } slice_outcome;

/* The spare lanes repeat the first corner. */
SIMD_INLINE simd3 corners_of(const slice *slice)
{
    float4 points[SIMD_WIDTH];
    for (uint32_t i = 0; i < SIMD_WIDTH; i++) {
        const double *at = slice->corners[i < slice->count ? i : 0];
        points[i] = (float4){(float)at[0], (float)at[1], (float)at[2]};
    }
    return simd_gather(points, 1, LANE_INDICES, 1).xyz;
}

SIMD_INLINE flat_triangles flat_of(const bound_surface *surface, local_index face)
{
    const float4 *words = (const float4 *)surface->flats + 4 * (size_t)face;
    const simd3 shape = simd3_of(words[3]);
    int32_t base = 0;
    memcpy(&base, surface->flats + 16 * (size_t)face + 15, sizeof base);
    return (flat_triangles){{simd3_of(words[0]), simd_of(words[0][3])},
                            {simd3_of(words[1]), simd_of(words[1][3])},
                            {simd3_of(words[2]), simd_of(words[2][3])},
                            shape.x,
                            shape.y,
                            shape.z,
                            (simd_int){0} + base};
}

SIMD_INLINE void add_corner(slice *slice, const double corner[3])
{
    memcpy(slice->corners[slice->count++], corner, sizeof *slice->corners);
}

/* The slice's part beyond the cut goes to `neighbour`, and waits under the rest. */
SIMD_INLINE slice_outcome split(slicer *slicer, simd beyond, local_index neighbour)
{
    slice *parts = &slicer->waiting[slicer->count - 1];
    const slice whole = *parts;
    /* Among corners that are nearly in line, rounding can make the cut cross more than two sides. */
    const unsigned all = (1u << whole.count) - 1, outside = simd_bits(beyond > 0) & all;
    const unsigned crossed = outside ^ (outside >> 1 | (outside & 1) << (whole.count - 1));
    if (__builtin_popcount(crossed) != 2 || whole.count == SIMD_WIDTH || slicer->count++ == MOST_WAITING)
        return SLICE_FAILED;
    parts[0].count = parts[0].moves = parts[1].count = parts[1].moves = 0;
    parts[0].target = neighbour, parts[1].target = whole.target;
    for (uint32_t i = 0; i < whole.count; i++) {
        add_corner(&parts[!(outside >> i & 1)], whole.corners[i]);
        if (!(crossed >> i & 1))
            continue;
        const uint32_t next = i + 1 < whole.count ? i + 1 : 0;
        const double share = beyond[i] / ((double)beyond[i] - beyond[next]);
        double crossing[3];
        for (int axis = 0; axis < 3; axis++)
            crossing[axis] =
                whole.corners[i][axis] + share * (whole.corners[next][axis] - whole.corners[i][axis]);
        add_corner(&parts[0], crossing);
        add_corner(&parts[1], crossing);
    }
    return SLICE_WAITS;
}

static local_index face_at_centre(slicer *slicer, const slice *slice)
{
    nearest_search search = {.squared = INFINITY};
    for (int axis = 0; axis < 3; axis++) {
        double sum = 0;
        for (uint32_t i = 0; i < slice->count; i++)
            sum += slice->corners[i][axis];
        search.point[axis] = (float)(sum / slice->count);
    }
    const float enough = OVERHANG * slicer->aim;
    return SIMD_NAME(nearest_search_until)(&slicer->walk->target->index, &search, enough * enough,
                                           &slicer->hint);
}

SIMD_INLINE slice_outcome finish(slicer *slicer, float distance)
{
    subtriangle_walk *walk = slicer->walk;
    const float bound = distance + slicer->rounding;
    walk->bound = bound > walk->bound ? bound : walk->bound;
    slicer->count--;
    if (walk->errors)
        note_face_error(walk, slicer->source, slicer->waiting[slicer->count].target, bound);
    return SLICE_FINISHED;
}

/* Finishes the top slice, cuts it, or moves it: first to the face at its centre, and then to neighbours. */
SIMD_INLINE slice_outcome step(slicer *slicer)
{
    slice *top = &slicer->waiting[slicer->count - 1];
    const bound_surface *target = slicer->walk->target;
    const flat_triangles flat = flat_of(target, top->target);
    const simd3 at = flat_coordinates(&flat, corners_of(top));
    const simd squared = flat_distance_squared(&flat, at), most = simd_greatest(squared);
    const float distance = sqrtf(most[0]);
    const bool keeps_limit =
        distance + slicer->rounding <= limit_between(slicer->walk, slicer->source, top->target);
    if (distance <= slicer->aim && keeps_limit)
        return finish(slicer, distance);
    const int lane = __builtin_ctz(simd_bits(squared == most) | 1u << (SIMD_WIDTH - 1));
    const simd overhang = simd_of(OVERHANG * slicer->aim);
    const cut_line cut = choose_cut(&flat, at, overhang);
    const cut_line own = {simd_of(cut.normal_x[lane]), simd_of(cut.normal_y[lane]),
                          .offset = simd_of(cut.offset[lane])};
    const simd beyond = beyond_line(&own, at);
    const local_index neighbour = target->beyond[3 * (size_t)top->target + (size_t)cut.side[lane]];
    const bool is_over = simd_bits(is_barely_beyond(beyond, overhang)) >> lane & 1;
    if (!is_over && simd_bits(~is_wholly_beyond(beyond, overhang)))
        return split(slicer, beyond, neighbour);
    if ((is_over || top->moves) && distance <= slicer->allowed && keeps_limit)
        return finish(slicer, distance);
    top->target = top->moves ? neighbour : face_at_centre(slicer, top);
    return top->moves++ < MOST_MOVES ? SLICE_WAITS : SLICE_FAILED;
}

bool SIMD_NAME(bound_slices)(subtriangle_walk *walk, const subtriangle *whole, size_t *work)
{
    const uint32_t cuts = whole->age / AGE_CUT + 1;
    slicer slicer; /* too large to clear */
    slicer.walk = walk, slicer.source = whole->source, slicer.hint = LEAF_BIT, slicer.count = 1;
    slicer.rounding = ROUNDING + ROUNDING_PER_CUT * (float)cuts;
    slicer.allowed = fminf(walk->goal, walk->limit - slicer.rounding);
    slicer.aim = walk->errors ? EAGER_SHARE * slicer.allowed : slicer.allowed;
    slicer.waiting[0] = (slice){.count = 3, .target = whole->target};
    for (int i = 0; i < 3; i++)
        for (int axis = 0; axis < 3; axis++)
            slicer.waiting[0].corners[i][axis] = whole->corners[i][axis];
    for (int idle = 0; slicer.count && slicer.aim > 0 && idle < MOST_IDLE_STEPS;) {
        const slice_outcome outcome = step(&slicer);
        *work += WORK_PER_STEP;
        if (outcome == SLICE_FAILED)
            break;
        idle = outcome == SLICE_FINISHED ? 0 : idle + 1;
    }
    return !slicer.count;
}
