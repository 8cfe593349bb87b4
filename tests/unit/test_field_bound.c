/* The bound on fields sees what lies between the vertices, and the library's limits are checked. */
#include "qem/field_bound.h"
#include <setjmp.h>
#include <stdarg.h>
#include <whittle/whittle.h>

#include <cmocka.h>

static const field_rules HEAT = {1, 1, 1, {{"heat", 0, 8, .limit = 2, .ends_vector = true}}};

/* The unit square, in which only the corner at (1, 1) is hot, with either diagonal. */
static double bound_between(local_index first[6], local_index second[6], double most, bool *exceeding[2])
{
    layout layout = {0};
    layout_add(&layout, ATTRIBUTE_FIELD, "heat", SCALAR_FLOAT32, 1);
    vertex vertices[] = {{{0, 0, 0}, 0}, {{1, 0, 0}, 1}, {{1, 1, 0}, 2}, {{0, 1, 0}, 3}};
    attribute_word heat[] = {{0}, {0}, {8}, {0}};
    const mesh a = {&layout, 4, 2, vertices, heat, first, .error = 0},
               b = {&layout, 4, 2, vertices, heat, second, .error = 0};
    error_info error = {0};
    arena scratch = {.error = &error};
    const double bound = bound_field_change(&a, &b, &HEAT, most, exceeding, &scratch);
    arena_destroy(&scratch);
    return bound;
}

static void a_flip_changes_a_field_where_the_diagonals_cross(void **state)
{
    (void)state;
    local_index rising[] = {0, 1, 2, 0, 2, 3}, falling[] = {0, 1, 3, 1, 2, 3};
    bool first[2] = {0}, second[2] = {0};
    assert_true(bound_between(rising, rising, 10, (bool *[]){first, second}) == 0);
    const double bound = bound_between(rising, falling, 10, (bool *[]){first, second});
    assert_true(bound >= 2 && bound < 2.2 && !first[0] && !second[1]);
    assert_true(bound_between(rising, falling, 1.9, (bool *[]){first, second}) > 1.9);
    assert_true(first[0] && first[1] && second[0] && second[1]);
}

static void limits_that_make_no_sense_are_refused(void **state)
{
    (void)state;
    const whittle_mesh mesh = {3, 1, (float[]){0, 0, 0, 1, 0, 0, 0, 1, 0}, .indices = (uint32_t[]){0, 1, 2}};
    const whittle_field_limit *const limits[] = {NULL, &(whittle_field_limit){NULL, 1},
                                                 &(whittle_field_limit){"heat", NAN}};
    const char *const causes[] = {"missing", "no name", "is not between"};
    for (int i = 0; i < 3; i++) {
        whittle_simplify_options options = whittle_simplify_defaults();
        whittle_simplify_report report;
        whittle_mesh result;
        options.field_limits = limits[i];
        options.field_limit_count = 1;
        assert_int_equal(whittle_simplify_mesh(NULL, &mesh, &options, &result, &report), WHITTLE_BAD_OPTIONS);
        assert_non_null(strstr(report.outcome.message, causes[i]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_flip_changes_a_field_where_the_diagonals_cross),
                                       cmocka_unit_test(limits_that_make_no_sense_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
