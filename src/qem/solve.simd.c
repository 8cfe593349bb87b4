/* The fit's solver: damped least squares on point-to-plane distances, by Jacobi sweeps. */
#include "qem/checks.h"
#include "qem/costs.h"
#include "qem/fan_lanes.h"
#include "qem/fit.h"
#include "qem/float3.h"
#include "qem/folds.h"
#include "qem/symmetric.h"

enum { SWEEPS = 4 }; /* on four scans 2 add 0.5% to the error, and 8 gain nothing */
/* A full Jacobi step would leave neighbours swinging against each other: on four scans it adds 2.8% to the
 * error, while 0.5 does as well as this. */
static const float STEP = 0.8f;
/* The first is as in costs.simd.c. On four scans 1 and 9 do as well for the second. */
static const float LEAST_DAMPING = 2e-6f, DAMPING_BY_HEIGHT = 3;

/* What is the same in every sweep, for eight points. */
typedef struct point_lanes {
    factored stiffness;
    simd3 up;
    simd damping, stiffness_up;
    simd_int is_locked, only_rises;
} point_lanes;

typedef struct solver {
    patch *patch;
    const float4 *normals;
    const moments *faces;
    float4 *rises;             /* for each face, its corners' moves along its normal */
    float4 *moves, *residuals; /* for each point */
    quadric *stiffness; /* with the samples' weight in `diagonal`, and their heights' squares in `normal` */
    point_lanes *lanes;
} solver;

static void sum_stiffness(const solver *solver)
{
    const patch *patch = solver->patch;
    memset(solver->stiffness, 0, (patch->point_count + SIMD_WIDTH) * sizeof(quadric));
    for (uint32_t face = 0; face < patch->face_count; face++) {
        const float4 n = solver->normals[face];
        const float4 diagonal = n * n,
                     off_diagonal = SIMD_SHUFFLE(n, n, 0, 0, 1, 3) * SIMD_SHUFFLE(n, n, 1, 2, 2, 3);
        const float4 *rows = solver->faces[face].rows, weights = rows[0] + rows[1] + rows[2];
        const float4 weight = {0, 0, 0, weights[0] + weights[1] + weights[2]};
        for (int corner = 0; corner < 3; corner++) {
            quadric *sum = &solver->stiffness[patch->corners[3 * (size_t)face + (size_t)corner]];
            sum->diagonal += solver->faces[face].rows[corner][corner] * diagonal + weight;
            sum->normal += solver->faces[face].rows[3];
            sum->off_diagonal += solver->faces[face].rows[corner][corner] * off_diagonal;
        }
    }
}

static void find_rises(const solver *solver)
{
    for (uint32_t first = 0; first < solver->patch->face_count; first += SIMD_WIDTH) {
        const simd3 normal = simd_gather(solver->normals + first, 1, LANE_INDICES, 1).xyz;
        const simd_triangles moves =
            simd_gather_triangles(solver->moves, solver->patch->corners + 3 * (size_t)first);
        const simd3 rises = {simd3_dot(normal, moves.a), simd3_dot(normal, moves.b),
                             simd3_dot(normal, moves.c)};
        simd_to_float4((simd4){.xyz = rises}, solver->rises + first);
    }
}

static void sum_residuals(const solver *solver)
{
    const patch *patch = solver->patch;
    memset(solver->residuals, 0, (patch->point_count + SIMD_WIDTH) * sizeof(float4));
    for (uint32_t face = 0; face < patch->face_count; face++) {
        const float4 *rows = solver->faces[face].rows, rise = solver->rises[face];
        const float4 left = (float4){rows[0][3], rows[1][3], rows[2][3]} - rows[0] * rise[0] -
                            rows[1] * rise[1] - rows[2] * rise[2];
        for (int corner = 0; corner < 3; corner++)
            solver->residuals[patch->corners[3 * (size_t)face + (size_t)corner]] +=
                left[corner] * solver->normals[face];
    }
}

/* Sliding along the surface would drag attributes and boundaries with it, so those points only rise and sink.
 */
static void prepare_points(const solver *solver)
{
    const patch *patch = solver->patch;
    for (local_index first = 0; first < patch->point_count; first += SIMD_WIDTH) {
        point_lanes *lanes = &solver->lanes[first / SIMD_WIDTH];
        local_index points[SIMD_WIDTH];
        simd_int flags;
        for (local_index lane = 0; lane < SIMD_WIDTH; lane++) {
            points[lane] = first + lane < patch->point_count ? first + lane : first;
            flags[lane] = patch->flags[points[lane]];
        }
        lanes->is_locked = (flags & (POINT_LOCKED | POINT_MISORIENTED)) != 0;
        lanes->only_rises = patch->attributes ? ~(simd_int){0} : (flags & POINT_OPEN) != 0;
        const float4 *sums = &solver->stiffness->diagonal;
        const symmetric stiffness = {simd_gather(sums, QUADRIC_VECTORS, points, 1).xyz,
                                     simd_gather(sums + 1, QUADRIC_VECTORS, points, 1).xyz};
        const simd4 fans = simd_gather(&patch->quadrics->normal, QUADRIC_VECTORS, points, 1);
        /* A slide of a face's length costs as much as the heights do, however gently the surface bends. */
        const simd damping = lanes->damping =
            simd_fma(symmetric_trace(stiffness), simd_of(LEAST_DAMPING),
                     DAMPING_BY_HEIGHT * simd_gather(sums + 2, QUADRIC_VECTORS, points, 1).w / fans.w);
        const simd3 up = lanes->up = fans.xyz;
        lanes->stiffness_up =
            simd_fma(damping, simd3_dot(up, up), simd3_dot(up, symmetric_times(stiffness, up)));
        lanes->stiffness = symmetric_factor(stiffness, damping);
    }
}

static void step_points(const solver *solver)
{
    for (local_index first = 0; first < solver->patch->point_count; first += SIMD_WIDTH) {
        const point_lanes *lanes = &solver->lanes[first / SIMD_WIDTH];
        const simd3 move = simd_gather(solver->moves + first, 1, LANE_INDICES, 1).xyz;
        const simd3 residual =
            simd3_fma(move, -lanes->damping, simd_gather(solver->residuals + first, 1, LANE_INDICES, 1).xyz);
        const simd rise = simd3_dot(residual, lanes->up) / lanes->stiffness_up;
        const simd3 step = simd3_select(lanes->only_rises, simd3_scale(lanes->up, rise),
                                        factored_solve(lanes->stiffness, residual));
        const simd_int moves = ~lanes->is_locked & (simd3_dot(step, step) < INFINITY);
        simd_to_float4((simd4){.xyz = simd3_fma(simd3_keep(moves, step), simd_of(STEP), move)},
                       solver->moves + first);
    }
}

static bool try_move(patch *patch, local_index point, float4 place)
{
    const cone cone = cone_at(patch, place, patch->quadrics[point].normal);
    simd_int suspect = {0};
    for (uint32_t first = 0; first < fan_size(patch, point); first += SIMD_WIDTH) {
        const fan_lanes faces = load_fan_lanes(patch, point, first);
        suspect |= faces.live & suspect_faces(faces, cone);
    }
    const edge edge = {point, point};
    acute_faces acute = {0};
    if ((simd_bits(suspect) || has_sharp_end(patch, edge)) &&
        SIMD_NAME(test_folding)(patch, edge, place, &(fold_memo){0}, &acute).cost > 0)
        return false;
    if (patch->checks && !checks_accept(patch, &(proposed_step){STEP_MOVE, edge, .place = place}))
        return false;
    if (acute.any)
        SIMD_NAME(mark_acute_points)(patch, edge, &acute);
    patch->points[point] = named(place, point_name(patch, point));
    patch->flags[point] |= POINT_MOVED;
    return true;
}

/* No sample holds a tip or a boundary, which the planes of its faces would carry far beyond the surface. So
 * those move by a few times their samples' height at most, and by a small part of their faces' size. */
static float4 limited_move(const solver *solver, local_index point)
{
    const patch *patch = solver->patch;
    const float4 move = solver->moves[point];
    const bool open = patch->flags[point] & POINT_OPEN;
    if (!open && !(point_name(patch, point) & NAME_SHARP))
        return move;
    const float squared_height = solver->stiffness[point].normal[3] / solver->stiffness[point].diagonal[3];
    const float most = fminf((open ? 1 : 9) * squared_height, 5e-4f * patch->quadrics[point].normal[3]);
    return float3_dot(move, move) > most ? move * sqrtf(most / float3_dot(move, move)) : move;
}

static void apply_moves(const solver *solver)
{
    patch *patch = solver->patch;
    for (local_index point = 0; point < patch->point_count; point++) {
        const float4 move = limited_move(solver, point), from = named(patch->points[point], 0);
        simd places = simd_pair(from + move, from + move * 0.4f); /* the second is the fallback */
        places = patch->grid > 0 ? simd_snap(places, patch->grid) : places;
        /* Moves that are mere rounding would make flat regions uneven. */
        if (float3_dot(move, move) > 1e-11f * patch->quadrics[point].normal[3] &&
            fan_size(patch, point) <= MAX_FAN &&
            !try_move(patch, point, SIMD_SHUFFLE(places, places, 0, 1, 2, 3)))
            try_move(patch, point, SIMD_SHUFFLE(places, places, 4, 5, 6, 7));
    }
}

void SIMD_NAME(solve_points)(patch *patch, const face_frame *frames, const moments *faces, arena *scratch)
{
    const size_t points = (size_t)patch->point_count + SIMD_WIDTH;
    float4 *normals = ARENA_ZEROED(scratch, float4, (size_t)patch->face_count + SIMD_WIDTH);
    const solver solver = {patch,
                           normals,
                           faces,
                           ARENA_ZEROED(scratch, float4, (size_t)patch->face_count + SIMD_WIDTH),
                           ARENA_ZEROED(scratch, float4, points),
                           ARENA_NEW(scratch, float4, points),
                           ARENA_NEW(scratch, quadric, points),
                           ARENA_NEW(scratch, point_lanes, points / SIMD_WIDTH)};
    if (arena_failed(scratch))
        return;
    for (uint32_t face = 0; face < patch->face_count; face++)
        normals[face] = frame_normal(&frames[face]);
    sum_stiffness(&solver);
    prepare_points(&solver);
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        if (sweep)
            find_rises(&solver);
        sum_residuals(&solver);
        step_points(&solver);
    }
    apply_moves(&solver);
}
