/* Runs that are cancelled again and again, a little later each time, so that every kind of step is left and
 * taken up. Under a launcher only the last rank cancels, and after fewer of the steps. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <jansson.h>
#ifdef WHITTLE_HAS_MPI
#include <mpi.h>
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <whittle/whittle.h>

static whittle_job plain;
static bool is_last_rank = true;
static const char *input;

static bool count_down(void *context, const char *stage, double fraction)
{
    (void)fraction;
    int *left = context;
    return !is_last_rank || strcmp(stage, "read") == 0 || --*left > 0;
}

static void assert_same_bytes(const char *first, const char *second)
{
    FILE *files[] = {fopen(first, "rb"), fopen(second, "rb")};
    assert_true(files[0] && files[1]);
    int byte = 0;
    while (byte != EOF && (byte = fgetc(files[0])) == fgetc(files[1]))
        ;
    assert_true(feof(files[0]) && feof(files[1]));
    fclose(files[0]);
    fclose(files[1]);
}

/* Builds a hierarchy where `options` is NULL, and a chain of two levels where the name is a pattern. */
static whittle_status run(const whittle_job *job, const char *output, const whittle_simplify_options *options,
                          whittle_simplify_report *report)
{
    const whittle_files files = {.inputs = &input, .input_count = 1, .output = output};
    if (strstr(output, "{}")) {
        whittle_simplify_report both[2];
        const whittle_status status = whittle_simplify_chain(job, &files, options, 2, both);
        *report = both[1];
        return status;
    }
    if (options)
        return whittle_simplify_files(job, &files, options, report);
    const whittle_hierarchy_options defaults = whittle_hierarchy_defaults();
    whittle_hierarchy_report built;
    const whittle_status status = whittle_hierarchy_files(job, &files, &defaults, &built);
    *report = (whittle_simplify_report){.outcome = built.outcome, .clusters = built.clusters};
    return status;
}

static void generate_input(const char *path, uint64_t triangles)
{
    whittle_generate_options shape = {.shape = WHITTLE_SHAPE_TERRAIN, .triangles = triangles};
    assert_int_equal(whittle_generate_file(&plain, input = path, &shape, &(whittle_generate_report){0}),
                     WHITTLE_OK);
}

static void run_both_ways(const whittle_simplify_options *options, const char *whole, const char *resumed)
{
    whittle_simplify_report expected, report;
    assert_int_equal(run(&plain, whole, options, &expected), WHITTLE_OK);

    int left = 0;
    const whittle_job job = {plain.communicator, .progress = count_down, .context = &left,
                             .checkpoint = "saved"};
    whittle_status status = WHITTLE_CANCELLED;
    for (int allowed = 1; status == WHITTLE_CANCELLED; allowed += plain.communicator ? 4 : 1) {
        left = allowed;
        status = run(&job, resumed, options, &report);
    }
    assert_int_equal(status, WHITTLE_OK);
    assert_true(report.outcome.restored_clusters > 0);
    assert_int_equal(report.clusters, expected.clusters);
    assert_int_equal(report.rounds, expected.rounds);
    assert_true(report.error_bound == expected.error_bound);
}

static void check(uint64_t triangles, const whittle_simplify_options *options)
{
    const char *whole = options ? "whole.ply" : "whole.h5", *resumed = options ? "resumed.ply" : "resumed.h5";
    generate_input("in.ply", triangles);
    run_both_ways(options, whole, resumed);
    assert_same_bytes(whole, resumed);
}

static void a_large_target_is_met_and_fitted(void **state)
{
    (void)state;
    whittle_simplify_options options = whittle_simplify_defaults();
    options.target_triangles = 135000;
    check(200000, &options);
}

static void a_joined_run_keeps_its_error(void **state)
{
    (void)state;
    whittle_simplify_options options = whittle_simplify_defaults();
    options.max_error = options.join = (whittle_length){1e-3, true};
    check(140000, &options);
}

static void a_baked_chain_keeps_its_images(void **state)
{
    (void)state;
    whittle_simplify_options options = whittle_simplify_defaults();
    options.normal_map = true;
    options.texels = 10000;
    whittle_simplify_options levels[] = {options, options};
    levels[0].target_ratio = 1;
    levels[1].target_ratio = 0.2;
    generate_input("in.ply", 1000);
    run_both_ways(levels, "whole{}.glb", "resumed{}.glb");
    assert_same_bytes("whole0.glb", "resumed0.glb");
    assert_same_bytes("whole1.glb", "resumed1.glb");
}

/* Such clusters stay on their ranks to the end, so those of the dense level must find them again. */
static void a_scene_of_small_bodies_is_fitted(void **state)
{
    (void)state;
    generate_input("one.gltf", 3000);
    json_t *scene = json_load_file(input, 0, NULL), *meshes = json_object_get(scene, "meshes");
    for (int i = 1; i < 60; i++) {
        json_array_append(meshes, json_array_get(meshes, 0));
        json_array_append_new(json_object_get(scene, "nodes"),
                              json_pack("{si s[iii] s[iii]}", "mesh", i, "scale", 60 + i, 60, 60,
                                        "translation", 0, 1000 * i, 0));
    }
    assert_int_equal(is_last_rank ? json_dump_file(scene, "scene.gltf", 0) : 0, 0);
    json_decref(scene);
    generate_input("other.ply", 100); /* which the ranks wait for each other in */
    input = "scene.gltf";
    whittle_simplify_options options = whittle_simplify_defaults();
    options.target_triangles = 132000;
    run_both_ways(&options, "whole.glb", "resumed.glb");
    assert_same_bytes("whole.glb", "resumed.glb");
}

static void a_hierarchy_keeps_its_pages(void **state)
{
    (void)state;
    check(80000, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_target_is_met_and_fitted), cmocka_unit_test(a_joined_run_keeps_its_error),
        cmocka_unit_test(a_baked_chain_keeps_its_images), cmocka_unit_test(a_scene_of_small_bodies_is_fitted),
        cmocka_unit_test(a_hierarchy_keeps_its_pages)};
#ifdef WHITTLE_HAS_MPI
    if (getenv("PMIX_RANK") || getenv("PMI_RANK")) {
        MPI_Init(NULL, NULL);
        static MPI_Comm world;
        world = MPI_COMM_WORLD;
        plain.communicator = &world;
        int rank, size;
        MPI_Comm_rank(world, &rank);
        MPI_Comm_size(world, &size);
        is_last_rank = rank == size - 1;
        const int failures = cmocka_run_group_tests(tests, NULL, NULL);
        return MPI_Finalize() | failures;
    }
#endif
    char folder[] = "resume-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return EXIT_FAILURE;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    for (const char *const *name =
             (const char *[]){"in.ply", "whole.ply", "resumed.ply", "whole.h5", "resumed.h5", "whole0.glb",
                              "whole1.glb", "resumed0.glb", "resumed1.glb", "one.gltf", "one.bin",
                              "scene.gltf", "other.ply", "whole.glb", "resumed.glb", NULL};
         *name; name++)
        unlink(*name);
    return chdir("..") != 0 || rmdir(folder) != 0 || failures;
}
