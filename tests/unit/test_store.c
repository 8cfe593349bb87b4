/* The store on one rank, in memory and spilled. */
#include "mesh/hash.h"
#include "shapes.h"
#include "store/lifetime.h"
#include "store/store.h"

enum { BINS = 37, RECORDS = 3000 };

/* From nothing to more than a block. */
static size_t size_of(uint64_t number)
{
    return number % 500 == 7 ? 3 << 20 : hash_mix(number) % (number % 3 ? 50 : 40000);
}

static uint64_t bin_of(uint64_t number)
{
    return number % BINS << 33;
}

static store *filled_store(task *task)
{
    store *store = store_create(task);
    for (uint64_t i = 0; i < RECORDS; i++) {
        const uint64_t number = i * 1777 % RECORDS;
        uint8_t *bytes = store_put(store, 0, bin_of(number), number, size_of(number));
        assert_true(bytes && (uintptr_t)bytes % 8 == 0);
        for (size_t at = 0; at < size_of(number); at++)
            bytes[at] = (uint8_t)(number + at + (at >> 8));
    }
    assert_int_equal(store_exchange(task, store), WHITTLE_OK);
    return store;
}

static void assert_bin(store *store, uint64_t first, store_access access, arena *arena)
{
    const arena_mark mark = arena_save(arena);
    const record_list read = store_read(store, bin_of(first), access, arena);
    assert_int_equal(read.count, (RECORDS - first + BINS - 1) / BINS);
    for (size_t i = 0, number = first; i < read.count; i++, number += BINS) {
        assert_int_equal(read.items[i].order, number);
        assert_int_equal(read.items[i].size, size_of(number));
        const uint8_t *bytes = read.items[i].bytes;
        size_t wrong = 0;
        for (size_t at = 0; at < read.items[i].size; at++)
            wrong += bytes[at] != (uint8_t)(number + at + (at >> 8));
        assert_int_equal(wrong, 0);
    }
    arena_restore(arena, mark);
}

/* Gives the bytes spilled. */
static uint64_t fill_and_read(uint64_t memory)
{
    task task;
    task_open(&task, &(whittle_job){.memory = memory}, NULL);
    task.pool.strict = false; /* a sanitizer's own memory would count */
    store *stores[] = {filled_store(&task), filled_store(&task)};
    for (int i = 0; i < 2; i++) {
        assert_int_equal(store_bin_count(stores[i]), BINS);
        for (uint64_t bin = 0; bin < BINS; bin++) {
            assert_int_equal(store_bin(stores[i], bin), bin_of(bin));
            assert_bin(stores[i], BINS - 1 - bin, STORE_KEEP, &task.scratch);
        }
        for (uint64_t bin = 0; bin < BINS; bin++) {
            assert_bin(stores[i], bin, STORE_CONSUME, &task.scratch);
            assert_int_equal(store_read(stores[i], bin_of(bin), STORE_KEEP, &task.scratch).count, 0);
        }
        store_destroy(stores[i]);
    }
    whittle_outcome outcome;
    assert_int_equal(task_close(&task, &outcome), WHITTLE_OK);
    return outcome.spilled_bytes;
}

static void records_come_back_whole_and_in_order(void **state)
{
    (void)state;
    assert_int_equal(fill_and_read((uint64_t)8 << 30), 0);
}

static void so_do_those_that_were_spilled(void **state)
{
    (void)state;
    assert_true(fill_and_read(60 << 20) > 15 << 20);
}

static void a_bin_that_got_nothing_is_empty(void **state)
{
    (void)state;
    task task;
    task_open(&task, NULL, NULL);
    store *store = store_create(&task);
    assert_int_equal(store_exchange(&task, store), WHITTLE_OK);
    assert_int_equal(store_bin_count(store) + store_read(store, 5, STORE_CONSUME, &task.scratch).count, 0);
    store_destroy(store);
    assert_int_equal(task_close(&task, NULL), WHITTLE_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_back_whole_and_in_order),
        cmocka_unit_test(so_do_those_that_were_spilled),
        cmocka_unit_test(a_bin_that_got_nothing_is_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
