/* Ids, face numbers and scratch offsets past 32 bits, on small data. */
#include "partition/partition.h"
#include "partition/scatter.h"
#include "store/driver.h"
#include "store/lifetime.h"
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { SIDE = 200, STRIPS = 4, ROWS = SIDE / STRIPS };
#define FIRST_NUMBER (((uint64_t)1 << 40) - SIDE)

/* A strip of a flat grid. Ids that are equal in their low 32 bits lie side by side. */
static void add_strip(distributed_mesh *set, uint32_t strip)
{
    mesh chunk;
    assert_true(
        mesh_allocate(&chunk, &set->layout, (ROWS + 1) * (SIDE + 1), 2 * ROWS * SIDE, &set->task->scratch));
    for (uint32_t v = 0; v < chunk.vertex_count; v++) {
        const uint64_t x = v % (SIDE + 1), y = strip * ROWS + v / (SIDE + 1);
        chunk.vertices[v] =
            (vertex){{(double)x, (double)y, 0}, (FIRST_NUMBER + (x << 32) + y) | VERTEX_SHARED};
    }
    for (uint32_t square = 0; square < ROWS * SIDE; square++) {
        const local_index a = square + square / SIDE, b = a + SIDE + 1;
        memcpy(chunk.corners + 6 * (size_t)square, (local_index[]){a, a + 1, b + 1, a, b + 1, b},
               6 * sizeof a);
    }
    assert_true(chunk_add(set, FIRST_NUMBER + ((uint64_t)strip << 32), &chunk));
}

static void offset_ids_survive_a_partition(void **state)
{
    (void)state;
    task task;
    task_open(&task, NULL, NULL);
    distributed_mesh set;
    distributed_open(&set, &task, &(layout){0});
    for (uint32_t strip = 0; strip < STRIPS; strip++)
        add_strip(&set, strip);
    assert_int_equal(distributed_seal(&set), WHITTLE_OK);
    partition plan;
    assert_int_equal(partition_plan(&plan, &set, 10000, 0), WHITTLE_OK);
    partition_scatter(&plan, &set, CHUNK_CONSUME, NULL, &set);
    assert_int_equal(chunk_count(&set), 8);

    uint64_t faces = 0;
    for (size_t i = 0; i < chunk_count(&set); i++) {
        mesh cluster;
        assert_true(chunk_read(&set, chunk_order(&set, i), CHUNK_KEEP, &cluster));
        assert_in_range(cluster.face_count, 5000, 15000);
        assert_true(cluster.vertex_count < 0.6 * cluster.face_count); /* the strips were joined */
        for (const vertex *at = cluster.vertices; at < cluster.vertices + cluster.vertex_count; at++)
            assert_int_equal(vertex_id(at),
                             FIRST_NUMBER + ((uint64_t)at->position[0] << 32) + (uint64_t)at->position[1]);
        faces += cluster.face_count;
    }
    assert_int_equal(faces, 2 * SIDE * SIDE);
    distributed_close(&set);
    assert_int_equal(task_close(&task, NULL), WHITTLE_OK);
}

static void records_come_back_from_past_4_gibibytes(void **state)
{
    (void)state;
    enum { BINS = 40, WORDS = 100000 };
    task task;
    task_open(&task, NULL, NULL);
    task.pool.limit = 0; /* so that all spills, behind a hole */
    task.pool.spill.size = (uint64_t)5 << 30;
    store *store = store_create(&task);
    for (uint64_t bin = 0; bin < BINS; bin++) {
        uint64_t *words = store_put(store, 0, bin << 32, 0, WORDS * sizeof *words);
        assert_non_null(words);
        for (uint64_t word = 0; word < WORDS; word++)
            words[word] = bin * WORDS + word;
    }
    assert_int_equal(store_exchange(&task, store), WHITTLE_OK);
    assert_true(task.pool.spill.written_bytes > (uint64_t)BINS * WORDS * 7);
    for (uint64_t bin = 0; bin < BINS; bin++) {
        const record_list found = store_read(store, bin << 32, STORE_CONSUME, &task.scratch);
        assert_int_equal(found.count, 1);
        for (uint64_t word = 0; word < WORDS; word++)
            assert_int_equal(((const uint64_t *)found.items[0].bytes)[word], bin * WORDS + word);
    }
    store_destroy(store);
    assert_int_equal(task_close(&task, NULL), WHITTLE_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(offset_ids_survive_a_partition),
                                       cmocka_unit_test(records_come_back_from_past_4_gibibytes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
