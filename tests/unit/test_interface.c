/* What keeps binaries working: the structs' layout and their versions. It is linked without MPI. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <whittle/whittle.h>

#include <cmocka.h>

/* Each public struct's size, and where its last field lay when it was first released. These numbers never
 * change: include/whittle/status.h says how to add a field. */
#define PIN(type, size, field, offset)                                                                       \
    _Static_assert(sizeof(void *) != 8 || (sizeof(type) == (size) && offsetof(type, field) == (offset)),     \
                   #type " has another layout, which breaks programs that are already built")

PIN(whittle_compare_options, 152, version, 16);
PIN(whittle_distances, 24, max, 16);
PIN(whittle_field_change, 88, max, 80);
PIN(whittle_compare_report, 2784, color_scale, 2648);
PIN(whittle_convert_report, 2136, triangles, 2000);
PIN(whittle_cut_range, 16, size, 8);
PIN(whittle_cut_level, 40, error, 32);
PIN(whittle_cut_attribute, 88, name, 24);
PIN(whittle_cut_info, 224, attributes, 152);
PIN(whittle_cut_bounds, 40, error, 32);
PIN(whittle_cut_page, 120, upper, 64);
PIN(whittle_cut_cluster, 216, parent, 144);
PIN(whittle_cut_atlas, 64, texel_size, 24);
PIN(whittle_cut_word, 4, label, 0);
PIN(whittle_frustum, 192, planes, 0);
PIN(whittle_cut_query, 264, version, 192);
PIN(whittle_cut_choice, 8, cluster, 4);
PIN(whittle_cut_request, 32, page, 24);
PIN(whittle_cut_counts, 40, culled_by_cone, 32);
PIN(whittle_cut, 160, counts, 56);
PIN(whittle_estimate, 192, most_scratch, 56);
PIN(whittle_files, 184, version, 48);
PIN(whittle_files, 184, encoding, 96);
PIN(whittle_generate_options, 168, version, 32);
PIN(whittle_generate_report, 2144, vertices, 2008);
PIN(whittle_hierarchy_options, 152, version, 16);
PIN(whittle_hierarchy_report, 2200, grid, 2064);
PIN(whittle_cut_options, 264, version, 128);
PIN(whittle_cut_report, 2168, error, 2032);
PIN(whittle_mesh_figures, 288, volume, 152);
PIN(whittle_attribute_info, 136, kind, 128);
PIN(whittle_info_report, 11136, attributes, 2304);
PIN(whittle_job, 208, version, 72);
PIN(whittle_stage_report, 48, most_cpu, 40);
PIN(whittle_outcome, 2000, stages, 1104);
PIN(whittle_array, 64, per_face, 24);
PIN(whittle_mesh, 224, version, 88);
PIN(whittle_plan_options, 168, version, 32);
PIN(whittle_plan, 3400, free_memory, 3264);
PIN(whittle_tiles_options, 184, version, 48);
PIN(whittle_tiles_report, 2504, accuracy, 2368);
PIN(whittle_length, 16, relative, 8);
PIN(whittle_field_limit, 16, error, 8);
PIN(whittle_simplify_options, 248, version, 112);
PIN(whittle_simplify_report, 2240, sampled_max_distance, 2104);

static const char *const absent[] = {"absent.ply"};

/* One of each struct that callers fill. */
typedef struct arguments {
    whittle_job job;
    whittle_files files, second_files;
    whittle_mesh mesh;
    whittle_simplify_options levels[2];
    whittle_hierarchy_options hierarchy;
    whittle_cut_options cut;
    whittle_compare_options compare;
    whittle_generate_options generate;
    whittle_plan_options plan;
    whittle_tiles_options tiles;
} arguments;

static arguments defaults(void)
{
    arguments given = {whittle_job_defaults(),
                       whittle_files_defaults(),
                       whittle_files_defaults(),
                       whittle_mesh_defaults(),
                       {whittle_simplify_defaults(), whittle_simplify_defaults()},
                       whittle_hierarchy_defaults(),
                       whittle_cut_file_defaults(),
                       whittle_compare_defaults(),
                       whittle_generate_defaults(),
                       whittle_plan_defaults(),
                       whittle_tiles_defaults()};
    given.files.inputs = given.second_files.inputs = absent;
    given.files.input_count = given.second_files.input_count = 1;
    given.files.output = "unwritten_{}.h5";
    given.levels[0].target_ratio = given.levels[1].target_ratio = 0.5;
    return given;
}

/* Spoils the version, and then the last reserved word. `call` must refuse both, and name the struct. */
#define ASSERT_GUARDED(type, member, outcome, call)                                                          \
    for (int turn = 0; turn < 2; turn++) {                                                                   \
        arguments given = defaults();                                                                        \
        type *spoilt = &given.member;                                                                        \
        assert_int_equal(spoilt->version, WHITTLE_INTERFACE_VERSION);                                        \
        ++*(turn ? &spoilt->reserved[sizeof spoilt->reserved / 8 - 1] : &spoilt->version);                   \
        assert_int_equal(call, WHITTLE_BAD_OPTIONS);                                                         \
        assert_non_null(                                                                                     \
            strstr((outcome).message, turn ? #type " has a reserved word" : #type " has version"));          \
    }

static void shared_structs_of_a_later_release_are_refused(void **state)
{
    (void)state;
    whittle_convert_report report;
    ASSERT_GUARDED(whittle_job, job, report.outcome,
                   whittle_convert_files(&given.job, &given.files, &report));
    ASSERT_GUARDED(whittle_files, files, report.outcome, whittle_convert_files(NULL, &given.files, &report));
    ASSERT_GUARDED(whittle_mesh, mesh, report.outcome,
                   whittle_save_mesh(NULL, &given.mesh, "unwritten.ply", &report));
}

static void options_of_a_later_release_are_refused(void **state)
{
    (void)state;
    whittle_simplify_report levels[2];
    ASSERT_GUARDED(whittle_simplify_options, levels[1], levels->outcome,
                   whittle_simplify_chain(NULL, &given.files, given.levels, 2, levels));
    ASSERT_GUARDED(whittle_simplify_options, levels[0], levels->outcome,
                   whittle_simplify_mesh(NULL, &given.mesh, given.levels, &given.mesh, levels));
    whittle_hierarchy_report built;
    ASSERT_GUARDED(whittle_hierarchy_options, hierarchy, built.outcome,
                   whittle_hierarchy_files(NULL, &given.files, &given.hierarchy, &built));
    whittle_cut_report cut;
    ASSERT_GUARDED(whittle_cut_options, cut, cut.outcome,
                   whittle_cut_files(NULL, &given.files, &given.cut, &cut));
    whittle_compare_report compared;
    ASSERT_GUARDED(whittle_compare_options, compare, compared.outcome,
                   whittle_compare_files(NULL, &given.files, &given.files, &given.compare, &compared));
    ASSERT_GUARDED(whittle_files, second_files, compared.outcome,
                   whittle_compare_files(NULL, &given.files, &given.second_files, NULL, &compared));
    whittle_generate_report generated;
    ASSERT_GUARDED(whittle_generate_options, generate, generated.outcome,
                   whittle_generate_file(NULL, "unwritten.ply", &given.generate, &generated));
    whittle_tiles_report tiled;
    ASSERT_GUARDED(whittle_tiles_options, tiles, tiled.outcome,
                   whittle_tiles_files(NULL, &given.files, &given.tiles, &tiled));
    whittle_plan plan;
    ASSERT_GUARDED(whittle_plan_options, plan, plan.outcome,
                   whittle_plan_files(NULL, &given.files, &given.plan, &plan));
}

static void a_query_of_a_later_release_is_refused(void **state)
{
    (void)state;
    const whittle_mesh mesh = {3, 1, (float[]){0, 0, 0, 1, 0, 0, 0, 1, 0}, .indices = (uint32_t[]){0, 1, 2}};
    const whittle_hierarchy_options options = whittle_hierarchy_defaults();
    whittle_hierarchy *hierarchy;
    assert_int_equal(whittle_hierarchy_mesh(NULL, &mesh, "interface.h5", &options, NULL), WHITTLE_OK);
    assert_int_equal(whittle_hierarchy_verify(NULL, "interface.h5", &hierarchy, NULL), WHITTLE_OK);
    whittle_cut_query queries[] = {whittle_cut_defaults(), whittle_cut_defaults(), whittle_cut_defaults()};
    queries[1].version++;
    queries[2].reserved[0] = 1;
    for (int i = 0; i < 3; i++)
        assert_int_equal(whittle_cut_select(hierarchy, &queries[i], &(whittle_cut){0}),
                         i ? WHITTLE_CUT_BAD_VERSION : WHITTLE_CUT_OK);
    whittle_cut_close(hierarchy);
    assert_int_equal(remove("interface.h5"), 0);
}

static void a_communicator_is_refused_without_mpi(void **state)
{
    (void)state;
    const int handle = 0;
    const whittle_job jobs[] = {{.communicator = &handle}, {.fortran_communicator = &handle}};
    const arguments given = defaults();
    for (int i = 0; i < 2; i++) {
        whittle_info_report report;
        assert_int_equal(whittle_info_files(&jobs[i], &given.files, &report), WHITTLE_BAD_OPTIONS);
        assert_non_null(strstr(report.outcome.message, "WHITTLE_MPI=OFF"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(shared_structs_of_a_later_release_are_refused),
                                       cmocka_unit_test(options_of_a_later_release_are_refused),
                                       cmocka_unit_test(a_query_of_a_later_release_is_refused),
                                       cmocka_unit_test(a_communicator_is_refused_without_mpi)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
