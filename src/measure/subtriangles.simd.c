#include "measure/subtriangles.h"
#include "measure/packing.h"
#include "measure/subtriangles_cut.h"

/* A corner this many face lengths away is found sooner by the tree than by walking. Chosen. */
#define FAR_AWAY 6.0f
/* A face is a sliver if it is this many times as long as it is high. Chosen. */
#define SLIVER 32.0f
enum { EAGER_STEPS = 6 }; /* chosen; see EAGER_SHARE */

typedef struct subtriangles {
    simd3 a, b, c;
    simd_int source, target, age;
} subtriangles;

SIMD_INLINE simd_int ints_select(simd_int mask, simd_int yes, simd_int no)
{
    return (simd_int)simd_select(mask, (simd)yes, (simd)no);
}

SIMD_INLINE simd max_of_three(simd a, simd b, simd c)
{
    return simd_max(simd_max(a, b), c);
}

/* Past the last face, lanes repeat it. */
SIMD_INLINE void load_corners(const nearest_index *index, size_t first, uint32_t corners[3 * SIMD_WIDTH])
{
    if (first + SIMD_WIDTH <= index->face_count) {
        memcpy(corners, &index->corners[3 * first], 3 * sizeof *corners * SIMD_WIDTH);
        return;
    }
    for (size_t lane = 0; lane < SIMD_WIDTH; lane++) {
        const size_t face = first + lane < index->face_count ? first + lane : index->face_count - 1;
        memcpy(&corners[3 * lane], &index->corners[3 * face], 3 * sizeof *corners);
    }
}

void SIMD_NAME(bound_lay_flat)(const bound_surface *surface)
{
    for (size_t first = 0; first < surface->index.face_count; first += SIMD_WIDTH) {
        uint32_t corners[3 * SIMD_WIDTH];
        load_corners(&surface->index, first, corners);
        const flat_triangles flat =
            flat_from_triangles(simd_gather_triangles((const float4 *)surface->index.points, corners));
        const simd4 parts[4] = {
            flat.x, flat.y, flat.z, {{flat.left, flat.right, flat.height}, (simd)flat.base}};
#pragma GCC unroll 4
        for (size_t part = 0; part < 4; part++) {
            float4 vectors[SIMD_WIDTH];
            simd_to_float4(parts[part], vectors);
#pragma GCC unroll 8
            for (size_t lane = 0; lane < SIMD_WIDTH; lane++)
                ((float4 *)surface->flats)[4 * (first + lane) + part] = vectors[lane];
        }
    }
}

SIMD_INLINE flat_triangles gather_flats(const bound_surface *surface, const uint32_t faces[SIMD_WIDTH])
{
    const float4 *table = (const float4 *)surface->flats;
    const simd4 shape = simd_gather(table + 3, 4, faces, 1);
    return (flat_triangles){simd_gather(table, 4, faces, 1),
                            simd_gather(table + 1, 4, faces, 1),
                            simd_gather(table + 2, 4, faces, 1),
                            shape.xyz.x,
                            shape.xyz.y,
                            shape.xyz.z,
                            (simd_int)shape.w};
}

SIMD_INLINE void push(subtriangle_walk *walk, subtriangles from, simd_int wanted)
{
    const unsigned bits = simd_bits(wanted);
    const simd_int packing = packing_of(bits);
    const simd words[SUBTRIANGLE_WORDS] = {from.a.x, from.a.y,          from.a.z,          from.b.x,
                                           from.b.y, from.b.z,          from.c.x,          from.c.y,
                                           from.c.z, (simd)from.source, (simd)from.target, (simd)from.age};
    const size_t top = walk->stack.count;
#pragma GCC unroll 12
    for (int word = 0; word < SUBTRIANGLE_WORDS; word++)
        simd_store(&walk->stack.rows[word][top], simd_permute(words[word], packing));
    walk->stack.count = top + (size_t)__builtin_popcount(bits);
}

void SIMD_NAME(bound_seed)(subtriangle_walk *walk, uint32_t first, uint32_t count)
{
    const bound_surface *source = walk->source;
    const float4 *points = (const float4 *)source->index.points;
    for (uint32_t face = first; face < first + count; face += SIMD_WIDTH) {
        uint32_t corners[3 * SIMD_WIDTH];
        load_corners(&source->index, face, corners);
        const simd_triangles at = simd_gather_triangles(points, corners);
        simd_int targets = {0};
#pragma GCC unroll 8
        for (size_t lane = 0; lane < SIMD_WIDTH; lane++)
            targets[lane] = (int32_t)source->nearest[corners[3 * lane]];
        const subtriangles whole = {
            at.a, at.b, at.c, LANE_NUMBERS + (int32_t)face, targets, (simd_int){0} + AGE_STEP};
        push(walk, whole, whole.source < (int32_t)(first + count));
    }
}

/* What is known of a corner: its squared distance to the face, and how far it is beyond the cut. */
typedef struct corner_state {
    simd3 at;
    simd squared, beyond;
} corner_state;

SIMD_INLINE corner_state pick_corner(simd_int second, simd_int third, corner_state a, corner_state b,
                                     corner_state c)
{
    return (corner_state){simd3_pick(second, third, a.at, b.at, c.at),
                          simd_select(third, c.squared, simd_select(second, b.squared, a.squared)),
                          simd_select(third, c.beyond, simd_select(second, b.beyond, a.beyond))};
}

/* Where the cut crosses from `lone` to `other`; at `other` for a subtriangle that moves `whole`. */
SIMD_INLINE simd3 crossing(corner_state lone, corner_state other, simd_int whole)
{
    const simd part = simd_clamp(other.beyond / (other.beyond - lone.beyond), simd_of(0), simd_of(1));
    return simd3_fma(simd3_sub(lone.at, other.at), simd_keep(~whole, part), other.at);
}

typedef struct outcomes {
    simd allowed_squared, farthest_squared; /* the second is over the subtriangles that are done */
    simd_int source, age, some_done;
} outcomes;

SIMD_INLINE void finish_or_push(subtriangle_walk *walk, outcomes *outcomes, corner_state a, corner_state b,
                                corner_state c, simd_int target, simd_int present)
{
    const simd squared = max_of_three(a.squared, b.squared, c.squared);
    const simd_int done = squared <= outcomes->allowed_squared;
    outcomes->farthest_squared = simd_max(outcomes->farthest_squared, simd_keep(done & present, squared));
    outcomes->some_done |= done & present;
    push(walk, (subtriangles){a.at, b.at, c.at, outcomes->source, target, outcomes->age}, present & ~done);
}

/* Eight subtriangles on their way through a step. Its stages are separate loops over several of these: the
 * chain of one whole step is too long for the processor to overlap with the next. */
typedef struct step_batch {
    flat_triangles flat;
    corner_state corners[3], crossings[2];
    simd3 flat_at[3];
    outcomes outcomes;
    simd goal, limit, rounding, squared;
    simd_int face, neighbour, present, open, whole, stuck, over_slivers, b_farthest, c_farthest;
} step_batch;

SIMD_INLINE simd load_word(const subtriangle_stack *stack, size_t word, size_t first)
{
    return simd_load(&stack->rows[word][first]);
}

SIMD_INLINE void measure_corners(const subtriangle_walk *walk, size_t first, simd_int present,
                                 step_batch *batch)
{
    const subtriangle_stack *stack = &walk->stack;
    uint32_t faces[SIMD_WIDTH];
    batch->face = present & (simd_int)load_word(stack, TARGET_WORD, first);
    simd_store(faces, (simd)batch->face);
    const flat_triangles flat = batch->flat = gather_flats(walk->target, faces);
    simd squared = {0};
#pragma GCC unroll 3
    for (size_t i = 0; i < 3; i++) {
        const simd3 at =
            simd3_keep(present, (simd3){load_word(stack, 3 * i, first), load_word(stack, 3 * i + 1, first),
                                        load_word(stack, 3 * i + 2, first)});
        batch->corners[i].at = at;
        batch->flat_at[i] = flat_coordinates(&flat, at);
        batch->corners[i].squared = flat_distance_squared(&flat, batch->flat_at[i]);
        squared = simd_max(squared, batch->corners[i].squared);
    }
    const simd_int age = present & (simd_int)load_word(stack, AGE_WORD, first);
    const simd cuts = __builtin_convertvector(age, simd) * (1.0f / AGE_CUT) + 1;
    batch->rounding = simd_fma(cuts, simd_of(ROUNDING_PER_CUT), simd_of(ROUNDING));
    const simd_int eager = (age & (AGE_CUT - 1)) < (walk->errors ? EAGER_STEPS : 0);
    batch->goal = walk->goal * simd_select(eager, simd_of(EAGER_SHARE), simd_of(1));
    batch->limit = simd_of(walk->limit);
    for (size_t lane = 0; walk->errors && walk->limit < INFINITY && lane < SIMD_WIDTH; lane++)
        batch->limit[lane] =
            limit_between(walk, present[lane] ? stack->rows[SOURCE_WORD][first + lane] : 0, faces[lane]);
    const simd allowed = simd_min(batch->goal, batch->limit - batch->rounding),
               allowed_squared = allowed * simd_abs(allowed);
    const simd_int done = squared <= allowed_squared;
    batch->squared = squared;
    batch->present = present;
    batch->open = present & ~done;
    batch->outcomes = (outcomes){allowed_squared, simd_keep(present & done, squared),
                                 (simd_int)load_word(stack, SOURCE_WORD, first), age, present & done};
}

SIMD_INLINE void plan_cuts(const subtriangle_walk *walk, step_batch *batch)
{
    corner_state *corners = batch->corners;
    batch->b_farthest = corners[1].squared == batch->squared;
    batch->c_farthest = corners[2].squared == batch->squared;
    const simd3 farthest = simd3_pick(batch->b_farthest, batch->c_farthest, batch->flat_at[0],
                                      batch->flat_at[1], batch->flat_at[2]);
    const simd overhang = OVERHANG * batch->goal, reach = FAR_AWAY * (batch->flat.left + batch->flat.right);
    const cut_line cut = choose_cut(&batch->flat, farthest, overhang);
#pragma GCC unroll 3
    for (size_t i = 0; i < 3; i++)
        corners[i].beyond = beyond_line(&cut, batch->flat_at[i]);
    const simd_int sides = 3 * batch->face + cut.side;
    const int32_t *beyond = (const int32_t *)walk->target->beyond;
    batch->neighbour = (simd_int){beyond[sides[0]], beyond[sides[1]], beyond[sides[2]], beyond[sides[3]],
                                  beyond[sides[4]], beyond[sides[5]], beyond[sides[6]], beyond[sides[7]]};
    const simd_int whole = batch->whole = is_wholly_beyond(
        simd_min(simd_min(corners[0].beyond, corners[1].beyond), corners[2].beyond), overhang);
    const simd past = beyond_line(&cut, farthest);
    const simd_int steps = batch->outcomes.age & (AGE_CUT - 1);
    /* Shaving thin slices off a long subtriangle multiplies it, so after a few it is halved until it is
     * short. */
    const simd_int shaving =
        ~whole & (past > FAR_AWAY * cut.depth) & ((steps == 0) | (steps > MAX_STEPS / 3));
    batch->stuck =
        batch->open & (is_barely_beyond(past, overhang) | (steps >= MAX_STEPS) | shaving |
                       (whole & (batch->neighbour == batch->face)) | (batch->squared > reach * reach));
    /* Slicing is tried once: on a whole face, or where the tree has just chosen the target. */
    batch->over_slivers = batch->open & (steps <= AGE_STEP) & (past > cut.depth) &
                          (batch->flat.left + batch->flat.right > SLIVER * batch->flat.height);
}

SIMD_INLINE subtriangle subtriangle_in(const step_batch *batch, int lane)
{
    const int farthest = batch->c_farthest[lane] ? 2 : batch->b_farthest[lane] != 0;
    subtriangle taken = {.source = (local_index)batch->outcomes.source[lane],
                         .target = (local_index)batch->face[lane],
                         .age = (uint32_t)batch->outcomes.age[lane]};
    for (int i = 0; i < 3; i++) {
        const simd3 *at = &batch->corners[(farthest + i) % 3].at;
        memcpy(taken.corners[i], (float[]){at->x[lane], at->y[lane], at->z[lane]}, sizeof taken.corners[i]);
    }
    return taken;
}

/* Those that slicing does not finish go on as any other. */
static void try_slicing(subtriangle_walk *walk, step_batch *batch, size_t *work)
{
    for (unsigned lanes = simd_bits(batch->over_slivers); lanes; lanes &= lanes - 1) {
        const int lane = __builtin_ctz(lanes);
        const subtriangle whole = subtriangle_in(batch, lane);
        if (SIMD_NAME(bound_slices)(walk, &whole, work))
            batch->open[lane] = batch->stuck[lane] = 0;
    }
}

/* An eager subtriangle that is stuck within the real goal is done. */
SIMD_INLINE void accept_eager(const subtriangle_walk *walk, step_batch *batch)
{
    const simd allowed = simd_min(simd_of(walk->goal), batch->limit - batch->rounding);
    const simd_int accepted = batch->stuck & (batch->squared <= allowed * simd_abs(allowed));
    batch->outcomes.some_done |= accepted;
    batch->outcomes.farthest_squared =
        simd_select(accepted, batch->squared, batch->outcomes.farthest_squared);
    batch->open &= ~accepted;
    batch->stuck &= ~accepted;
}

static void set_aside(subtriangle_walk *walk, const step_batch *batch)
{
    for (unsigned stuck = simd_bits(batch->stuck); stuck; stuck &= stuck - 1)
        walk->stuck[walk->stuck_count++] = subtriangle_in(batch, __builtin_ctz(stuck));
}

/* Turns the corner that is alone on its side of the cut to the front. */
SIMD_INLINE void find_crossings(step_batch *batch)
{
    const corner_state a = batch->corners[0], b = batch->corners[1], c = batch->corners[2];
    const simd_int a_out = a.beyond > 0, b_out = b.beyond > 0, c_out = c.beyond > 0;
    const simd_int b_alone = (a_out ^ b_out) & (c_out ^ b_out), c_alone = (a_out ^ c_out) & (b_out ^ c_out);
    batch->corners[0] = pick_corner(b_alone, c_alone, a, b, c);
    batch->corners[1] = pick_corner(b_alone, c_alone, b, c, a);
    batch->corners[2] = pick_corner(b_alone, c_alone, c, a, b);
    batch->crossings[0].at = crossing(batch->corners[0], batch->corners[1], batch->whole);
    batch->crossings[1].at = crossing(batch->corners[0], batch->corners[2], batch->whole);
}

SIMD_INLINE void measure_crossings(step_batch *batch)
{
#pragma GCC unroll 2
    for (int i = 0; i < 2; i++)
        batch->crossings[i].squared =
            flat_distance_squared(&batch->flat, flat_coordinates(&batch->flat, batch->crossings[i].at));
}

/* A cut leaves a triangle at the lone corner, and two more on the other side. */
SIMD_INLINE void push_parts(subtriangle_walk *walk, step_batch *batch)
{
    const corner_state *corners = batch->corners, *crossings = batch->crossings;
    const simd_int whole = batch->whole, moving = batch->open & ~batch->stuck,
                   lone_out = (corners[0].beyond > 0) | whole;
    const simd_int first = ints_select(lone_out, batch->neighbour, batch->face),
                   rest = ints_select(lone_out, batch->face, batch->neighbour);
    batch->outcomes.age += AGE_STEP + (~whole & AGE_CUT);
    finish_or_push(walk, &batch->outcomes, corners[0], crossings[0], crossings[1], first, moving);
    finish_or_push(walk, &batch->outcomes, crossings[0], corners[1], corners[2], rest, moving & ~whole);
    finish_or_push(walk, &batch->outcomes, crossings[0], corners[2], crossings[1], rest, moving & ~whole);
}

size_t SIMD_NAME(bound_step)(subtriangle_walk *walk, size_t count)
{
    step_batch batches[SUBTRIANGLE_BATCH / SIMD_WIDTH];
    const size_t batch_count = (count + SIMD_WIDTH - 1) / SIMD_WIDTH;
    walk->stack.count -= count;
    walk->stuck_count = 0;
    size_t work = count;
    for (size_t i = 0; i < batch_count; i++)
        measure_corners(walk, walk->stack.count + SIMD_WIDTH * i,
                        LANE_NUMBERS < (int32_t)(count - SIMD_WIDTH * i), &batches[i]);
    for (size_t i = 0; i < batch_count; i++)
        plan_cuts(walk, &batches[i]);
    for (step_batch *at = batches; at < batches + batch_count; at++) {
        if (simd_bits(at->over_slivers))
            try_slicing(walk, at, &work);
        if (walk->errors)
            accept_eager(walk, at);
        if (simd_bits(at->stuck))
            set_aside(walk, at);
    }
    for (size_t i = 0; i < batch_count; i++)
        find_crossings(&batches[i]);
    for (size_t i = 0; i < batch_count; i++)
        measure_crossings(&batches[i]);
    simd bound = simd_of(walk->bound);
    for (step_batch *at = batches; at < batches + batch_count; at++) {
        push_parts(walk, at);
        const simd bounds = simd_keep(at->present, simd_sqrt(at->outcomes.farthest_squared) + at->rounding);
        bound = simd_max(bound, bounds);
        for (unsigned done = walk->errors ? simd_bits(at->outcomes.some_done) : 0; done; done &= done - 1) {
            const int lane = __builtin_ctz(done);
            note_face_error(walk, (local_index)at->outcomes.source[lane], (local_index)at->face[lane],
                            bounds[lane]);
        }
    }
    walk->bound = simd_greatest(bound)[0];
    return work;
}
