#include "store/prefix_sum.h"
#include "store/send_buffer.h"

typedef struct term {
    keyed item;
    uint32_t rank, index; /* where it came from */
} term;

/* Collective. Sends each item to the rank that has its range of keys. */
static void send_terms(send_buffer *terms, const keyed *items, size_t count)
{
    comm *comm = &terms->task->comm;
    uint64_t ends[2] = {0}; /* the lowest key inverted, and the highest */
    for (size_t i = 0; i < count; i++) {
        ends[0] = ~items[i].key > ends[0] ? ~items[i].key : ends[0];
        ends[1] = items[i].key > ends[1] ? items[i].key : ends[1];
    }
    comm_max(comm, ends, 2);
    const uint64_t lowest = ~ends[0], width = (ends[1] - lowest) / (uint64_t)comm->size + 1;
    for (size_t i = 0; i < count && !task_failed(terms->task); i++)
        *(term *)send_buffer_add(terms, width ? (int)((items[i].key - lowest) / width) : 0, 0) =
            (term){items[i], (uint32_t)comm->rank, (uint32_t)i};
    send_buffer_exchange(terms);
}

/* Collective. Sends back each term's index and sum, and gives the total. */
static uint64_t send_sums(send_buffer *sums, store *found)
{
    task *task = sums->task;
    size_t count = 0, ranks = 0;
    const term *terms = store_read_items(found, 0, sizeof *terms, STORE_CONSUME, &task->scratch, &count);
    keyed *order = ARENA_NEW(&task->scratch, keyed, 2 * count);
    uint64_t own = 0, sum = 0, total = 0;
    for (size_t i = 0; order && i < count; own += terms[i++].item.value)
        order[i] = (keyed){terms[i].item.key, i};
    const uint64_t *totals = comm_gather(&task->comm, &own, 1, sizeof own, &task->scratch, &ranks);
    if (!totals || !order)
        return 0;
    for (size_t rank = 0; rank < ranks; total += totals[rank++])
        sum = rank == (size_t)task->comm.rank ? total : sum;
    sort_keyed(order, order + count, count);
    for (size_t i = 0; i < count; i++) {
        const term *next = &terms[order[i].value];
        *(keyed *)send_buffer_add(sums, (int)next->rank, 0) = (keyed){next->index, sum};
        sum += next->item.value;
    }
    send_buffer_exchange(sums);
    return total;
}

uint64_t prefix_sum(task *task, keyed *items, size_t count)
{
    const arena_mark mark = arena_save(&task->scratch);
    send_buffer terms, sums;
    send_buffer_open(&terms, task, store_create(task), sizeof(term));
    send_buffer_open(&sums, task, store_create(task), sizeof(keyed));
    send_terms(&terms, items, items ? count : 0);
    const uint64_t total = send_sums(&sums, terms.store);
    const keyed *found =
        store_read_items(sums.store, 0, sizeof *found, STORE_CONSUME, &task->scratch, &count);
    for (size_t i = 0; items && i < count; i++)
        items[found[i].key].value = found[i].value;
    store_destroy(terms.store);
    store_destroy(sums.store);
    arena_restore(&task->scratch, mark);
    return total;
}
