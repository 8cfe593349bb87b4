#include "io/source.h"
#include "load/load.h"
#include "load/localize.h"
#include "mesh/hash.h"
#include "store/lifetime.h"
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

/* Indices that agree in their low 32 bits, and so clash in every table that is indexed by them. */
static void localizing_numbers_by_first_use(void **state)
{
    (void)state;
    enum { KINDS = 20000 };
    error_info error = {0};
    arena scratch = {.error = &error};
    uint64_t *values = ARENA_NEW(&scratch, uint64_t, RUN_CORNERS);
    uint64_t *distinct = ARENA_NEW(&scratch, uint64_t, RUN_CORNERS);
    uint16_t *locals = ARENA_NEW(&scratch, uint16_t, RUN_CORNERS);
    for (int shift = 0; shift <= 32; shift += 32) {
        uint32_t *turns = ARENA_ZEROED(&scratch, uint32_t, KINDS), seen = 0;
        for (size_t i = 0; i < RUN_CORNERS; i++)
            values[i] = hash_mix(i) % KINDS << shift;
        const uint32_t count = localize_indices(NULL, values, RUN_CORNERS, locals, distinct, &scratch);
        for (size_t i = 0; i < RUN_CORNERS; i++) {
            uint32_t *turn = &turns[values[i] >> shift];
            *turn = *turn ? *turn : ++seen;
            assert_int_equal(locals[i], *turn - 1);
            assert_int_equal(distinct[locals[i]], values[i]);
        }
        assert_int_equal(count, seen);
    }
    arena_destroy(&scratch);
}

static const float tetrahedron[4][3] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
#define FAR_APART ((uint64_t)1 << 32)

/* Of 2^34 vertices, gives only the four that are used. */
static void read_far_apart(task *task, source *source)
{
    (void)task;
    uint64_t corners[] = {0, 2, 1, 0, 1, 3, 1, 2, 3, 2, 0, 3};
    source->tables[0].count = 4 * FAR_APART;
    for (size_t v = 0; v < 4; v++)
        source->sink->put_entries(source, 0, &(entry_batch){v * FAR_APART, 1, .floats = tetrahedron[v]});
    for (size_t i = 0; i < 12; i++)
        corners[i] *= FAR_APART;
    source->sink->put_faces(source, &(face_run){.face_count = 4, .long_indices = corners});
}

static void indices_past_32_bits_find_their_vertices(void **state)
{
    (void)state;
    task task;
    task_open(&task, &(whittle_job){0}, NULL);
    distributed_mesh set;
    extras extras;
    mesh chunk;
    assert_int_equal(io_read_from(&task, "far", read_far_apart, NULL, &set, &extras), WHITTLE_OK);
    assert_true(chunk_read(&set, 0, CHUNK_KEEP, &chunk));
    assert_int_equal(chunk.face_count, 4);
    assert_int_equal(chunk.vertex_count, 4);
    const size_t first_used[4] = {0, 2, 1, 3};
    for (size_t v = 0; v < 4; v++) {
        assert_int_equal(chunk.vertices[v].tag, first_used[v] * FAR_APART); /* closed, so not welded */
        for (size_t axis = 0; axis < 3; axis++)
            assert_true(chunk.vertices[v].position[axis] == tetrahedron[first_used[v]][axis]);
    }
    distributed_close(&set);
    extras_close(&extras);
    task_close(&task, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(localizing_numbers_by_first_use),
                                       cmocka_unit_test(indices_past_32_bits_find_their_vertices)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
