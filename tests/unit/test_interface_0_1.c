/* A program of release 0.1, which compiles against that release's headers too. Never adapt it to a new name.
 */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <whittle/whittle.h>

#include <cmocka.h>

/* Its structs are filled by position, so that fields which move are noticed. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static const char *const names[] = {"old_in.ply", "old_small.ply", "old_lod.h5", "old_cut.ply"};

static bool count_call(void *calls, const char *stage, double fraction)
{
    ++*(int *)calls;
    return *stage && fraction >= 0;
}

static int make_input(void **state)
{
    static whittle_generate_report report;
    *state = &report.triangles;
    const whittle_generate_options options = {WHITTLE_SHAPE_BODY, 4000, 7};
    return whittle_generate_file(NULL, names[0], &options, &report) != WHITTLE_OK;
}

static int remove_files(void **state)
{
    (void)state;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        remove(names[i]);
    return 0;
}

static void files_are_simplified_and_measured(void **state)
{
    int calls = 0;
    const whittle_job job = {NULL, 0, ".", count_call, NULL, &calls, NULL};
    const whittle_files files = {names, 1, names[1], NULL, NULL, false}, small = {names + 1, 1};
    whittle_simplify_options options = whittle_simplify_defaults();
    options.target_triangles = 400;
    options.max_error = (whittle_length){0.1, true};
    whittle_simplify_report simplified;
    assert_int_equal(whittle_simplify_files(&job, &files, &options, &simplified), WHITTLE_OK);
    assert_true(calls > 0 && simplified.output_triangles == 400 && simplified.outcome.ranks == 1);

    whittle_estimate estimate;
    assert_int_equal(whittle_estimate_files(&(whittle_job){0}, &files, &estimate, NULL), WHITTLE_OK);
    assert_int_equal(estimate.triangles, *(uint64_t *)*state);
    whittle_info_report info;
    assert_int_equal(whittle_info_files(NULL, &small, &info), WHITTLE_OK);
    assert_int_equal(info.figures.euler, 2);
    whittle_compare_report compared;
    assert_int_equal(whittle_compare_files(NULL, &(whittle_files){names, 1}, &small,
                                           &(whittle_compare_options){0}, &compared),
                     WHITTLE_OK);
    assert_true(compared.both_ways.max > 0 && compared.both_ways.max <= simplified.error_bound);
}

static void arrays_are_saved(void **state)
{
    (void)state;
    const float positions[] = {0, 0, 0, 1, 0, 0, 0, 1, 0}, heat[] = {1, 2, 3};
    const whittle_mesh mesh = {3,    1,    positions, NULL, (uint32_t[]){0, 1, 2},   NULL,
                               NULL, NULL, heat,      1,    (const char *[]){"heat"}};
    whittle_convert_report report;
    assert_int_equal(whittle_save_mesh(NULL, &mesh, names[1], &report), WHITTLE_OK);
    assert_int_equal(whittle_convert_files(NULL, &(whittle_files){names + 1, 1, names[3]}, &report),
                     WHITTLE_OK);
    assert_int_equal(report.triangles, 1);
}

static void a_hierarchy_is_built_and_cut(void **state)
{
    const whittle_hierarchy_options limits = {64, 64, 0};
    whittle_hierarchy_report built;
    assert_int_equal(whittle_hierarchy_files(NULL, &(whittle_files){names, 1, names[2]}, &limits, &built),
                     WHITTLE_OK);
    const whittle_cut_options finest = whittle_cut_file_defaults();
    whittle_cut_report written;
    assert_int_equal(whittle_cut_files(NULL, &(whittle_files){names + 2, 1, names[3]}, &finest, &written),
                     WHITTLE_OK);
    assert_int_equal(written.triangles, *(uint64_t *)*state);

    whittle_hierarchy *hierarchy;
    whittle_outcome outcome;
    assert_int_equal(whittle_hierarchy_verify(NULL, names[2], &hierarchy, &outcome), WHITTLE_OK);
    assert_int_equal(whittle_cut_describe(hierarchy)->max_triangles, 64);
    whittle_cut_request wanted;
    whittle_cut cut = {NULL, &wanted, NULL, 0, 1, 0};
    const whittle_cut_query query = {{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}};
    assert_int_equal(whittle_cut_select(hierarchy, &query, &cut), WHITTLE_CUT_OK);
    assert_true(cut.wanted_count == 1 && wanted.page == 0 && isinf(cut.error));
    whittle_cut_close(hierarchy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(files_are_simplified_and_measured),
                                       cmocka_unit_test(arrays_are_saved),
                                       cmocka_unit_test(a_hierarchy_is_built_and_cut)};
    return cmocka_run_group_tests(tests, make_input, remove_files);
}
