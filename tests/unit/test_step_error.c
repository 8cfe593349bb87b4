/* The errors that steps carry from place to place, against distances measured at many points. */
#include "measure/geometry.h"
#include "measure/nearest.h"
#include "measure/step_error.h"
#include "mesh/radius.h"
#include "qem/qem.h"
#include "shapes.h"
#include <string.h>

enum { SIDE = 24, STEPS = 14 };

static const step_limits NO_LIMIT = {.limit = 100};

/* Rougher towards one side; some have a fold, and some a hole. */
static mesh rough_sheet(uint64_t seed, arena *arena)
{
    mesh mesh = sheet(SIDE, arena);
    uint64_t random = seed;
    for (local_index v = 0; v < mesh.vertex_count; v++) {
        const double x = mesh.vertices[v].position[0], y = mesh.vertices[v].position[1];
        const double fold = seed % 3 == 1 ? 3 * sin(x / 2) : 0;
        place_vertex(&mesh, v, x + fold, y, 2 * cos(x / 2) * cos(y / 5) + 0.02 * x * next_random(&random));
    }
    if (seed % 3 == 2)
        memcpy(mesh.corners + 3 * (size_t)(SIDE * SIDE + SIDE), mesh.corners + 3 * (size_t)--mesh.face_count,
               sizeof(local_index[3]));
    return mesh;
}

static double error_of_face(const mesh *mesh, size_t face)
{
    double least = mesh->error;
    for (size_t corner = 3 * face; corner < 3 * face + 3; corner++)
        least = fmin(least, radius_of_code(radius_code(&mesh->vertices[mesh->corners[corner]]), 0));
    return least;
}

/* The largest distance from a lattice of points on one face. */
static double sampled_distance(const mesh *from, size_t face, const nearest_index *to)
{
    double largest = 0;
    for (int i = 0; i <= STEPS; i++) {
        for (int j = 0; i + j <= STEPS; j++) {
            double point[3];
            nearest_hit hit;
            for (int axis = 0; axis < 3; axis++)
                point[axis] =
                    (i * corner_position(from, face, 0)[axis] + j * corner_position(from, face, 1)[axis] +
                     (STEPS - i - j) * corner_position(from, face, 2)[axis]) /
                    STEPS;
            nearest_find(to, point, 0, 1, &hit);
            largest = fmax(largest, hit.distance);
        }
    }
    return largest;
}

/* Gives the largest distance. */
static double assert_errors_hold(const mesh *original, const mesh *result, arena *arena)
{
    nearest_index to_original, to_result;
    assert_true(nearest_build(&to_original, original, arena) && nearest_build(&to_result, result, arena));
    double largest = 0;
    for (size_t face = 0; face < original->face_count; face++)
        largest = fmax(largest, sampled_distance(original, face, &to_result));
    for (size_t face = 0; face < result->face_count; face++) {
        const double distance = sampled_distance(result, face, &to_original);
        assert_true(distance <= error_of_face(result, face) + 1e-5);
        largest = fmax(largest, distance);
    }
    assert_true(largest <= result->error);
    return largest;
}

static mesh simplified(const mesh *from, uint64_t faces, arena *arena)
{
    mesh result;
    qem_options options = qem_defaults();
    options.target_faces = faces;
    assert_true(mesh_copy(&result, from, arena) && qem_simplify(&result, &options, arena));
    return result;
}

static void errors_hold_over_two_steps_and_stay_local(void **state)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        const mesh original = rough_sheet(seed, *state);
        mesh half = simplified(&original, original.face_count * 2 / 3, *state);
        assert_true(measure_step(&original, &half, &NO_LIMIT, (bool *[]){NULL, NULL}, *state));
        assert_errors_hold(&original, &half, *state);
        mesh last = simplified(&half, original.face_count / 5, *state);
        assert_true(measure_step(&half, &last, &NO_LIMIT, (bool *[]){NULL, NULL}, *state));
        assert_errors_hold(&original, &last, *state);
        uint32_t low = 0;
        for (size_t face = 0; face < half.face_count; face++)
            low += error_of_face(&half, face) < half.error / 2;
        assert_true(low > half.face_count / 2);
    }
}

static void a_limit_parts_the_steps_that_keep_it_from_those_that_do_not(void **state)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        const mesh original = rough_sheet(seed, *state);
        mesh result = simplified(&original, original.face_count / 6, *state);
        assert_true(measure_step(&original, &result, &NO_LIMIT, (bool *[]){NULL, NULL}, *state));
        const double largest = assert_errors_hold(&original, &result, *state);
        assert_false(measure_step(&original, &result, &(step_limits){.limit = 0.99 * largest},
                                  (bool *[]){NULL, NULL}, *state));
        assert_true(measure_step(&original, &result, &(step_limits){.limit = 1.25 * largest},
                                 (bool *[]){NULL, NULL}, *state));
    }
}

/* On a plane every gap is 0, so only the cover's test of open edges can tell. */
static void a_missing_face_is_found_either_way(void **state)
{
    const mesh whole = sheet(8, *state);
    mesh coarse = simplified(&whole, 2, *state), holed;
    assert_true(mesh_copy(&holed, &whole, *state));
    memcpy(holed.corners + 3 * (size_t)37, holed.corners + 3 * (size_t)--holed.face_count,
           sizeof(local_index[3]));
    const step_limits limits = {.limit = 0.1};
    bool *const exceeding[2] = {ARENA_NEW(*state, bool, whole.face_count),
                                ARENA_NEW(*state, bool, whole.face_count)};
    assert_false(measure_step(&holed, &coarse, &limits, exceeding, *state));
    assert_false(measure_step(&whole, &holed, &limits, exceeding, *state));
    for (size_t face = 0; face < whole.face_count; face++)
        assert_int_equal(exceeding[0][face], face == 37);
    assert_true(measure_step(&whole, &coarse, &limits, exceeding, *state));
}

static void a_step_that_changes_nothing_adds_nothing(void **state)
{
    const mesh original = rough_sheet(0, *state);
    mesh half = simplified(&original, original.face_count / 2, *state), same;
    assert_true(measure_step(&original, &half, &NO_LIMIT, (bool *[]){NULL, NULL}, *state) &&
                mesh_copy(&same, &half, *state));
    assert_true(measure_step(&half, &same, &(step_limits){.limit = 1e-9}, (bool *[]){NULL, NULL}, *state));
    assert_true(same.error == half.error);
    for (local_index v = 0; v < half.vertex_count; v++)
        assert_true(radius_code(&same.vertices[v]) <= radius_code(&half.vertices[v]));
}

/* Joining cracks leaves such an error. */
static void an_error_without_radii_counts_everywhere(void **state)
{
    mesh original = rough_sheet(0, *state), result;
    original.error = 0.25;
    qem_options options = qem_defaults();
    options.error_limit = 0.5;
    assert_true(mesh_copy(&result, &original, *state) && qem_simplify(&result, &options, *state));
    assert_true(result.face_count < original.face_count * 3 / 4 && result.error <= 0.5);
    assert_true(assert_errors_hold(&original, &result, *state) <= 0.25);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(errors_hold_over_two_steps_and_stay_local),
        ARENA_TEST(a_limit_parts_the_steps_that_keep_it_from_those_that_do_not),
        ARENA_TEST(a_missing_face_is_found_either_way), ARENA_TEST(a_step_that_changes_nothing_adds_nothing),
        ARENA_TEST(an_error_without_radii_counts_everywhere)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
