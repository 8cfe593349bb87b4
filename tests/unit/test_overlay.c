/* The overlay and the per-face errors, against distances measured at many points. */
#include "measure/bound.h"
#include "measure/geometry.h"
#include "measure/nearest.h"
#include "measure/overlay.h"
#include "qem/qem.h"
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { SIDE = 24, STEPS = 12 };

static const layout bare = {.doubles = true};

static double noise(uint64_t seed)
{
    return (double)(hash_mix(seed) >> 11) * 0x1p-53 - 0.5;
}

/* A tilted sheet, rougher towards one side, with its boundary locked; and the same with half its faces. */
static void make_pair(uint64_t seed, arena *arena, mesh *fine, mesh *coarse)
{
    assert_true(mesh_allocate(fine, &bare, (SIDE + 1) * (SIDE + 1), 2 * SIDE * SIDE, arena));
    local_index *corners = fine->corners;
    for (local_index v = 0; v < fine->vertex_count; v++) {
        const uint32_t i = v % (SIDE + 1), j = v / (SIDE + 1);
        const uint64_t key = 3 * (seed << 20 | v);
        const double jitter = seed % 2 ? 0.4 : 0; /* without it, many edges are in line */
        const double x = i + jitter * noise(key), y = j + jitter * noise(key + 1);
        const double z = sin(x / 4) * cos(y / 5) + 0.01 * x * noise(key + 2);
        const bool boundary = i % SIDE == 0 || j % SIDE == 0;
        fine->vertices[v] = (vertex){{1e6 + 0.6 * x + 0.8 * z, y, 0.6 * z - 0.8 * x},
                                     v | (boundary ? VERTEX_LOCKED | VERTEX_SHARED : 0)};
        if (i < SIDE && j < SIDE)
            corners =
                mempcpy(corners, (local_index[6]){v, v + 1, v + SIDE + 2, v, v + SIDE + 2, v + SIDE + 1},
                        sizeof(local_index[6]));
    }
    qem_options options = qem_defaults();
    options.target_faces = SIDE * SIDE;
    assert_true(mesh_copy(coarse, fine, arena) && qem_simplify(coarse, &options, arena));
}

/* The largest distance from a lattice of points on one face. */
static double sampled_distance(const mesh *from, uint32_t face, const nearest_index *to)
{
    double points[STEPS * STEPS][3], largest = 0;
    nearest_hit hits[STEPS * STEPS];
    size_t count = 0;
    for (int i = 0; i <= STEPS; i++)
        for (int j = 0; i + j <= STEPS; j++, count++)
            for (int axis = 0; axis < 3; axis++)
                points[count][axis] =
                    (i * corner_position(from, face, 0)[axis] + j * corner_position(from, face, 1)[axis] +
                     (STEPS - i - j) * corner_position(from, face, 2)[axis]) /
                    STEPS;
    nearest_find(to, points[0], sizeof *points, count, hits);
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, hits[i].distance);
    return largest;
}

static void check_bounds(uint64_t seed, bool by_overlay, arena *arena)
{
    mesh fine, coarse;
    nearest_index to_fine, to_coarse;
    make_pair(seed, arena, &fine, &coarse);
    assert_true(nearest_build(&to_fine, &fine, arena) && nearest_build(&to_coarse, &coarse, arena));
    float *carried = ARENA_NEW(arena, float, fine.face_count);
    for (uint32_t face = 0; face < fine.face_count; face++)
        carried[face] = face == 7 ? 5 : 1;
    const face_errors errors = {carried, ARENA_ZEROED(arena, float, coarse.face_count)};
    distance_bound bound = {0};
    if (by_overlay)
        bound.distance = SIMD_PICK(overlay_bound)(&fine, &coarse, 0, &errors, arena);
    else
        assert_true(bound_distance(&fine, &coarse, &(bound_options){.errors = &errors}, arena, &bound));

    double largest = 0;
    uint32_t tight = 0, heirs = 0;
    for (uint32_t face = 0; face < fine.face_count; face++)
        largest = fmax(largest, sampled_distance(&fine, face, &to_coarse));
    for (uint32_t face = 0; face < coarse.face_count; face++) {
        const double distance = sampled_distance(&coarse, face, &to_fine);
        assert_true(errors.reached[face] >= 1 + distance);
        tight += errors.reached[face] < 1 + bound.distance / 2;
        heirs += errors.reached[face] >= 5;
        largest = fmax(largest, distance);
    }
    assert_true(!by_overlay ||
                fabs(SIMD_PICK(overlay_bound)(&fine, &coarse, 0, NULL, arena) / bound.distance - 1) < 1e-4);
    assert_true(largest <= bound.distance && bound.distance <= 1.3 * largest);
    assert_true(tight > coarse.face_count / 3);
    assert_in_range(heirs, 1, 12);
}

static void bounds_and_face_errors_are_true_and_tight(__attribute__((unused)) void **state)
{
    error_info error = {0};
    for (uint64_t seed = 0; seed < 12; seed++) {
        arena arena = {.error = &error};
        check_bounds(seed, seed % 3, &arena);
        arena_destroy(&arena);
    }
}

static void the_overlay_declines_a_hole_and_a_fold(__attribute__((unused)) void **state)
{
    error_info error = {0};
    arena arena = {.error = &error};
    mesh fine, coarse;
    make_pair(1, &arena, &fine, &coarse);
    coarse.face_count--;
    assert_true(isinf(SIMD_PICK(overlay_bound)(&fine, &coarse, 100, NULL, &arena)));
    coarse.face_count++;
    fine.vertices[5 * (SIDE + 2)].position[1] += 3;
    assert_true(isinf(SIMD_PICK(overlay_bound)(&fine, &coarse, 100, NULL, &arena)));
    arena_destroy(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(bounds_and_face_errors_are_true_and_tight),
                                       cmocka_unit_test(the_overlay_declines_a_hole_and_a_fold)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
