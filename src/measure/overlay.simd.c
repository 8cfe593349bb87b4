/* Two meshes with one boundary, whose faces all face one way, cover the same part of the plane. So each point
 * of either has one of the other straight above or below it. That gap is linear where two faces overlap, and
 * so is largest at a vertex or where two edges cross. Positions in the plane are rounded to 15 bits, which
 * makes every test exact and is counted in the bound. */
#include "measure/overlay.h"
#include "measure/geometry.h"
#include "mesh/simd.h"

/* Under 2^15, so that twice a face's area fits an int32_t. */
#define PLANE_STEPS 32000.0
/* Rounding moves both meshes by up to half a step's diagonal; the rest covers the floats. */
#define ROUNDING_STEPS 1.5f
/* The bound may exceed the gap along the normal by this factor, which is chosen. */
#define LOOSEST 1.5f

/* Faces are boxed along x, y and both diagonals. Each RUN of fine faces, a meshlet's worth, scans all the
 * coarse ones, so the work is quadratic and MOST_FACES caps it. That and the last two are chosen. */
enum { DIRECTIONS = 4, MOST_FACES = 1 << 14, RUN = 128, BINS = 64, PAIR_BATCH = 512 };

typedef struct plane_frame {
    double origin[3], axes[3][3];
} plane_frame;

/* In steps of the plane. */
typedef struct height_field {
    const mesh *mesh;
    float4 *points;
    float4 *faces; /* two each: the corners' x | y << 16 and the cosine; their z and twice the area */
    float *lower[DIRECTIONS], *upper[DIRECTIONS]; /* of each face; empty up to a multiple of eight */
} height_field;

static bool normalize(double vector[3])
{
    const double length = sqrt(dot3(vector, vector));
    for (int axis = 0; axis < 3; axis++)
        vector[axis] /= length;
    return length > 0 && isfinite(length);
}

/* The third axis is the mean normal of a sample of the faces. */
static bool choose_frame(const mesh *mesh, plane_frame *frame)
{
    *frame = (plane_frame){0};
    memcpy(frame->origin, mesh->vertices[0].position, sizeof frame->origin);
    double *up = frame->axes[2];
    for (size_t face = 0; face < mesh->face_count; face += mesh->face_count / 256 + 1) {
        double normal[3];
        face_normal(mesh, face, normal);
        for (int axis = 0; axis < 3; axis++)
            up[axis] += normal[axis];
    }
    if (!normalize(up))
        return false;
    cross3(fabs(up[0]) < 0.5 ? (double[3]){1, 0, 0} : (double[3]){0, 1, 0}, up, frame->axes[0]);
    normalize(frame->axes[0]);
    cross3(up, frame->axes[0], frame->axes[1]);
    return true;
}

/* Also widens `extremes`, which holds the least of each coordinate, and of its negative. */
static void project(const height_field *field, const plane_frame *frame, simd *extremes)
{
    float4 columns[3];
    for (int axis = 0; axis < 3; axis++)
        columns[axis] =
            (float4){(float)frame->axes[0][axis], (float)frame->axes[1][axis], (float)frame->axes[2][axis]};
    simd least = *extremes;
    for (local_index v = 0; v < field->mesh->vertex_count; v++) {
        const double *at = field->mesh->vertices[v].position;
        field->points[v] = columns[0] * (float)(at[0] - frame->origin[0]) +
                           columns[1] * (float)(at[1] - frame->origin[1]) +
                           columns[2] * (float)(at[2] - frame->origin[2]);
        least = simd_min(least, simd_pair(field->points[v], -field->points[v]));
    }
    *extremes = least;
}

/* Rounds to the steps. Returns a hash of the boundary, in which each inner edge cancels its twin. */
static uint64_t round_to_steps(const height_field *field, float4 lower, float scale, uint64_t (*hashes)[2])
{
    const float4 whole = {0x1p23f, 0x1p23f, 0, 0};
    for (local_index v = 0; v < field->mesh->vertex_count; v++) {
        const float4 point = field->points[v] = (field->points[v] - lower) * scale + whole - whole;
        hashes[v][0] = hash_mix((uint64_t)((int64_t)point[0] << 16 | (int64_t)point[1]) + 1);
        hashes[v][1] = hash_mix(hashes[v][0]);
    }
    uint64_t boundary = 0;
    const local_index *face = field->mesh->corners;
    for (const local_index *end = face + 3 * (size_t)field->mesh->face_count; face < end; face += 3) {
        const uint64_t *a = hashes[face[0]], *b = hashes[face[1]], *c = hashes[face[2]];
        boundary += (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
    }
    return boundary;
}

SIMD_INLINE simd_int to_ints(simd a)
{
    return __builtin_convertvector(a, simd_int);
}

SIMD_INLINE simd to_floats(simd_int a)
{
    return __builtin_convertvector(a, simd);
}

SIMD_INLINE void store_span(const height_field *field, int axis, size_t first, simd_int used, simd a, simd b,
                            simd c)
{
    simd_store(field->lower[axis] + first,
               simd_select(used, simd_min(simd_min(a, b), c), simd_of(3 * PLANE_STEPS)));
    simd_store(field->upper[axis] + first,
               simd_select(used, simd_max(simd_max(a, b), c), simd_of(-2 * PLANE_STEPS)));
}

/* False when a face turns away, or has no area in the plane. */
static bool prepare_faces(const height_field *field)
{
    const uint32_t count = field->mesh->face_count;
    for (uint32_t first = 0; first < count; first += SIMD_WIDTH) {
        uint32_t last[3 * SIMD_WIDTH] = {0};
        const uint32_t *corners = field->mesh->corners + 3 * (size_t)first;
        if (first + SIMD_WIDTH > count)
            corners = memcpy(last, corners, sizeof(uint32_t[3]) * (count - first));
        const simd_int used = LANE_NUMBERS < (int32_t)(count - first);
        const simd_triangles at = simd_gather_triangles(field->points, corners);
        const simd3 a = at.a, b = at.b, c = at.c;
        const simd3 ab = simd3_sub(b, a), ac = simd3_sub(c, a), normal = simd3_cross(ab, ac);
        const simd_int area = to_ints(ab.x) * to_ints(ac.y) - to_ints(ab.y) * to_ints(ac.x);
        if (simd_bits(used & (area <= 0)))
            return false;
        const simd3 places = {(simd)(to_ints(a.x) | to_ints(a.y) << 16),
                              (simd)(to_ints(b.x) | to_ints(b.y) << 16),
                              (simd)(to_ints(c.x) | to_ints(c.y) << 16)};
        float4 halves[2][SIMD_WIDTH];
        simd_to_float4((simd4){places, normal.z / simd_sqrt(simd3_dot(normal, normal))}, halves[0]);
        simd_to_float4((simd4){{a.z, b.z, c.z}, (simd)area}, halves[1]);
        for (size_t i = 0; i < (size_t)2 * SIMD_WIDTH; i++)
            field->faces[2 * (size_t)first + i] = halves[i % 2][i / 2];
        store_span(field, 0, first, used, a.x, b.x, c.x);
        store_span(field, 1, first, used, a.y, b.y, c.y);
        store_span(field, 2, first, used, a.x + a.y, b.x + b.y, c.x + c.y);
        store_span(field, 3, first, used, a.x - a.y, b.x - b.y, c.x - c.y);
    }
    return true;
}

typedef struct projected_faces {
    simd_int x[3], y[3], area;
    simd z[3], cosine;
} projected_faces;

SIMD_INLINE projected_faces gather_faces(const height_field *field, const uint32_t *numbers)
{
    const simd4 places = simd_gather(field->faces, 2, numbers, 1),
                heights = simd_gather(field->faces + 1, 2, numbers, 1);
    const simd_int a = (simd_int)places.xyz.x, b = (simd_int)places.xyz.y, c = (simd_int)places.xyz.z;
    return (projected_faces){{a & 0xffff, b & 0xffff, c & 0xffff},
                             {a >> 16, b >> 16, c >> 16},
                             (simd_int)heights.w,
                             {heights.xyz.x, heights.xyz.y, heights.xyz.z},
                             places.w};
}

/* Twice the area of a side and a corner of the other face: negative where the corner is outside. */
SIMD_INLINE simd_int side_area(const projected_faces *face, int side, const projected_faces *other,
                               int corner)
{
    return (face->x[side + 1] - face->x[side]) * (other->y[corner] - face->y[side]) -
           (face->y[side + 1] - face->y[side]) * (other->x[corner] - face->x[side]);
}

/* NaN where the mask does not hold, which simd_max passes over in its first argument. */
SIMD_INLINE simd gap_where(simd_int mask, simd difference)
{
    return (simd)((simd_int)simd_abs(difference) | ~mask);
}

/* For a corner with these side areas, if it is inside the face. */
SIMD_INLINE simd corner_gap(const projected_faces *face, const simd_int areas[3], simd z)
{
    const simd rise = simd_fma(to_floats(areas[2]), face->z[1] - face->z[0],
                               to_floats(areas[0]) * (face->z[2] - face->z[0]));
    const simd gap = simd_fma(rise, 1 / to_floats(face->area), face->z[0] - z);
    return gap_where((areas[0] | areas[1] | areas[2]) >= 0, gap);
}

/* The largest gap over the overlap of each pair; negative where there is none. */
SIMD_INLINE simd pair_gaps(const projected_faces *a, const projected_faces *b)
{
    simd_int in_b[3][3], in_a[3][3]; /* by a corner of one face, and a side of the other */
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        in_b[i][0] = side_area(b, 0, a, i);
        in_b[i][1] = side_area(b, 1, a, i);
        in_b[i][2] = b->area - in_b[i][0] - in_b[i][1];
    }
    in_a[0][0] = side_area(a, 0, b, 0);
    in_a[0][1] = side_area(a, 1, b, 0);
    in_a[0][2] = a->area - in_a[0][0] - in_a[0][1];
    simd gap = simd_of(-1);
#pragma GCC unroll 9
    for (int sides = 0; sides < 9; sides++) {
        const int j = sides / 3, i = sides % 3, next_i = (i + 1) % 3, next_j = (j + 1) % 3;
        const simd_int turn = in_b[i][j] - in_b[next_i][j];
        if (next_j)
            in_a[next_j][i] = in_a[j][i] + turn;
        /* Sides that merely touch do so at a corner, which is measured below. */
        const simd_int crossing = ((in_b[i][j] ^ in_b[next_i][j]) & (in_a[j][i] ^ in_a[next_j][i])) < 0;
        const simd rise = simd_fma(to_floats(in_b[i][j]), a->z[next_i] - a->z[i],
                                   to_floats(in_a[j][i]) * (b->z[next_j] - b->z[j]));
        gap = simd_max(gap_where(crossing, rise / to_floats(turn) + (a->z[i] - b->z[j])), gap);
    }
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++)
        gap = simd_max(corner_gap(b, in_b[i], a->z[i]), simd_max(corner_gap(a, in_a[i], b->z[i]), gap));
    return gap;
}

typedef struct overlay {
    height_field fine, coarse;
    const face_errors *errors;
    float step; /* in model units, rounded up */

    simd gap, normal_gap; /* the largest so far: straight up, and roughly along the normal */
    uint32_t pair_count;
    uint32_t pairs[2][PAIR_BATCH + RUN + 2 * SIMD_WIDTH];
} overlay;

static void measure_pairs(overlay *overlay)
{
    for (int i = 0; i < 2; i++) /* any pair is harmless as padding */
        simd_store(overlay->pairs[i] + overlay->pair_count, simd_of(0));
    for (uint32_t first = 0; first < overlay->pair_count; first += SIMD_WIDTH) {
        const projected_faces a = gather_faces(&overlay->fine, overlay->pairs[0] + first);
        const projected_faces b = gather_faces(&overlay->coarse, overlay->pairs[1] + first);
        const simd gap = pair_gaps(&a, &b);
        overlay->gap = simd_max(overlay->gap, gap);
        overlay->normal_gap = simd_max(overlay->normal_gap, gap * simd_min(a.cosine, b.cosine));
        const simd distance = (gap + ROUNDING_STEPS) * overlay->step;
        for (unsigned met = overlay->errors ? simd_bits(gap >= 0) : 0; met; met &= met - 1) {
            const uint32_t lane = (uint32_t)__builtin_ctz(met);
            link_face_errors(overlay->errors, overlay->pairs[0][first + lane],
                             overlay->pairs[1][first + lane], distance[lane]);
        }
    }
    overlay->pair_count = 0;
}

typedef uint64_t face_set __attribute__((vector_size(RUN / 8)));

/* A run of fine faces. Those whose boxes meet a given box are the intersection of two sets for each
 * direction. */
typedef struct indexed_run {
    float lower[DIRECTIONS], upper[DIRECTIONS], scale[DIRECTIONS];
    face_set begun_by[DIRECTIONS][BINS], ending_from[DIRECTIONS][BINS];
} indexed_run;

SIMD_INLINE simd_int bins_of(const indexed_run *run, int axis, const float *values)
{
    const simd bin = (simd_load(values) - run->lower[axis]) * run->scale[axis];
    return to_ints(simd_clamp(bin, simd_of(0), simd_of(BINS - 1)));
}

static void index_run(indexed_run *run, const height_field *fine, uint32_t first, uint32_t count)
{
    memset(run, 0, sizeof *run);
    for (int axis = 0; axis < DIRECTIONS; axis++) {
        const float *lowers = fine->lower[axis] + first, *uppers = fine->upper[axis] + first;
        simd lower = simd_load(lowers), upper = simd_load(uppers);
        for (uint32_t i = SIMD_WIDTH; i < count; i += SIMD_WIDTH) {
            lower = simd_min(lower, simd_load(lowers + i));
            upper = simd_max(upper, simd_load(uppers + i));
        }
        run->lower[axis] = simd_least(lower)[0];
        run->upper[axis] = simd_greatest(upper)[0];
        run->scale[axis] = BINS / (run->upper[axis] - run->lower[axis]);
        int32_t bins[2][RUN];
        for (uint32_t i = 0; i < count; i += SIMD_WIDTH) {
            simd_store(bins[0] + i, (simd)bins_of(run, axis, lowers + i));
            simd_store(bins[1] + i, (simd)bins_of(run, axis, uppers + i));
        }
        for (uint32_t i = 0; i < count; i++) {
            run->begun_by[axis][bins[0][i]][i / 64] |= (uint64_t)1 << i % 64;
            run->ending_from[axis][bins[1][i]][i / 64] |= (uint64_t)1 << i % 64;
        }
        face_set begun = {0}, ending = {0};
        for (int bin = 0; bin < BINS; bin++) {
            run->begun_by[axis][bin] = begun |= run->begun_by[axis][bin];
            run->ending_from[axis][BINS - 1 - bin] = ending |= run->ending_from[axis][BINS - 1 - bin];
        }
    }
}

/* Eight at a time whether or not there are so many, which spares most of the branches. */
SIMD_INLINE void add_pairs(overlay *overlay, uint64_t set, uint32_t first, uint32_t coarse)
{
    uint32_t at = overlay->pair_count;
    overlay->pair_count += (uint32_t)__builtin_popcountll(set);
    do {
        simd_store(overlay->pairs[1] + at, (simd)((simd_int){0} + (int32_t)coarse));
#pragma GCC unroll 8
        for (int lane = 0; lane < SIMD_WIDTH; lane++, set &= set - 1)
            overlay->pairs[0][at++] = first + (uint32_t)__builtin_ctzll(set | (uint64_t)1 << 63);
    } while (set);
}

static void pair_run(overlay *overlay, const indexed_run *run, uint32_t first_fine)
{
    const height_field *coarse = &overlay->coarse;
    for (uint32_t first = 0; first < coarse->mesh->face_count; first += SIMD_WIDTH) {
        const float *lowers[2] = {coarse->lower[0] + first, coarse->lower[1] + first};
        const float *uppers[2] = {coarse->upper[0] + first, coarse->upper[1] + first};
        unsigned near =
            simd_bits((simd_load(lowers[0]) < run->upper[0]) & (simd_load(uppers[0]) > run->lower[0]) &
                      (simd_load(lowers[1]) < run->upper[1]) & (simd_load(uppers[1]) > run->lower[1]));
        if (!near)
            continue;
        simd_int from[DIRECTIONS], to[DIRECTIONS];
        for (int axis = 0; axis < DIRECTIONS; axis++) {
            from[axis] = bins_of(run, axis, coarse->lower[axis] + first);
            to[axis] = bins_of(run, axis, coarse->upper[axis] + first);
        }
        for (; near; near &= near - 1) {
            const int lane = __builtin_ctz(near);
            face_set met = ~(face_set){0};
            for (int axis = 0; axis < DIRECTIONS; axis++)
                met &= run->begun_by[axis][to[axis][lane]] & run->ending_from[axis][from[axis][lane]];
            add_pairs(overlay, met[0], first_fine, first + (uint32_t)lane);
            add_pairs(overlay, met[1], first_fine + 64, first + (uint32_t)lane);
            if (overlay->pair_count >= PAIR_BATCH)
                measure_pairs(overlay);
        }
    }
}

static height_field new_height_field(const mesh *mesh, arena *arena)
{
    const size_t room = (size_t)mesh->face_count + SIMD_WIDTH;
    height_field field = {mesh, ARENA_NEW(arena, float4, mesh->vertex_count),
                          .faces = ARENA_NEW(arena, float4, 2 * room)};
    for (int axis = 0; axis < DIRECTIONS; axis++) {
        field.lower[axis] = ARENA_NEW(arena, float, room);
        field.upper[axis] = ARENA_NEW(arena, float, room);
    }
    return field;
}

/* Gives the steps in a model unit, or 0 where the method does not apply. */
static float project_both(const height_field *fine, const height_field *coarse, arena *scratch)
{
    uint64_t(*hashes)[2] =
        arena_take(scratch, (size_t)fine->mesh->vertex_count + coarse->mesh->vertex_count, sizeof *hashes);
    plane_frame frame;
    if (arena_failed(scratch) || !choose_frame(fine->mesh, &frame))
        return 0;
    simd extremes = simd_of(INFINITY);
    project(fine, &frame, &extremes);
    project(coarse, &frame, &extremes);
    const float4 lower = {extremes[0], extremes[1], extremes[2]};
    const float extent =
        fmaxf(fmaxf(-extremes[4] - lower[0], -extremes[5] - lower[1]), -extremes[6] - lower[2]);
    const float scale = (float)PLANE_STEPS / extent;
    return extent > 0x1p-100f && extent < 0x1p100f &&
                   round_to_steps(fine, lower, scale, hashes) ==
                       round_to_steps(coarse, lower, scale, hashes) &&
                   prepare_faces(coarse) && prepare_faces(fine)
               ? scale
               : 0;
}

double SIMD_NAME(overlay_bound)(const mesh *fine, const mesh *coarse, double enough,
                                const face_errors *errors, arena *scratch)
{
    if (!fine->face_count || !coarse->face_count || fine->face_count + coarse->face_count > MOST_FACES)
        return INFINITY;
    const arena_mark mark = arena_save(scratch);
    overlay overlay = {new_height_field(fine, scratch), new_height_field(coarse, scratch), .errors = errors};
    const double scale = project_both(&overlay.fine, &overlay.coarse, scratch);
    overlay.step = scale > 0 ? (float)((1 + 0x1p-20) / scale) : 0;
    for (uint32_t first = 0; scale > 0 && first < fine->face_count; first += RUN) {
        indexed_run run;
        index_run(&run, &overlay.fine, first,
                  fine->face_count - first < RUN ? fine->face_count - first : RUN);
        pair_run(&overlay, &run, first);
    }
    measure_pairs(&overlay);
    arena_restore(scratch, mark);
    const float gap = simd_greatest(overlay.gap)[0], normal_gap = simd_greatest(overlay.normal_gap)[0];
    /* A gap as long as an edge is more likely between two layers of the same mesh. */
    const bool is_tight =
        gap <= LOOSEST * normal_gap && gap * gap * (float)fine->face_count < PLANE_STEPS * PLANE_STEPS;
    const double bound = scale > 0 ? (gap + ROUNDING_STEPS) / scale : INFINITY;
    return is_tight || bound <= enough ? bound : INFINITY;
}
