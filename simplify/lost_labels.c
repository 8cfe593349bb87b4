/* Every face may have a label of its own, so the values meet in bins on all ranks. A value is known by its
 * array's place in the layout, above its own word: a region's number may be in either column of a pair. */
#include "simplify/lost_labels.h"
#include "io/words.h"
#include "store/driver.h"
#include "store/send_buffer.h"
#include <inttypes.h>

enum { TRIANGLES_PER_BIN = 1 << 14 };

typedef struct label_sender {
    send_buffer buffer;
    uint64_t bins;
} label_sender;

static bool is_face_label(const attribute *attribute)
{
    return attribute->kind == ATTRIBUTE_LABEL && attribute->per_face;
}

/* Adds a key, which is never 0, to a table; false if it was there. */
static bool add_key(uint64_t *table, size_t size, uint64_t key)
{
    size_t slot = hash_mix(key) & (size - 1);
    while (table[slot] && table[slot] != key)
        slot = (slot + 1) & (size - 1);
    const bool is_new = !table[slot];
    table[slot] = key;
    return is_new;
}

static void send_labels(work_unit *unit, void *context)
{
    label_sender *sender = context;
    const mesh *chunk = &unit->mesh;
    const size_t size = hash_table_size(chunk->face_count);
    uint64_t *sent = ARENA_NEW(unit->scratch, uint64_t, size);
    for (uint64_t i = 0; sent && i < chunk->layout->count; i++) {
        const attribute *label = &chunk->layout->attributes[i];
        if (!is_face_label(label))
            continue;
        memset(sent, 0, size * sizeof *sent);
        for (size_t face = 0; face < chunk->face_count && !task_failed(unit->task); face++) {
            const uint64_t key = (i + 1 - label->component) << 32 | face_material(chunk, label, face);
            const uint64_t bin = (hash_mix(key) >> 32) % sender->bins;
            if (add_key(sent, size, key))
                *(uint64_t *)send_buffer_add(&sender->buffer, (int)(bin % (uint64_t)unit->task->comm.size),
                                             bin) = key;
        }
    }
}

static store *exchange_labels(distributed_mesh *mesh, uint64_t input_triangles)
{
    task *task = mesh->task;
    const arena_mark mark = arena_save(&task->scratch);
    label_sender sender = {.bins = 1 + input_triangles / TRIANGLES_PER_BIN};
    send_buffer_open(&sender.buffer, task, store_create(task), sizeof(uint64_t));
    map_clusters(mesh, &(cluster_map){send_labels, &sender, .access = CHUNK_KEEP});
    send_buffer_exchange(&sender.buffer);
    arena_restore(&task->scratch, mark);
    return sender.buffer.store;
}

store *note_labels(distributed_mesh *input)
{
    for (uint32_t i = 0; i < input->layout.count; i++)
        if (is_face_label(&input->layout.attributes[i]))
            return exchange_labels(input, input->triangles);
    return NULL;
}

/* Adds to the count, and raises `example` to the greatest lost key. */
static void compare_bin(store *before, store *after, uint32_t bin, arena *scratch, uint64_t *lost,
                        uint64_t *example)
{
    const arena_mark mark = arena_save(scratch);
    size_t had = 0, has = 0;
    const uint64_t *old = store_read_items(before, bin, sizeof *old, STORE_CONSUME, scratch, &had);
    const uint64_t *kept = store_read_items(after, bin, sizeof *kept, STORE_CONSUME, scratch, &has);
    const size_t size = hash_table_size(had + has);
    uint64_t *table = ARENA_ZEROED(scratch, uint64_t, size);
    for (size_t i = 0; table && i < has; i++)
        add_key(table, size, kept[i]);
    for (size_t i = 0; table && i < had; i++) {
        const bool is_lost = add_key(table, size, old[i]);
        *lost += is_lost;
        *example = is_lost && old[i] > *example ? old[i] : *example;
    }
    arena_restore(scratch, mark);
}

uint64_t count_lost_labels(store *noted, uint64_t input_triangles, distributed_mesh *result)
{
    if (!noted)
        return 0;
    task *task = result->task;
    store *kept = exchange_labels(result, input_triangles);
    uint64_t lost = 0, example = 0;
    for (size_t i = 0; !task_failed(task) && i < store_bin_count(noted); i++)
        compare_bin(noted, kept, (uint32_t)store_bin(noted, i), &task->scratch, &lost, &example);
    store_destroy(noted);
    store_destroy(kept);
    comm_sum(&task->comm, &lost, 1);
    comm_max(&task->comm, &example, 1);
    if (lost && !task_failed(task)) {
        const attribute *label = &result->layout.attributes[(example >> 32) - 1];
        task_warn(task,
                  "%" PRIu64
                  " of the face labels' values went with small patches or components, such as %s = %.0f",
                  lost, array_name(label).text,
                  number_from_words(label, (attribute_word[2]){{.label = (uint32_t)example}}));
    }
    return lost;
}
