#include "io/in_order.h"

static uint64_t value_at(const keyed *sorted, size_t count, uint64_t key)
{
    size_t low = 0, high = count;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        if (sorted[middle].key <= key)
            low = middle;
        else
            high = middle;
    }
    return sorted[low].value;
}

uint64_t sum_in_order(task *task, keyed *items, size_t count)
{
    const arena_mark mark = arena_save(&task->scratch);
    size_t all_count = 0;
    uint64_t sum = 0;
    keyed *all = comm_gather(task, items, items ? count : 0, sizeof *items, &task->scratch, &all_count);
    keyed *spare = ARENA_NEW(&task->scratch, keyed, all_count);
    if (collective_status(task) == WHITTLE_OK) {
        const moment start = progress_now();
        sort_keyed(all, spare, all_count);
        for (size_t i = 0; i < all_count; i++) {
            const uint64_t value = all[i].value;
            all[i].value = sum;
            sum += value;
        }
        progress_was_serial(&task->progress, start);
        for (size_t i = 0; items && i < count; i++)
            items[i].value = value_at(all, all_count, items[i].key);
    }
    arena_restore(&task->scratch, mark);
    return sum;
}
