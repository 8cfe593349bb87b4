#include "partition/fetch.h"
#include "store/store.h"

uint32_t fetch_blocks(task *task, const void **blocks, const bool *wanted, uint32_t count, size_t size)
{
    /* A request is an empty record, whose order is the rank that asks. */
    store *requests = store_create(task), *answers = store_create(task);
    for (uint32_t i = 0; i < count && !task_failed(task); i++)
        if (wanted[i] && !blocks[i])
            store_put(requests, comm_share_owner(&task->comm, count, i), i, (uint64_t)task->comm.rank, 0);
    store_exchange(task, requests);
    for (size_t i = 0; i < store_bin_count(requests); i++) {
        const uint64_t bin = store_bin(requests, i);
        const record_list asked = store_read(requests, bin, STORE_CONSUME, &task->scratch);
        for (const record *by = asked.items; by < asked.items + asked.count; by++)
            store_put_copy(answers, (int)by->order, bin, 0, blocks[bin], size);
    }
    store_destroy(requests);
    store_exchange(task, answers);
    const size_t fetched = store_bin_count(answers);
    for (size_t i = 0; i < fetched; i++) {
        const record_list answer = store_read(answers, store_bin(answers, i), STORE_CONSUME, &task->scratch);
        if (answer.count)
            blocks[store_bin(answers, i)] = answer.items[0].bytes;
    }
    store_destroy(answers);
    return (uint32_t)fetched;
}
