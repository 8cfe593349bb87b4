/* The library on threads: several calls at once, and callbacks on the caller's thread alone. */
#include <ftw.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <whittle/whittle.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cmocka.h>

/* More than one rank finishes alone, so that METIS and the rounds run. */
enum { TRIANGLES = 140000 };

static char folder[] = "/tmp/whittle-threads-XXXXXX";
static const char *const input = "in.h5";

typedef struct caller {
    const char *output;
    int threads;
    int steps_left; /* before it cancels; negative for never */
    pthread_t thread;
    bool was_called_elsewhere;
    whittle_status status;
    whittle_simplify_report report;
} caller;

static bool note_step(void *context, const char *stage, double fraction)
{
    (void)stage, (void)fraction;
    caller *caller = context;
    caller->was_called_elsewhere |= !pthread_equal(caller->thread, pthread_self());
    return caller->steps_left-- != 0;
}

static void *simplify(void *context)
{
    caller *caller = context;
    caller->thread = pthread_self();
    const whittle_job job = {.progress = note_step, .context = caller, .threads = caller->threads};
    const whittle_files files = {.inputs = &input, .input_count = 1, .output = caller->output};
    whittle_simplify_options options = whittle_simplify_defaults();
    options.target_triangles = 500;
    caller->status = whittle_simplify_files(&job, &files, &options, &caller->report);
    return NULL;
}

static uint64_t hash_of(const char *path)
{
    static char bytes[1 << 20];
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    assert_in_range(size, 1000, sizeof bytes - 1);
    fclose(file);
    return XXH3_64bits(bytes, size);
}

static void calls_at_once_do_not_disturb_each_other(void **state)
{
    (void)state;
    caller alone = {"alone.h5", 1, .steps_left = -1};
    simplify(&alone);
    const uint64_t expected = hash_of(alone.output);

    caller callers[] = {{"first.h5", 2, .steps_left = -1},
                        {"second.h5", 3, .steps_left = -1},
                        {"cancelled.h5", 2, .steps_left = 8}};
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, simplify, &callers[i]), 0);
    for (int i = 0; i < 3; i++) {
        pthread_join(threads[i], NULL);
        assert_false(callers[i].was_called_elsewhere);
        assert_int_equal(callers[i].report.outcome.ranks, callers[i].threads);
        assert_int_equal(callers[i].status, i < 2 ? WHITTLE_OK : WHITTLE_CANCELLED);
    }
    assert_int_equal(hash_of(callers[0].output), expected);
    assert_int_equal(hash_of(callers[1].output), expected);
    assert_int_equal(access(callers[2].output, F_OK), -1);
}

static void a_senseless_thread_count_is_refused(void **state)
{
    (void)state;
    caller caller = {"out.ply", -1, .steps_left = -1};
    simplify(&caller);
    assert_int_equal(caller.status, WHITTLE_BAD_OPTIONS);
    assert_non_null(strstr(caller.report.outcome.message, "threads"));
}

static int make_input(void **state)
{
    (void)state;
    const whittle_generate_options options = {.triangles = TRIANGLES};
    return !mkdtemp(folder) || chdir(folder) || whittle_generate_file(NULL, input, &options, NULL);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_folder(void **state)
{
    (void)state;
    return nftw(folder, remove_entry, 1, FTW_DEPTH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(calls_at_once_do_not_disturb_each_other),
                                       cmocka_unit_test(a_senseless_thread_count_is_refused)};
    return cmocka_run_group_tests(tests, make_input, remove_folder);
}
