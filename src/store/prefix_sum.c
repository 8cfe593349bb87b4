#include "store/prefix_sum.h"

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

uint64_t prefix_sum(task *task, keyed *items, size_t count)
{
    const arena_mark mark = arena_save(&task->scratch);
    size_t all_count = 0;
    uint64_t sum = 0;
    keyed *all =
        comm_gather(&task->comm, items, items ? count : 0, sizeof *items, &task->scratch, &all_count);
    keyed *spare = ARENA_NEW(&task->scratch, keyed, all_count);
    if (!task_failed(task)) {
        const moment start = moment_now();
        sort_keyed(all, spare, all_count);
        for (size_t i = 0; i < all_count; i++) {
            const uint64_t value = all[i].value;
            all[i].value = sum;
            sum += value;
        }
        add_time_since(&task->progress.serial, start);
        for (size_t i = 0; items && i < count; i++)
            items[i].value = value_at(all, all_count, items[i].key);
    }
    arena_restore(&task->scratch, mark);
    return sum;
}
