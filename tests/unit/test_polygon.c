#include "io/polygon.h"
#include "mesh/hash.h"
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static double points[POLYGON_MAX_CORNERS][3];
static uint32_t triangles[3 * POLYGON_MAX_CORNERS];

static double doubled_area(uint32_t a, uint32_t b, uint32_t c)
{
    return (points[b][0] - points[a][0]) * (points[c][1] - points[a][1]) -
           (points[b][1] - points[a][1]) * (points[c][0] - points[a][0]);
}

static void set(uint32_t index, double x, double y)
{
    memcpy(points[index], (double[3]){x, y, 0}, sizeof *points);
}

/* Whatever the shape, the triangles' edges must cancel, but for the outline. */
static void triangulate(const double (*shape)[3], uint32_t count)
{
    error_info error = {0};
    arena arena = {.error = &error};
    assert_true(polygon_triangulate(shape, count, triangles, &arena));
    arena_destroy(&arena);
    uint64_t balance = 0;
    for (uint32_t i = 0; i < 3 * (count - 2); i++) {
        const uint64_t from = triangles[i], to = triangles[i % 3 == 2 ? i - 2 : i + 1];
        assert_true(from < count);
        balance += hash_mix(from << 32 | to) - hash_mix(to << 32 | from);
    }
    for (uint64_t from = 0; from < count; from++)
        balance -= hash_mix(from << 32 | (from + 1) % count) - hash_mix((from + 1) % count << 32 | from);
    assert_int_equal(balance, 0);
}

/* With the right border and no triangle turned over, they cover the polygon once. Tried in all planes. */
static void assert_covered(uint32_t count, uint32_t flat_triangles)
{
    static double turned[POLYGON_MAX_CORNERS][3];
    for (int plane = 0; plane<6; plane += count> 1000 ? 6 : 1) {
        for (uint32_t i = 0; i < count; i++)
            for (int axis = 0; axis < 3; axis++)
                turned[i][(axis + plane) % 3] =
                    plane < 3 ? points[i][axis] : -points[i][axis < 2 ? 1 - axis : 2];
        triangulate(turned, count);
        uint32_t flat = 0;
        for (const uint32_t *at = triangles; at < triangles + 3 * (size_t)(count - 2); at += 3) {
            assert_true(doubled_area(at[0], at[1], at[2]) >= 0);
            flat += doubled_area(at[0], at[1], at[2]) == 0;
        }
        assert_int_equal(flat, flat_triangles);
    }
}

static void assert_covered_from_each_start(const double (*shape)[2], uint32_t count, uint32_t flat_triangles)
{
    for (uint32_t start = 0; start < count; start++) {
        for (uint32_t i = 0; i < count; i++)
            set(i, shape[(start + i) % count][0], shape[(start + i) % count][1]);
        assert_covered(count, flat_triangles);
    }
}

static void convex_polygons_become_fans(void **state)
{
    (void)state;
    triangulate((const double[][3]){{0, 0, 0}, {1, 0, 0}, {1, 1, 0.1}, {0, 1, 0}}, 4);
    assert_memory_equal(triangles, ((uint32_t[]){0, 1, 2, 0, 2, 3}), 6 * sizeof *triangles);
}

static void darts_straight_sides_holes_and_repeats(void **state)
{
    (void)state;
    assert_covered_from_each_start((const double[][2]){{0, 0}, {2, 1}, {4, 0}, {2, 4}}, 4, 0);
    assert_covered_from_each_start(
        (const double[][2]){{0, 0}, {1, 0}, {2, 0}, {3, 0}, {2, 1}, {1, 2}, {0, 3}, {0, 1}}, 8, 0);
    assert_covered_from_each_start(
        (const double[][2]){{0, 0}, {3, 0}, {3, 3}, {0, 3}, {0, 0}, {1, 1}, {1, 2}, {2, 2}, {2, 1}, {1, 1}},
        10, 0);
    assert_covered_from_each_start((const double[][2]){{0, 0}, {2, 1}, {2, 1}, {4, 0}, {2, 4}, {0, 0}}, 6, 2);
}

static void sides_that_rounding_has_bent_leave_no_slivers(void **state)
{
    (void)state;
    const double shape[][2] = {{0, 0}, {1, 0}, {2, 0}, {3, 0}, {3, 1}, {2, 1},
                               {1, 1}, {1, 2}, {1, 3}, {0, 3}, {0, 2}, {0, 1}};
    const uint32_t count = sizeof shape / sizeof *shape;
    for (int angle = 0; angle < 100; angle++) {
        for (uint32_t i = 0; i < count; i++)
            set(i, (float)(shape[i][0] * cos(angle) - shape[i][1] * sin(angle)),
                (float)(shape[i][0] * sin(angle) + shape[i][1] * cos(angle)));
        triangulate(points, count);
        for (const uint32_t *at = triangles; at < triangles + 3 * (size_t)(count - 2); at += 3)
            assert_true(doubled_area(at[0], at[1], at[2]) > 0.99);
    }
}

static void random_stars(void **state)
{
    (void)state;
    for (uint32_t count = 4; count <= POLYGON_MAX_CORNERS; count = count < 128 ? count + 1 : 4 * count) {
        for (uint32_t i = 0; i < count; i++) {
            const double radius = 1 + (double)(hash_mix((uint64_t)count << 32 | i) % 1000);
            set(i, radius * cos(2 * M_PI * i / count), radius * sin(2 * M_PI * i / count));
        }
        assert_covered(count, 0);
    }
}

static void a_spiral_and_a_comb_at_the_limit(void **state)
{
    (void)state;
    const uint32_t count = POLYGON_MAX_CORNERS;
    for (uint32_t i = 0; i < count / 2; i++) {
        const double angle = i * 0.05;
        set(i, (angle + 4) * cos(angle), (angle + 4) * sin(angle));
        set(count - 1 - i, (angle + 1) * cos(angle), (angle + 1) * sin(angle));
    }
    assert_covered(count, 0);
    for (uint32_t i = 0; i < count; i++)
        set(count - 1 - i, i >> 1, i == 0 || i == count - 1 ? -1 : (i + 1) % 4 < 2 ? 0 : 100);
    assert_covered(count, 0);
}

static void tangles_keep_their_border(void **state)
{
    (void)state;
    for (uint32_t count = 4; count <= POLYGON_MAX_CORNERS; count *= 2) {
        for (uint32_t i = 0; i < count; i++)
            set(i, (double)(hash_mix(i + count) % count), (double)(hash_mix(~i) % count));
        triangulate(points, count);
    }
    points[3][0] = NAN;
    triangulate(points, 9);
    memset(points, 0, sizeof points);
    triangulate(points, POLYGON_MAX_CORNERS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(convex_polygons_become_fans),
        cmocka_unit_test(darts_straight_sides_holes_and_repeats),
        cmocka_unit_test(sides_that_rounding_has_bent_leave_no_slivers),
        cmocka_unit_test(random_stars),
        cmocka_unit_test(a_spiral_and_a_comb_at_the_limit),
        cmocka_unit_test(tangles_keep_their_border),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
