#include "measure/bound_shards.h"
#include "measure/flat_triangle.h"

/* Cuts are made this much of the goal outside an edge, which spares most shards some cuts. */
#define OVERHANG 0.35f
/* A corner this many face lengths away is found sooner by the tree than by walking. */
#define FAR_AWAY 6.0f

/* For a trail, shards aim this far below the goal in their first steps, so that each face's bound is its own.
 */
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
    const int_lanes from = ((int_lanes){0} + (int32_t)walk->packings[bits]) >> 4 * LANE_NUMBERS;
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

static void set_aside(shard_walk *walk, const uint32_t (*rows)[SHARD_BATCH], size_t first, unsigned stuck,
                      unsigned b_farthest, unsigned c_farthest)
{
    for (; stuck; stuck &= stuck - 1) {
        const size_t lane = (size_t)__builtin_ctz(stuck),
                     turn = c_farthest >> lane & 1 ? 2 : b_farthest >> lane & 1;
        uint32_t words[SHARD_WORDS];
        for (size_t word = 0; word < SHARD_WORDS; word++)
            words[word] = rows[word < 9 ? (word + 3 * turn) % 9 : word][first + lane];
        memcpy(&walk->stuck[walk->stuck_count++], words, sizeof words);
    }
}

LANES_INLINE lanes3 load_corner(const uint32_t (*rows)[SHARD_BATCH], size_t first)
{
    return (lanes3){lanes_load(&rows[0][first]), lanes_load(&rows[1][first]), lanes_load(&rows[2][first])};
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
LANES_INLINE corner_state crossing(const flat_triangles *flat, corner_state lone, corner_state other,
                                   int_lanes whole)
{
    const lanes part = lanes_keep(
        ~whole, lanes_clamp(other.beyond / (other.beyond - lone.beyond), lanes_of(0), lanes_of(1)));
    const lanes3 at = lanes3_fma(lanes3_sub(lone.at, other.at), part, other.at);
    return (corner_state){at, flat_distance_squared(flat, flat_coordinates(flat, at)), {0}};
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

/* Cutting leaves a triangle at the corner that is alone on its side, and two more on the other. */
LANES_INLINE void cut_and_push(shard_walk *walk, verdicts *verdicts, const flat_triangles *flat,
                               const corner_state corners[3], int_lanes face, int_lanes neighbour,
                               int_lanes whole, int_lanes present)
{
    const corner_state a = corners[0], b = corners[1], c = corners[2];
    const int_lanes a_out = a.beyond > 0, b_out = b.beyond > 0, c_out = c.beyond > 0;
    const int_lanes b_alone = (a_out ^ b_out) & (c_out ^ b_out), c_alone = (a_out ^ c_out) & (b_out ^ c_out);
    const corner_state lone = pick_corner(b_alone, c_alone, a, b, c),
                       second = pick_corner(b_alone, c_alone, b, c, a),
                       third = pick_corner(b_alone, c_alone, c, a, b);
    const corner_state near = crossing(flat, lone, second, whole), far = crossing(flat, lone, third, whole);
    const int_lanes lone_out = (lone.beyond > 0) | whole, rest = ints_select(lone_out, face, neighbour);
    verdicts->age += AGE_STEP + (~whole & AGE_CUT);
    finish_or_push(walk, verdicts, lone, near, far, ints_select(lone_out, neighbour, face), present);
    finish_or_push(walk, verdicts, near, second, third, rest, present & ~whole);
    finish_or_push(walk, verdicts, near, third, far, rest, present & ~whole);
}

/* Gives a bound, rounding included, on the shards that are done. */
LANES_INLINE lanes step_eight(shard_walk *walk, const uint32_t (*rows)[SHARD_BATCH], size_t first,
                              int_lanes present)
{
    const int_lanes face = (int_lanes)lanes_load(&rows[10][first]),
                    age = (int_lanes)lanes_load(&rows[11][first]);
    const flat_triangles flat = gather_flats(walk->target, &rows[10][first]);
    corner_state corners[3];
    lanes3 flat_at[3];
#pragma GCC unroll 3
    for (size_t i = 0; i < 3; i++) {
        corners[i].at = load_corner(rows + 3 * i, first);
        flat_at[i] = flat_coordinates(&flat, corners[i].at);
        corners[i].squared = flat_distance_squared(&flat, flat_at[i]);
    }
    const lanes cuts = __builtin_convertvector(age, lanes) * (1.0f / AGE_CUT) + 1;
    const lanes rounding = lanes_fma(cuts, lanes_of(ROUNDING_PER_CUT), lanes_of(ROUNDING));
    const int_lanes steps = age & (AGE_CUT - 1), eager = steps < (walk->trail ? EAGER_STEPS : 0);
    const lanes goal = walk->goal * lanes_select(eager, lanes_of(EAGER_SHARE), lanes_of(1));
    const lanes allowed = lanes_min(goal, walk->limit - rounding);
    const lanes squared = max_of_three(corners[0].squared, corners[1].squared, corners[2].squared);
    verdicts verdicts = {allowed * lanes_abs(allowed), {0}, (int_lanes)lanes_load(&rows[9][first]), age, {0}};
    const int_lanes open = present & ~(squared <= verdicts.allowed_squared);
    verdicts.some_done = present & ~open;
    verdicts.farthest_squared = lanes_keep(verdicts.some_done, squared);

    if (lanes_bits(open)) {
        const int_lanes b_farthest = corners[1].squared == squared,
                        c_farthest = corners[2].squared == squared;
        const lanes3 farthest = lanes3_pick(b_farthest, c_farthest, flat_at[0], flat_at[1], flat_at[2]);
        const lanes overhang = OVERHANG * goal, reach = FAR_AWAY * (flat.left + flat.right);
        const cut_line cut = choose_cut(&flat, farthest, overhang);
#pragma GCC unroll 3
        for (size_t i = 0; i < 3; i++)
            corners[i].beyond = beyond_line(&cut, flat_at[i]);
        const int_lanes sides = 3 * face + cut.side;
        int_lanes neighbour = {0};
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            neighbour[lane] = (int32_t)walk->target->beyond[sides[lane]];
        const int_lanes whole =
            lanes_min(lanes_min(corners[0].beyond, corners[1].beyond), corners[2].beyond) > -2 * overhang;
        const lanes past = beyond_line(&cut, farthest);
        /* Shaving thin slices off a long shard multiplies it, so after a few it is halved until it is short.
         */
        const int_lanes shaving =
            ~whole & (past > FAR_AWAY * cut.depth) & ((steps == 0) | (steps > MAX_STEPS / 3));
        const int_lanes stuck = (past <= 0.2f * overhang) | (steps >= MAX_STEPS) | shaving |
                                (whole & (neighbour == face)) | (squared > reach * reach);
        cut_and_push(walk, &verdicts, &flat, corners, face, neighbour, whole, open & ~stuck);
        const int_lanes content = open & stuck & eager & (squared <= walk->goal * walk->goal);
        verdicts.some_done |= content;
        verdicts.farthest_squared = lanes_select(content, squared, verdicts.farthest_squared);
        if (lanes_bits(open & stuck & ~content))
            set_aside(walk, rows, first, lanes_bits(open & stuck & ~content), lanes_bits(b_farthest),
                      lanes_bits(c_farthest));
    }
    const lanes bounds = lanes_keep(present, lanes_sqrt(verdicts.farthest_squared) + rounding);
    for (unsigned done = walk->trail ? lanes_bits(verdicts.some_done) : 0; done; done &= done - 1) {
        const size_t lane = (size_t)__builtin_ctz(done);
        leave_trail(walk, rows[9][first + lane], rows[10][first + lane], bounds[lane]);
    }
    return bounds;
}

void LANES_NAME(bound_step)(shard_walk *walk, size_t count)
{
    /* Working on a copy keeps the eights independent, so that the processor overlaps them. */
    _Alignas(32) uint32_t rows[SHARD_WORDS][SHARD_BATCH];
    walk->stack.count -= count;
    walk->stuck_count = 0;
    for (size_t first = 0; first < count; first += LANES) {
        const int_lanes present = LANE_NUMBERS < (int32_t)(count - first);
#pragma GCC unroll 12
        for (int word = 0; word < SHARD_WORDS; word++)
            lanes_store(&rows[word][first],
                        lanes_keep(present, lanes_load(&walk->stack.rows[word][walk->stack.count + first])));
    }
    lanes bound = lanes_of(walk->bound);
    for (size_t first = 0; first < count; first += LANES)
        bound = lanes_max(bound, step_eight(walk, (const uint32_t(*)[SHARD_BATCH])rows, first,
                                            LANE_NUMBERS < (int32_t)(count - first)));
    walk->bound = -lanes_least(-bound)[0];
}
