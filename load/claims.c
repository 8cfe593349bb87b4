#include "load/claims.h"
#include "load/loader.h"
#include <string.h>

enum { WORD_BITS = 32, PAGE_WORDS = PAGE_VERTICES / WORD_BITS, BLOCK_WORDS = BLOCK_ENTRIES / WORD_BITS };

/* Of one locked vertex, with its neighbours; or of unlocked ones, with a bit for each from `entry` on. */
typedef struct claim {
    uint16_t entry, is_locked;
    uint32_t value;
} claim;

/* A record whose bin is its block, and whose order is its run. */
typedef struct claim_list {
    int32_t rank;
    uint32_t count;
    claim claims[];
} claim_list;

static void claim_page(const stored_run *run, uint32_t page, claim_list *list)
{
    uint32_t words[PAGE_WORDS] = {0}, count = list->count;
    for (uint64_t i = page ? run->pages[page - 1].value : 0, end = run->pages[page].value; i < end; i++) {
        const local_index v = run->by_page[i];
        const uint32_t entry = run->mesh.vertices[v].tag % BLOCK_ENTRIES,
                       neighbours = run->around[v].neighbours;
        if (neighbours)
            list->claims[count++] = (claim){(uint16_t)entry, true, neighbours};
        else
            words[entry / WORD_BITS % PAGE_WORDS] |= 1u << entry % WORD_BITS;
    }
    const uint64_t first = (run->pages[page].key << PAGE_BITS) % BLOCK_ENTRIES;
    for (uint64_t word = 0; word < PAGE_WORDS; word++)
        if (words[word])
            list->claims[count++] = (claim){(uint16_t)(first + word * WORD_BITS), false, words[word]};
    list->count = count;
}

static uint64_t block_of_page(const stored_run *run, uint32_t page)
{
    return run->pages[page].key >> (BLOCK_BITS - PAGE_BITS);
}

bool claims_send(store *claims, task *task, const stored_file *file, const stored_run *run)
{
    const uint64_t blocks = (file->rows.vertices.count + BLOCK_ENTRIES - 1) >> BLOCK_BITS;
    const arena_mark mark = arena_save(&task->scratch);
    claim_list *list = arena_take(&task->scratch, sizeof *list + run->mesh.vertex_count * sizeof(claim), 1);
    for (uint32_t page = 0; list && page < run->page_count;) {
        const uint64_t block = block_of_page(run, page);
        *list = (claim_list){task->comm.rank, 0};
        while (page < run->page_count && block_of_page(run, page) == block)
            claim_page(run, page++, list);
        store_put_copy(claims, comm_share_owner(&task->comm, blocks, block), block, run->number, list,
                       sizeof *list + list->count * sizeof(claim));
    }
    arena_restore(&task->scratch, mark);
    return !task_failed(task);
}

typedef struct block_uses {
    uint32_t once[BLOCK_WORDS], twice[BLOCK_WORDS]; /* a bit for each vertex that so many runs use, or more */
    uint32_t neighbours[BLOCK_ENTRIES];
} block_uses;

static void add_uses(block_uses *uses, const claim_list *list)
{
    for (const claim *at = list->claims; at < list->claims + list->count; at++) {
        const uint32_t word = at->entry / WORD_BITS,
                       bits = at->is_locked ? 1u << at->entry % WORD_BITS : at->value;
        uses->twice[word] |= uses->once[word] & bits;
        uses->once[word] |= bits;
        uses->neighbours[at->entry] ^= at->is_locked ? at->value : 0;
    }
}

static void correct_run(const block_uses *uses, uint64_t block, const record *record, send_buffer *buffer)
{
    const claim_list *list = record->bytes;
    for (const claim *at = list->claims; at < list->claims + list->count; at++) {
        uint32_t wrong =
            at->is_locked ? uses->neighbours[at->entry] != 0 : at->value & uses->twice[at->entry / WORD_BITS];
        for (; wrong; wrong &= wrong - 1) {
            const uint32_t entry = at->entry + (uint32_t)__builtin_ctz(wrong);
            *(uint64_t *)send_buffer_add(buffer, list->rank, record->order) =
                block << BLOCK_BITS | entry | (at->is_locked ? 0 : CORRECT_SHARED) |
                (uses->neighbours[entry] ? CORRECT_OPEN : 0);
        }
    }
}

static void answer_block(store *claims, uint64_t block, send_buffer *buffer)
{
    arena *scratch = &buffer->task->scratch;
    const record_list lists = store_read(claims, block, STORE_CONSUME, scratch);
    block_uses *uses = ARENA_ZEROED(scratch, block_uses, 1);
    for (size_t i = 0; uses && i < lists.count; i++)
        if (!i || lists.items[i].order != lists.items[i - 1].order)
            add_uses(uses, lists.items[i].bytes);
    for (size_t i = 0; uses && i < lists.count; i++)
        correct_run(uses, block, &lists.items[i], buffer);
}

whittle_status claims_answer(store *claims, task *task, store *corrections)
{
    store_exchange(task, claims);
    const arena_mark mark = arena_save(&task->scratch);
    send_buffer buffer;
    send_buffer_open(&buffer, task, corrections, sizeof(uint64_t));
    for (work_loop at = loop_over(task, (share){0, store_bin_count(claims)}, 1, NO_PROGRESS); loop_next(&at);)
        answer_block(claims, store_bin(claims, at.index), &buffer);
    send_buffer_exchange(&buffer);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}
