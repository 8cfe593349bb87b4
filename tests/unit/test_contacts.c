/* The exact predicates against integer arithmetic, and the search for contacts against all pairs. */
#include "load/generate/rng.h"
#include "measure/contacts.h"
#include "measure/predicates.h"
#include "shapes.h"
#include <string.h>

__extension__ typedef __int128 wide;

static int sign_of(wide value)
{
    return (value > 0) - (value < 0);
}

static wide cross_along(const int64_t a[3], const int64_t b[3], const int64_t c[3], int axis)
{
    const int x = (axis + 1) % 3, y = (axis + 2) % 3;
    return (wide)(b[x] - a[x]) * (c[y] - a[y]) - (wide)(b[y] - a[y]) * (c[x] - a[x]);
}

static wide height_over(const int64_t a[3], const int64_t b[3], const int64_t c[3], const int64_t d[3])
{
    wide sum = 0;
    for (int axis = 0; axis < 3; axis++)
        sum += cross_along(a, b, c, axis) * (d[axis] - a[axis]);
    return sum;
}

/* Scaling an axis changes no sign. These reach from the least denormal to near the largest double. */
static int random_exponent(rng *random, int trial)
{
    return trial % 3 == 0 ? 0 : trial % 3 == 1 ? rng_integer(random, -1074, 970) : -1074 + 2044 * (trial % 2);
}

/* Points of 40 bits, on one line or plane or a unit off it, so that doubles alone would guess. */
static void signs_are_those_of_integer_determinants(void **state)
{
    (void)state;
    rng random = rng_of(1, 0);
    int seen[3] = {0}, wrong_in_doubles = 0;
    for (int trial = 0; trial < 30000; trial++) {
        int64_t points[4][3];
        double scaled[4][3];
        int32_t steps[4][2];
        for (int i = 0; i < 8; i++)
            steps[i / 2][i % 2] = i % 2 && trial % 5 < 2 ? 0 : rng_integer(&random, -4, 4);
        for (int axis = 0; axis < 3; axis++) {
            int64_t basis[3];
            for (int i = 0; i < 3; i++)
                basis[i] = (int64_t)rng_real(&random, -0x1p36, 0x1p36);
            const int exponent = random_exponent(&random, trial);
            for (int i = 0; i < 4; i++) {
                points[i][axis] = basis[2] + steps[i][0] * basis[0] + steps[i][1] * basis[1] +
                                  (rng_integer(&random, 0, 7) == 0);
                scaled[i][axis] = ldexp((double)points[i][axis], exponent);
            }
        }
        const int expected = sign_of(height_over(points[0], points[1], points[2], points[3]));
        assert_int_equal(orient3d(scaled[0], scaled[1], scaled[2], scaled[3]), expected);
        double rounded = 0;
        for (int axis = 0; axis < 3; axis++) {
            const wide cross = cross_along(points[0], points[1], points[2], axis);
            assert_int_equal(orient2d(scaled[0], scaled[1], scaled[2], axis), sign_of(cross));
            rounded += (double)cross * (double)(points[3][axis] - points[0][axis]);
        }
        seen[expected + 1]++;
        wrong_in_doubles += (rounded > 0) - (rounded < 0) != expected;
    }
    assert_true(seen[0] > 5000 && seen[1] > 5000 && seen[2] > 5000 && wrong_in_doubles > 1000);
}

static void the_least_double_counts_beside_the_largest(void **state)
{
    (void)state;
    const double a[3] = {-1e308, 0, -1e308}, b[3] = {1e308, 0, 1e308}, c[3] = {3, 1e308, 3};
    for (int side = -1; side <= 1; side++) {
        const double d[3] = {0, 1, side * 0x1p-1074};
        assert_int_equal(orient3d(a, b, c, d), side);
        assert_int_equal(orient2d(a, b, d, 1), -side);
    }
}

typedef struct integer_face {
    int64_t at[3][3];
} integer_face;

typedef struct rational_point {
    int64_t at[3], over;
} rational_point;

static bool has_area(const integer_face *face)
{
    return cross_along(face->at[0], face->at[1], face->at[2], 0) ||
           cross_along(face->at[0], face->at[1], face->at[2], 1) ||
           cross_along(face->at[0], face->at[1], face->at[2], 2);
}

/* Gives -1 outside the face, and else a bit for each corner that has a weight in the point. */
static int corners_under(const integer_face *face, rational_point point)
{
    int64_t at[3][3];
    for (int i = 0; i < 9; i++)
        at[i / 3][i % 3] = face->at[i / 3][i % 3] * point.over;
    int corners = height_over(at[0], at[1], at[2], point.at) ? -1 : 0;
    for (int k = 0; k < 3; k++) {
        wide weight = 0;
        for (int axis = 0; axis < 3; axis++)
            weight += cross_along(at[(k + 1) % 3], at[(k + 2) % 3], point.at, axis) *
                      cross_along(face->at[0], face->at[1], face->at[2], axis);
        corners |= weight < 0 ? -1 : (weight > 0) << k;
    }
    return corners;
}

/* Adds the points of a's edges that lie in both faces, among its corners and where the edges pass b's plane
 * or the lines of b's edges. With those of b, they include all corners of the intersection. */
static int list_common_points(const integer_face *a, const integer_face *b, rational_point *points)
{
    int count = 0;
    for (int edge = 0; edge < 3; edge++) {
        const int64_t *ends[2] = {a->at[edge], a->at[(edge + 1) % 3]};
        for (int cut = 0; cut < 11; cut++) {
            int64_t values[2]; /* of a linear function that is 0 at the point */
            for (int end = 0; end < 2; end++)
                values[end] = (int64_t)(cut == 10  ? end
                                        : cut == 9 ? height_over(b->at[0], b->at[1], b->at[2], ends[end])
                                                   : cross_along(b->at[cut / 3], b->at[(cut / 3 + 1) % 3],
                                                                 ends[end], cut % 3));
            rational_point point = {.over = values[1] - values[0]};
            for (int axis = 0; axis < 3; axis++)
                point.at[axis] = values[1] * ends[0][axis] - values[0] * ends[1][axis];
            if (point.over && corners_under(a, point) >= 0 && corners_under(b, point) >= 0)
                points[count++] = point;
        }
    }
    return count;
}

/* From the definition, by constructing the intersection. */
static contact rational_contact(const integer_face *a, const integer_face *b)
{
    if (!has_area(a) || !has_area(b))
        return CONTACT_NONE;
    int shared = 0;
    bool is_flat = true;
    for (int i = 0; i < 9; i++) {
        shared |= !memcmp(a->at[i / 3], b->at[i % 3], sizeof a->at[0]) << i / 3;
        is_flat &= !height_over(a->at[0], a->at[1], a->at[2], b->at[i % 3]);
    }
    rational_point points[66];
    int count = list_common_points(a, b, points);
    count += list_common_points(b, a, points + count);
    bool touches = shared == 7;
    for (int i = 0; i < count; i++) {
        touches |= (corners_under(a, points[i]) & ~shared) != 0;
        rational_point middle = {.over = 2 * points->over * points[i].over};
        for (int axis = 0; axis < 3; axis++)
            middle.at[axis] = points->at[axis] * points[i].over + points[i].at[axis] * points->over;
        if (!is_flat && corners_under(a, middle) == 7 && corners_under(b, middle) == 7)
            return CONTACT_PASSES;
    }
    return touches ? CONTACT_TOUCHES : CONTACT_NONE;
}

/* A map with large, whole coefficients keeps all contacts, and takes every plane off the axes. */
static void map_faces(const integer_face faces[2], rng *random, int trial, exact_face mapped[2])
{
    for (int axis = 0; axis < 3; axis++) {
        double row[4];
        for (int i = 0; i < 4; i++)
            row[i] = (i == axis) * 0x1p46 + (trial % 7 ? floor(rng_real(random, -0x1p44, 0x1p44)) : 0);
        const int exponent = random_exponent(random, trial);
        for (int i = 0; i < 6; i++) {
            const int64_t *at = faces[i / 3].at[i % 3];
            mapped[i / 3].corners[i % 3][axis] = ldexp(
                row[0] * (double)at[0] + row[1] * (double)at[1] + row[2] * (double)at[2] + row[3], exponent);
        }
    }
}

/* On a lattice this small, most pairs share a corner, a line or a plane. */
static void contacts_are_those_of_rational_intersections(void **state)
{
    (void)state;
    rng random = rng_of(2, 0);
    int seen[2][CONTACT_PASSES + 1] = {{0}};
    for (int trial = 0; trial < 20000; trial++) {
        const bool is_flat = trial % 4 == 0;
        const int32_t side = rng_integer(&random, 1, 4);
        integer_face faces[2];
        for (int i = 0; i < 18; i++)
            faces[i / 9].at[i / 3 % 3][i % 3] = is_flat && i % 3 == 2 ? 0 : rng_integer(&random, 0, side);
        exact_face mapped[2];
        map_faces(faces, &random, trial, mapped);
        const contact expected = rational_contact(&faces[0], &faces[1]);
        assert_int_equal(contact_of(&mapped[0], &mapped[1]), expected);
        assert_int_equal(contact_of(&mapped[1], &mapped[0]), expected);
        seen[is_flat][expected]++;
    }
    assert_true(seen[0][CONTACT_NONE] > 1000 && seen[0][CONTACT_TOUCHES] > 500 &&
                seen[0][CONTACT_PASSES] > 1000);
    assert_true(seen[1][CONTACT_NONE] > 1000 && seen[1][CONTACT_TOUCHES] > 1000);
}

enum { SHEET_SIDE = 7, SHEET_FACES = 2 * SHEET_SIDE * SHEET_SIDE };

static void note_pair(void *pairs, local_index a, local_index b, contact kind)
{
    ((uint8_t(*)[SHEET_FACES])pairs)[a < b ? a : b][a < b ? b : a] = (uint8_t)kind;
}

/* A tilted sheet with some points thrown onto others' lines and planes, or a last bit off them. */
static mesh crumpled_sheet(rng *random, int trial, arena *arena)
{
    mesh result = sheet(SHEET_SIDE, arena);
    result.layout = layout_bare(&(layout){.doubles = trial % 2});
    const double offset = trial % 3                ? 0
                          : result.layout->doubles ? 0x1p30
                                                   : 0x1p15,
                 scale = ldexp(1, rng_integer(random, -90, 90));
    for (local_index v = 0; v < result.vertex_count; v++) {
        double *at = result.vertices[v].position;
        for (int axis = 0; axis < 3; axis++)
            at[axis] += rng_integer(random, 0, 9) ? 0 : rng_integer(random, -4, 4) / 2.0;
        const double tilted[3] = {13 * at[0] + at[2], 11 * at[1] - at[0], 5 * at[0] + 3 * at[1] + 7 * at[2]};
        for (int axis = 0; axis < 3; axis++) {
            at[axis] = (tilted[axis] + offset + 0.25) * scale;
            if (trial % 5 > 1 && rng_integer(random, 0, 1))
                at[axis] = result.layout->doubles ? nextafter(at[axis], 0) : nextafterf((float)at[axis], 0);
        }
    }
    return result;
}

static void the_search_misses_no_pair(void **state)
{
    rng random = rng_of(3, 0);
    int seen[CONTACT_PASSES + 1] = {0};
    for (int trial = 0; trial < 120; trial++) {
        const mesh crumpled = crumpled_sheet(&random, trial, *state);
        bool wanted[SHEET_FACES];
        for (int face = 0; face < SHEET_FACES; face++)
            wanted[face] = !rng_integer(&random, 0, 9);
        uint8_t all[SHEET_FACES][SHEET_FACES] = {{0}}, some[SHEET_FACES][SHEET_FACES] = {{0}};
        assert_true(find_contacts(&crumpled, NULL, note_pair, all, *state));
        assert_true(find_contacts(&crumpled, wanted, note_pair, some, *state));
        for (size_t a = 0; a < SHEET_FACES; a++)
            for (size_t b = a + 1; b < SHEET_FACES; b++) {
                const exact_face first = exact_face_of(&crumpled, a), second = exact_face_of(&crumpled, b);
                const contact expected = contact_of(&first, &second);
                assert_int_equal(all[a][b], expected);
                assert_true(some[a][b] == expected || !(wanted[a] || wanted[b]));
                seen[expected]++;
            }
    }
    assert_true(seen[CONTACT_TOUCHES] > 1000 && seen[CONTACT_PASSES] > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(signs_are_those_of_integer_determinants),
                                       cmocka_unit_test(the_least_double_counts_beside_the_largest),
                                       cmocka_unit_test(contacts_are_those_of_rational_intersections),
                                       ARENA_TEST(the_search_misses_no_pair)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
