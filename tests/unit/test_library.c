/* The public calls on arrays, without MPI. */
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <whittle/whittle.h>

#include <cmocka.h>
#ifdef WHITTLE_HAS_MPI
#include <mpi.h>
#endif

enum { SIDE = 120, ROW = SIDE + 1, VERTICES = ROW * ROW, TRIANGLES = 2 * SIDE * SIDE, TARGET = 600 };

#define FAR_EAST 4.5e6

static struct {
    float positions[VERTICES][3], colors[VERTICES][3], normals[VERTICES][3];
    float texcoords[VERTICES][2], fields[VERTICES][2];
    double far_positions[VERTICES][3];
    uint32_t indices[TRIANGLES * 3];
} arrays;

/* A rippled unit square, whose attributes are linear in x and y. */
static whittle_mesh sheet(void)
{
    uint32_t *index = arrays.indices;
    for (uint32_t v = 0; v < VERTICES; v++) {
        const uint32_t column = v % ROW, row = v / ROW;
        const float x = (float)column / SIDE, y = (float)row / SIDE, z = 0.02f * sinf(9 * x) * cosf(7 * y);
        memcpy(arrays.positions[v], (float[]){x, y, z}, sizeof arrays.positions[v]);
        memcpy(arrays.far_positions[v], (double[]){FAR_EAST + x, y, z}, sizeof arrays.far_positions[v]);
        memcpy(arrays.colors[v], (float[]){x, y, 0.5f}, sizeof arrays.colors[v]);
        memcpy(arrays.normals[v], (float[]){0, 0, 1}, sizeof arrays.normals[v]);
        memcpy(arrays.texcoords[v], (float[]){y, x}, sizeof arrays.texcoords[v]);
        memcpy(arrays.fields[v], (float[]){10 * x, -y}, sizeof arrays.fields[v]);
        const uint32_t corners[] = {0, 1, ROW + 1, 0, ROW + 1, ROW};
        for (int corner = 0; corner < 6 && column < SIDE && row < SIDE; corner++)
            *index++ = v + corners[corner];
    }
    return (whittle_mesh){VERTICES, TRIANGLES, .positions = arrays.positions[0], .indices = arrays.indices};
}

static whittle_status simplify(const whittle_job *job, const whittle_mesh *mesh, whittle_mesh *result,
                               whittle_simplify_report *report)
{
    whittle_simplify_options options = whittle_simplify_defaults();
    options.target_triangles = TARGET;
    return whittle_simplify_mesh(job, mesh, &options, result, report);
}

static void assert_refused(const whittle_mesh *mesh, whittle_status status, const char *cause)
{
    whittle_mesh result = {.triangle_count = 1};
    whittle_simplify_report report;
    assert_int_equal(simplify(NULL, mesh, &result, &report), status);
    assert_non_null(strstr(report.outcome.message, cause));
    assert_int_equal(result.triangle_count, 0);
}

static void attributes_come_back_in_their_arrays(void **state)
{
    (void)state;
    whittle_mesh mesh = sheet(), small;
    mesh.colors = arrays.colors[0];
    mesh.normals = arrays.normals[0];
    mesh.texcoords = arrays.texcoords[0];
    mesh.fields = arrays.fields[0];
    mesh.field_count = 2;
    mesh.field_names = (const char *[]){"heat", "depth"};
    assert_int_equal(simplify(NULL, &mesh, &small, NULL), WHITTLE_OK);
    assert_in_range(small.triangle_count, TARGET - 2, TARGET);
    for (size_t v = 0; v < small.vertex_count; v++) {
        const float x = small.positions[3 * v], y = small.positions[3 * v + 1];
        assert_true(fabsf(small.colors[3 * v] - x) + fabsf(small.colors[3 * v + 2] - 0.5f) < 0.01f);
        assert_true(fabsf(small.texcoords[2 * v] - y) + fabsf(small.texcoords[2 * v + 1] - x) < 0.01f);
        /* Fields are interpolated along edges, not solved for, so they may lag by half an edge. */
        assert_true(fabsf(small.fields[2 * v] / 10 - x) + fabsf(small.fields[2 * v + 1] + y) < 0.03f);
        assert_true(small.normals[3 * v + 2] > 0.99f);
    }
    whittle_mesh_free(&small);
    whittle_mesh_free(&small);
}

static void doubles_keep_their_precision(void **state)
{
    (void)state;
    whittle_mesh mesh = sheet(), small;
    mesh.positions = NULL;
    mesh.precise_positions = arrays.far_positions[0];
    assert_int_equal(simplify(NULL, &mesh, &small, NULL), WHITTLE_OK);
    assert_true(!small.positions && !small.colors && !small.fields && small.vertex_count > TARGET / 2);
    for (const double *at = small.precise_positions; at < small.precise_positions + 3 * small.vertex_count;
         at += 3)
        assert_true(fabs(at[2] - 0.02 * sin(9 * (at[0] - FAR_EAST)) * cos(7 * at[1])) < 0.002);
    whittle_mesh_free(&small);
}

static void bad_arrays_are_refused_with_the_cause(void **state)
{
    (void)state;
    assert_refused(&(whittle_mesh){0}, WHITTLE_BAD_INPUT, "no faces");
    whittle_mesh mesh = sheet();
    arrays.indices[77] = VERTICES;
    assert_refused(&mesh, WHITTLE_BAD_INPUT, "14641");
    mesh = sheet();
    arrays.positions[5][1] = NAN;
    assert_refused(&mesh, WHITTLE_BAD_INPUT, "finite");
    mesh = sheet();
    mesh.precise_positions = arrays.far_positions[0];
    assert_refused(&mesh, WHITTLE_BAD_OPTIONS, "either");
    mesh = sheet();
    mesh.field_count = 2;
    assert_refused(&mesh, WHITTLE_BAD_OPTIONS, "field_count");
    mesh.fields = arrays.fields[0];
    mesh.field_names = (const char *[]){"twin", "twin"};
    assert_refused(&mesh, WHITTLE_BAD_OPTIONS, "field 1");
}

static void the_result_may_take_the_blocks_place(void **state)
{
    (void)state;
    whittle_mesh mesh = sheet();
    assert_int_equal(simplify(&(whittle_job){.memory = 1}, &mesh, &mesh, NULL), WHITTLE_NO_MEMORY);
    assert_ptr_equal(mesh.indices, arrays.indices);
    assert_int_equal(simplify(NULL, &mesh, &mesh, NULL), WHITTLE_OK);
    assert_in_range(mesh.triangle_count, TARGET - 2, TARGET);
    whittle_mesh_free(&mesh);
}

static void the_result_has_its_own_field_names(void **state)
{
    (void)state;
    char name[] = "heat";
    const char *names[] = {name, "depth"};
    whittle_mesh mesh = sheet(), small;
    mesh.fields = arrays.fields[0];
    mesh.field_count = 2;
    mesh.field_names = names;
    assert_int_equal(simplify(NULL, &mesh, &small, NULL), WHITTLE_OK);
    name[0] = 'm';
    names[1] = NULL;
    assert_string_equal(small.field_names[0], "heat");
    assert_string_equal(small.field_names[1], "depth");
    whittle_mesh_free(&small);
}

static void arrays_keep_to_the_memory_budget(void **state)
{
    (void)state;
    const whittle_mesh mesh = sheet();
    const whittle_hierarchy_options limits = whittle_hierarchy_defaults();
    whittle_job job = {.memory = 1 << 20};
    assert_int_equal(whittle_save_mesh(&job, &mesh, "unwritten.ply", NULL), WHITTLE_NO_MEMORY);
    assert_int_equal(whittle_hierarchy_mesh(&job, &mesh, "unwritten.h5", &limits, NULL), WHITTLE_NO_MEMORY);
    whittle_mesh small;
    whittle_simplify_report report;
    assert_int_equal(simplify(&job, &mesh, &small, &report), WHITTLE_NO_MEMORY);
    const char *enough = strstr(report.outcome.message, "at least ");
    assert_non_null(enough);
    job.memory = strtoull(enough + strlen("at least "), NULL, 10) << 20;
    assert_int_equal(simplify(&job, &mesh, &small, NULL), WHITTLE_OK);
    whittle_mesh_free(&small);
}

static void every_report_may_be_null(void **state)
{
    (void)state;
    const whittle_mesh mesh = sheet();
    const char *names[] = {"library_in.ply", "library_0.ply", "library_1.ply"};
    const whittle_files files = {names, 1, .output = "library_{}.ply"},
                        coarsest = {names + 2, 1, .output = NULL};
    whittle_simplify_options levels[] = {whittle_simplify_defaults(), whittle_simplify_defaults()};
    levels[0].target_triangles = TARGET;
    levels[1].target_triangles = TARGET / 2;
    assert_int_equal(whittle_save_mesh(NULL, &mesh, names[0], NULL), WHITTLE_OK);
    assert_int_equal(whittle_simplify_chain(NULL, &files, levels, 2, NULL), WHITTLE_OK);
    assert_int_equal(whittle_info_files(NULL, &coarsest, NULL), WHITTLE_OK);
    assert_int_equal(whittle_compare_files(NULL, &coarsest, &coarsest, NULL, NULL), WHITTLE_OK);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(remove(names[i]), 0);
}

typedef struct watcher {
    unsigned calls, stop_at;
    double fraction;
} watcher;

static bool watch(void *context, const char *stage, double fraction)
{
    watcher *watcher = context;
    assert_true(*stage && fraction >= 0 && fraction <= 1 + 1e-9);
    watcher->fraction = fraction;
    return ++watcher->calls != watcher->stop_at;
}

static void any_progress_call_can_cancel(void **state)
{
    (void)state;
    const whittle_mesh mesh = sheet();
    whittle_mesh small;
    watcher whole = {0};
    assert_int_equal(simplify(&(whittle_job){.progress = watch, .context = &whole}, &mesh, &small, NULL),
                     WHITTLE_OK);
    assert_true(whole.fraction > 0.5);
    whittle_mesh_free(&small);
    for (unsigned call = 1; call <= whole.calls; call++) {
        watcher stopper = {.stop_at = call};
        const whittle_job job = {.progress = watch, .context = &stopper};
        assert_int_equal(simplify(&job, &mesh, &small, NULL), WHITTLE_CANCELLED);
        assert_null(small.indices);
    }
}

static void the_callers_random_numbers_are_left_alone(void **state)
{
    (void)state;
    srand(5);
    const int expected = rand();
    srand(5);
    const whittle_mesh mesh = sheet();
    whittle_mesh small;
    assert_int_equal(simplify(NULL, &mesh, &small, NULL), WHITTLE_OK);
    whittle_mesh_free(&small);
    assert_int_equal(rand(), expected);
}

typedef struct caller {
    const whittle_mesh *mesh;
    int threads;
    pthread_t thread;
    pthread_barrier_t *meeting; /* or NULL */
    unsigned own_callbacks, other_callbacks;
    whittle_mesh result;
    whittle_simplify_report report;
} caller;

/* Callers wait for each other in their first callback, so their calls are sure to overlap. */
static bool note_thread(void *context, const char *stage, double fraction)
{
    (void)stage, (void)fraction;
    caller *caller = context;
    if (!pthread_equal(pthread_self(), caller->thread))
        caller->other_callbacks++;
    else if (!caller->own_callbacks++ && caller->meeting)
        pthread_barrier_wait(caller->meeting);
    return true;
}

static void *call_library(void *context)
{
    caller *caller = context;
    caller->thread = pthread_self();
    const whittle_job job = {.progress = note_thread, .context = caller, .threads = caller->threads};
    simplify(&job, caller->mesh, &caller->result, &caller->report);
    return NULL;
}

static void two_calls_at_once_give_what_one_gives(void **state)
{
    (void)state;
    const whittle_mesh mesh = sheet();
    pthread_barrier_t meeting;
    pthread_barrier_init(&meeting, NULL, 2);
    caller callers[] = {
        {&mesh, .threads = 1}, {&mesh, 2, .meeting = &meeting}, {&mesh, 3, .meeting = &meeting}};
    call_library(&callers[0]);
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, call_library, &callers[1]), 0);
    call_library(&callers[2]);
    pthread_join(other, NULL);
    const whittle_mesh *alone = &callers[0].result;
    assert_in_range(alone->triangle_count, TARGET - 2, TARGET);
    for (caller *caller = callers + 2; caller >= callers; caller--) {
        assert_int_equal(caller->report.outcome.ranks, caller->threads);
        assert_true(caller->own_callbacks && !caller->other_callbacks);
        assert_int_equal(caller->result.vertex_count, alone->vertex_count);
        assert_int_equal(caller->result.triangle_count, alone->triangle_count);
        assert_memory_equal(caller->result.positions, alone->positions,
                            sizeof(float[3]) * alone->vertex_count);
        assert_memory_equal(caller->result.indices, alone->indices,
                            sizeof(uint32_t[3]) * alone->triangle_count);
        whittle_mesh_free(&caller->result);
    }
}

static void a_job_that_cannot_run_is_refused(void **state)
{
    (void)state;
    const whittle_mesh mesh = sheet();
    whittle_mesh small;
    whittle_simplify_report report;
    assert_int_equal(simplify(&(whittle_job){.threads = -1}, &mesh, &small, &report), WHITTLE_BAD_OPTIONS);
    assert_non_null(strstr(report.outcome.message, "-1 threads"));
#ifdef WHITTLE_HAS_MPI
    const MPI_Comm world = MPI_COMM_WORLD;
    assert_int_equal(simplify(&(whittle_job){.communicator = &world}, &mesh, &small, &report),
                     WHITTLE_BAD_OPTIONS);
    assert_non_null(strstr(report.outcome.message, "MPI is not running"));
#endif
}

static void arrays_cannot_be_baked(void **state)
{
    (void)state;
    whittle_mesh mesh = sheet(), small;
    whittle_simplify_options options = whittle_simplify_defaults();
    options.target_ratio = 0.5;
    options.textures = WHITTLE_TEXTURES_BAKE;
    whittle_simplify_report report;
    assert_int_equal(whittle_simplify_mesh(NULL, &mesh, &options, &small, &report), WHITTLE_BAD_OPTIONS);
    assert_non_null(strstr(report.outcome.message, "needs files"));
}

static void a_folder_gets_all_its_files_or_none(void **state)
{
    (void)state;
    char scratch[64], folder[80], path[96];
    const whittle_job job = {.scratch = ".", .threads = 2};
    assert_int_equal(whittle_make_scratch_folder(&job, scratch, 4, NULL), WHITTLE_BAD_OPTIONS);
    assert_int_equal(whittle_make_scratch_folder(&job, scratch, sizeof scratch, NULL), WHITTLE_OK);
    struct stat about;
    assert_true(stat(scratch, &about) == 0 && (about.st_mode & 0777) == 0700);
    snprintf(folder, sizeof folder, "%s/site", scratch);
    snprintf(path, sizeof path, "%s/a", folder);
    FILE *source = tmpfile();
    assert_true(fputs("hello", source) >= 0 && fflush(source) == 0);
    const char *const names[] = {"a", "b"};
    const int descriptors[] = {fileno(source), -1};
    assert_int_equal(whittle_fill_folder(folder, names, descriptors, 2, NULL), WHITTLE_BAD_INPUT);
    assert_int_equal(access(folder, F_OK), -1);
    assert_int_equal(whittle_fill_folder(folder, names, descriptors, 1, NULL), WHITTLE_OK);
    assert_true(stat(path, &about) == 0 && about.st_size == 5);
    assert_true(fclose(source) == 0 && remove(path) == 0 && remove(folder) == 0 && remove(scratch) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(attributes_come_back_in_their_arrays),
                                       cmocka_unit_test(doubles_keep_their_precision),
                                       cmocka_unit_test(bad_arrays_are_refused_with_the_cause),
                                       cmocka_unit_test(the_result_may_take_the_blocks_place),
                                       cmocka_unit_test(the_result_has_its_own_field_names),
                                       cmocka_unit_test(arrays_keep_to_the_memory_budget),
                                       cmocka_unit_test(every_report_may_be_null),
                                       cmocka_unit_test(any_progress_call_can_cancel),
                                       cmocka_unit_test(the_callers_random_numbers_are_left_alone),
                                       cmocka_unit_test(two_calls_at_once_give_what_one_gives),
                                       cmocka_unit_test(arrays_cannot_be_baked),
                                       cmocka_unit_test(a_folder_gets_all_its_files_or_none),
                                       cmocka_unit_test(a_job_that_cannot_run_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
