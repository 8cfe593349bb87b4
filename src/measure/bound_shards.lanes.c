#include "measure/bound_shards.h"
#include "measure/flat_triangle.h"
#include "measure/packing.h"

/* Cuts are made this much of the goal outside an edge, which spares most shards some cuts. */
#define OVERHANG 0.33f
/* A corner this many face lengths away is found sooner by the tree than by walking. */
#define FAR_AWAY 6.0f

/* For a trail, shards aim this far below the goal at first, so that each face's bound is its own. */
#define EAGER_SHARE 0.25f
enum { EAGER_STEPS = 6 };

typedef struct shards {
    lanes3 a, b, c;
    int_lanes source, target, age;
} shards;

/* The points with x * normal_x + y * normal_y > offset, in flat coordinates, lie beyond `side`. */
typedef struct cut_line {
    lanes normal_x, normal_y, offset;
    lanes depth; /* of the face, behind the line */
    int_lanes side;
} cut_line;

LANES_INLINE int_lanes ints_select(int_lanes mask, int_lanes yes, int_lanes no)
{
    return (int_lanes)lanes_select(mask, (lanes)yes, (lanes)no);
}

LANES_INLINE lanes max_of_three(lanes a, lanes b, lanes c)
{
    return lanes_max(lanes_max(a, b), c);
}

/* Past the last face, lanes repeat it. */
LANES_INLINE void load_corners(const nearest_index *index, size_t first, uint32_t corners[3 * LANES])
{
    if (first + LANES <= index->face_count) {
        memcpy(corners, &index->corners[3 * first], 3 * sizeof *corners * LANES);
        return;
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        const size_t face = first + lane < index->face_count ? first + lane : index->face_count - 1;
        memcpy(&corners[3 * lane], &index->corners[3 * face], 3 * sizeof *corners);
    }
}

void LANES_NAME(bound_lay_flat)(const bound_surface *surface)
{
    for (size_t first = 0; first < surface->index.face_count; first += LANES) {
        uint32_t corners[3 * LANES];
        load_corners(&surface->index, first, corners);
        const flat_triangles flat = flat_from_faces((const quad *)surface->index.points, corners);
        const lanes4 parts[4] = {
            flat.x, flat.y, flat.z, {{flat.left, flat.right, flat.height}, (lanes)flat.base}};
#pragma GCC unroll 4
        for (size_t part = 0; part < 4; part++) {
            quad quads[LANES];
            lanes_to_quads(parts[part], quads);
#pragma GCC unroll 8
            for (size_t lane = 0; lane < LANES; lane++)
                ((quad *)surface->flats)[4 * (first + lane) + part] = quads[lane];
        }
    }
}

LANES_INLINE flat_triangles gather_flats(const bound_surface *surface, const uint32_t faces[LANES])
{
    const quad *table = (const quad *)surface->flats;
    const lanes4 shape = lanes_gather(table + 3, 4, faces, 1);
    return (flat_triangles){lanes_gather(table, 4, faces, 1),
                            lanes_gather(table + 1, 4, faces, 1),
                            lanes_gather(table + 2, 4, faces, 1),
                            shape.xyz.x,
                            shape.xyz.y,
                            shape.xyz.z,
                            (int_lanes)shape.w};
}

LANES_INLINE void push(shard_walk *walk, shards shards, int_lanes wanted)
{
    const unsigned bits = lanes_bits(wanted);
    const int_lanes from = packing_of(bits);
    const lanes words[SHARD_WORDS] = {
        shards.a.x, shards.a.y, shards.a.z, shards.b.x,           shards.b.y,           shards.b.z,
        shards.c.x, shards.c.y, shards.c.z, (lanes)shards.source, (lanes)shards.target, (lanes)shards.age};
    const size_t top = walk->stack.count;
#pragma GCC unroll 12
    for (int word = 0; word < SHARD_WORDS; word++)
        lanes_store(&walk->stack.rows[word][top], lanes_permute(words[word], from));
    walk->stack.count = top + (size_t)__builtin_popcount(bits);
}

void LANES_NAME(bound_seed)(shard_walk *walk, uint32_t first, uint32_t count)
{
    const bound_surface *source = walk->source;
    const quad *points = (const quad *)source->index.points;
    for (uint32_t face = first; face < first + count; face += LANES) {
        uint32_t corners[3 * LANES];
        load_corners(&source->index, face, corners);
        shards whole = {lanes_gather(points, 1, corners, 3).xyz,
                        lanes_gather(points, 1, corners + 1, 3).xyz,
                        lanes_gather(points, 1, corners + 2, 3).xyz,
                        LANE_NUMBERS + (int32_t)face,
                        {0},
                        (int_lanes){0} + AGE_STEP};
#pragma GCC unroll 8
        for (size_t lane = 0; lane < LANES; lane++)
            whole.target[lane] = (int32_t)source->nearest[corners[3 * lane]];
        push(walk, whole, whole.source < (int32_t)(first + count));
    }
}

LANES_INLINE lanes beyond_line(const cut_line *line, lanes3 at)
{
    return lanes_fma(at.x, line->normal_x, lanes_fma(at.y, line->normal_y, -line->offset));
}

/* The line that parts `corner` from the face: along the side that it is farthest beyond, or else across the
 * tip, since a sharp tip's sides run on together for a long way. */
LANES_INLINE cut_line choose_cut(const flat_triangles *flat, lanes3 corner, lanes overhang)
{
    const lanes zero = {0}, height = flat->height;
    const int_lanes on_left = corner.x < 0;
    const lanes width = lanes_select(on_left, flat->left, flat->right),
                sign = lanes_select(on_left, lanes_of(-1), lanes_of(1));
    const lanes unit = 1 / lanes_sqrt(lanes_fma(width, width, lanes_fma(height, height, lanes_of(FLT_MIN))));
    const cut_line slope = {sign * height * unit, width * unit, width * height * unit, {0}, {0}};
    const lanes length = flat->left + flat->right;
    const lanes past_slope = beyond_line(&slope, corner);
    const int_lanes base = -corner.y > past_slope, tip = lanes_max(-corner.y, past_slope) <= 1.25f * overhang;
    const int_lanes side = flat->base + (~base & (1 - on_left));
    return (cut_line){lanes_select(tip, sign, lanes_select(base, zero, slope.normal_x)),
                      lanes_keep(~tip, lanes_select(base, lanes_of(-1), slope.normal_y)),
                      lanes_select(tip, width, lanes_select(base, zero, slope.offset)) + overhang,
                      lanes_select(tip, length, lanes_select(base, height, length * height * unit)) +
                          2 * overhang,
                      side - ((side > 2) & 3)};
}

/* What is known of a corner: its squared distance to the face, and how far it is beyond the cut. */
typedef struct corner_state {
    lanes3 at;
    lanes squared, beyond;
} corner_state;

LANES_INLINE corner_state pick_corner(int_lanes second, int_lanes third, corner_state a, corner_state b,
                                      corner_state c)
{
    return (corner_state){lanes3_pick(second, third, a.at, b.at, c.at),
                          lanes_select(third, c.squared, lanes_select(second, b.squared, a.squared)),
                          lanes_select(third, c.beyond, lanes_select(second, b.beyond, a.beyond))};
}

/* Where the cut crosses from `lone` to `other`; at `other` for a shard that moves `whole`. */
LANES_INLINE lanes3 crossing(corner_state lone, corner_state other, int_lanes whole)
{
    const lanes part = lanes_clamp(other.beyond / (other.beyond - lone.beyond), lanes_of(0), lanes_of(1));
    return lanes3_fma(lanes3_sub(lone.at, other.at), lanes_keep(~whole, part), other.at);
}

typedef struct verdicts {
    lanes allowed_squared, farthest_squared; /* the second is over the shards that are done */
    int_lanes source, age, some_done;
} verdicts;

LANES_INLINE void finish_or_push(shard_walk *walk, verdicts *verdicts, corner_state a, corner_state b,
                                 corner_state c, int_lanes target, int_lanes present)
{
    const lanes squared = max_of_three(a.squared, b.squared, c.squared);
    const int_lanes done = squared <= verdicts->allowed_squared;
    verdicts->farthest_squared = lanes_max(verdicts->farthest_squared, lanes_keep(done & present, squared));
    verdicts->some_done |= done & present;
    push(walk, (shards){a.at, b.at, c.at, verdicts->source, target, verdicts->age}, present & ~done);
}

/* Eight shards on their way through a step. Its stages are separate loops over several of these: the chain of
 * one whole step is too long for the processor to overlap with the next. */
typedef struct octet {
    flat_triangles flat;
    corner_state corners[3], crossings[2];
    lanes3 flat_at[3];
    verdicts verdicts;
    lanes goal, rounding, squared;
    int_lanes face, neighbour, present, open, whole, stuck, b_farthest, c_farthest;
} octet;

LANES_INLINE lanes load_word(const shard_stack *stack, size_t word, size_t first)
{
    return lanes_load(&stack->rows[word][first]);
}

LANES_INLINE void measure_corners(const shard_walk *walk, size_t first, int_lanes present, octet *octet)
{
    const shard_stack *stack = &walk->stack;
    uint32_t faces[LANES];
    octet->face = present & (int_lanes)load_word(stack, TARGET_WORD, first);
    lanes_store(faces, (lanes)octet->face);
    const flat_triangles flat = octet->flat = gather_flats(walk->target, faces);
    lanes squared = {0};
#pragma GCC unroll 3
    for (size_t i = 0; i < 3; i++) {
        const lanes3 at =
            lanes3_keep(present, (lanes3){load_word(stack, 3 * i, first), load_word(stack, 3 * i + 1, first),
                                          load_word(stack, 3 * i + 2, first)});
        octet->corners[i].at = at;
        octet->flat_at[i] = flat_coordinates(&flat, at);
        octet->corners[i].squared = flat_distance_squared(&flat, octet->flat_at[i]);
        squared = lanes_max(squared, octet->corners[i].squared);
    }
    const int_lanes age = present & (int_lanes)load_word(stack, AGE_WORD, first);
    const lanes cuts = __builtin_convertvector(age, lanes) * (1.0f / AGE_CUT) + 1;
    octet->rounding = lanes_fma(cuts, lanes_of(ROUNDING_PER_CUT), lanes_of(ROUNDING));
    const int_lanes eager = (age & (AGE_CUT - 1)) < (walk->trail ? EAGER_STEPS : 0);
    octet->goal = walk->goal * lanes_select(eager, lanes_of(EAGER_SHARE), lanes_of(1));
    const lanes allowed = lanes_min(octet->goal, walk->limit - octet->rounding),
                allowed_squared = allowed * lanes_abs(allowed);
    const int_lanes done = squared <= allowed_squared;
    octet->squared = squared;
    octet->present = present;
    octet->open = present & ~done;
    octet->verdicts = (verdicts){allowed_squared, lanes_keep(present & done, squared),
                                 (int_lanes)load_word(stack, SOURCE_WORD, first), age, present & done};
}

LANES_INLINE void plan_cuts(const shard_walk *walk, octet *octet)
{
    corner_state *corners = octet->corners;
    octet->b_farthest = corners[1].squared == octet->squared;
    octet->c_farthest = corners[2].squared == octet->squared;
    const lanes3 farthest = lanes3_pick(octet->b_farthest, octet->c_farthest, octet->flat_at[0],
                                        octet->flat_at[1], octet->flat_at[2]);
    const lanes overhang = OVERHANG * octet->goal, reach = FAR_AWAY * (octet->flat.left + octet->flat.right);
    const cut_line cut = choose_cut(&octet->flat, farthest, overhang);
#pragma GCC unroll 3
    for (size_t i = 0; i < 3; i++)
        corners[i].beyond = beyond_line(&cut, octet->flat_at[i]);
    const int_lanes sides = 3 * octet->face + cut.side;
    const int32_t *beyond = (const int32_t *)walk->target->beyond;
    octet->neighbour = (int_lanes){beyond[sides[0]], beyond[sides[1]], beyond[sides[2]], beyond[sides[3]],
                                   beyond[sides[4]], beyond[sides[5]], beyond[sides[6]], beyond[sides[7]]};
    const int_lanes whole = octet->whole =
        lanes_min(lanes_min(corners[0].beyond, corners[1].beyond), corners[2].beyond) > -2 * overhang;
    const lanes past = beyond_line(&cut, farthest);
    const int_lanes steps = octet->verdicts.age & (AGE_CUT - 1);
    /* Shaving thin slices off a long shard multiplies it, so after a few it is halved until it is short. */
    const int_lanes shaving =
        ~whole & (past > FAR_AWAY * cut.depth) & ((steps == 0) | (steps > MAX_STEPS / 3));
    octet->stuck =
        octet->open & ((past <= 0.2f * overhang) | (steps >= MAX_STEPS) | shaving |
                       (whole & (octet->neighbour == octet->face)) | (octet->squared > reach * reach));
}

/* An eager shard that is stuck within the real goal is done. */
LANES_INLINE void excuse_eager(const shard_walk *walk, octet *octet)
{
    const lanes allowed = lanes_min(lanes_of(walk->goal), walk->limit - octet->rounding);
    const int_lanes content = octet->stuck & (octet->squared <= allowed * lanes_abs(allowed));
    octet->verdicts.some_done |= content;
    octet->verdicts.farthest_squared =
        lanes_select(content, octet->squared, octet->verdicts.farthest_squared);
    octet->open &= ~content;
    octet->stuck &= ~content;
}

static void set_aside(shard_walk *walk, const octet *octet)
{
    for (unsigned stuck = lanes_bits(octet->stuck); stuck; stuck &= stuck - 1) {
        const int lane = __builtin_ctz(stuck),
                  farthest = octet->c_farthest[lane] ? 2 : octet->b_farthest[lane] != 0;
        shard *aside = &walk->stuck[walk->stuck_count++];
        *aside = (shard){.source = (local_index)octet->verdicts.source[lane],
                         .age = (uint32_t)octet->verdicts.age[lane]};
        for (int i = 0; i < 3; i++) {
            const lanes3 *at = &octet->corners[(farthest + i) % 3].at;
            memcpy(aside->corners[i], (float[]){at->x[lane], at->y[lane], at->z[lane]},
                   sizeof aside->corners[i]);
        }
    }
}

/* Turns the corner that is alone on its side of the cut to the front. */
LANES_INLINE void find_crossings(octet *octet)
{
    const corner_state a = octet->corners[0], b = octet->corners[1], c = octet->corners[2];
    const int_lanes a_out = a.beyond > 0, b_out = b.beyond > 0, c_out = c.beyond > 0;
    const int_lanes b_alone = (a_out ^ b_out) & (c_out ^ b_out), c_alone = (a_out ^ c_out) & (b_out ^ c_out);
    octet->corners[0] = pick_corner(b_alone, c_alone, a, b, c);
    octet->corners[1] = pick_corner(b_alone, c_alone, b, c, a);
    octet->corners[2] = pick_corner(b_alone, c_alone, c, a, b);
    octet->crossings[0].at = crossing(octet->corners[0], octet->corners[1], octet->whole);
    octet->crossings[1].at = crossing(octet->corners[0], octet->corners[2], octet->whole);
}

LANES_INLINE void measure_crossings(octet *octet)
{
#pragma GCC unroll 2
    for (int i = 0; i < 2; i++)
        octet->crossings[i].squared =
            flat_distance_squared(&octet->flat, flat_coordinates(&octet->flat, octet->crossings[i].at));
}

/* A cut leaves a triangle at the lone corner, and two more on the other side. */
LANES_INLINE void push_parts(shard_walk *walk, octet *octet)
{
    const corner_state *corners = octet->corners, *crossings = octet->crossings;
    const int_lanes whole = octet->whole, moving = octet->open & ~octet->stuck,
                    lone_out = (corners[0].beyond > 0) | whole;
    const int_lanes first = ints_select(lone_out, octet->neighbour, octet->face),
                    rest = ints_select(lone_out, octet->face, octet->neighbour);
    octet->verdicts.age += AGE_STEP + (~whole & AGE_CUT);
    finish_or_push(walk, &octet->verdicts, corners[0], crossings[0], crossings[1], first, moving);
    finish_or_push(walk, &octet->verdicts, crossings[0], corners[1], corners[2], rest, moving & ~whole);
    finish_or_push(walk, &octet->verdicts, crossings[0], corners[2], crossings[1], rest, moving & ~whole);
}

void LANES_NAME(bound_step)(shard_walk *walk, size_t count)
{
    octet octets[SHARD_BATCH / LANES];
    const size_t octet_count = (count + LANES - 1) / LANES;
    walk->stack.count -= count;
    walk->stuck_count = 0;
    for (size_t i = 0; i < octet_count; i++)
        measure_corners(walk, walk->stack.count + LANES * i, LANE_NUMBERS < (int32_t)(count - LANES * i),
                        &octets[i]);
    for (size_t i = 0; i < octet_count; i++)
        plan_cuts(walk, &octets[i]);
    for (octet *at = octets; at < octets + octet_count; at++) {
        if (walk->trail)
            excuse_eager(walk, at);
        if (lanes_bits(at->stuck))
            set_aside(walk, at);
    }
    for (size_t i = 0; i < octet_count; i++)
        find_crossings(&octets[i]);
    for (size_t i = 0; i < octet_count; i++)
        measure_crossings(&octets[i]);
    lanes bound = lanes_of(walk->bound);
    for (octet *at = octets; at < octets + octet_count; at++) {
        push_parts(walk, at);
        const lanes bounds =
            lanes_keep(at->present, lanes_sqrt(at->verdicts.farthest_squared) + at->rounding);
        bound = lanes_max(bound, bounds);
        for (unsigned done = walk->trail ? lanes_bits(at->verdicts.some_done) : 0; done; done &= done - 1) {
            const int lane = __builtin_ctz(done);
            leave_trail(walk, (local_index)at->verdicts.source[lane], (local_index)at->face[lane],
                        bounds[lane]);
        }
    }
    walk->bound = -lanes_least(-bound)[0];
}
