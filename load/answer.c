#include "load/loader.h"
#include <float.h>
#include <inttypes.h>
#include <string.h>

static bool fail_position(loader *loader, const char *path, uint64_t index, const double position[3])
{
    const char *cause = isfinite(position[0]) && isfinite(position[1]) && isfinite(position[2])
                            ? "beyond the limit of 3.4e38"
                            : "that is NaN or infinite";
    if (index == NO_ENTRY)
        fail(&loader->task->error, WHITTLE_BAD_INPUT, "%s: a face has a coordinate %s", path, cause);
    fail(&loader->task->error, WHITTLE_BAD_INPUT, "%s: vertex %" PRIu64 " (from 0) has a coordinate %s", path,
         index, cause);
    return false;
}

static bool are_finite(const float *values, size_t count)
{
    int finite = 1;
    for (size_t i = 0; i < count; i++)
        finite &= fabsf(values[i]) <= FLT_MAX;
    return finite;
}

bool note_positions(loader *loader, const loaded_file *file, uint64_t first, const entries_view *entries,
                    const uint8_t *uses)
{
    if (!loader->recenter && entries->header.position_size == sizeof(float[3]) &&
        are_finite((const float *)entries->positions, 3 * (size_t)entries->header.count))
        return true;
    bool inexact = false;
    for (size_t i = 0; i < entries->header.count; i++) {
        if (uses && !uses[i])
            continue;
        double position[3];
        entry_position(entries, i, position);
        for (size_t axis = 0; axis < 3; axis++) {
            if (!(fabs(position[axis]) <= FLT_MAX))
                return fail_position(loader, file->path, first == NO_ENTRY ? first : first + i, position);
            inexact |= (float)position[axis] != position[axis];
        }
        box_include(&loader->bounds, position);
    }
    loader->needs_doubles |= inexact && !file->decimal;
    return true;
}

/* One block's entries in one array each, as doubles if any part has them. False on failure. */
static bool join_parts(record_list parts, const layout *layout, arena *arena, entries_view *block)
{
    entries_header header = {.width = (uint16_t)layout->width};
    for (size_t i = 0; i < parts.count; i++) {
        const entries_header *part = parts.items[i].bytes;
        if (parts.items[i].order != header.count)
            break; /* the requests for what is missing will fail */
        header.count += part->count;
        header.position_size =
            part->position_size > header.position_size ? part->position_size : header.position_size;
    }
    if (parts.count == 1 && !memcmp(&header, parts.items[0].bytes, sizeof header)) {
        *block = view_entries(parts.items[0].bytes);
        return true;
    }
    entries_header *joined = arena_take(arena, entries_size(header), 1);
    if (!joined)
        return false;
    *joined = header;
    *block = view_entries(joined);
    for (size_t i = 0, first = 0; first < header.count; i++) {
        const entries_view part = view_entries(parts.items[i].bytes);
        const size_t count = part.header.count;
        char *positions = block->positions + first * header.position_size;
        if (part.header.position_size == header.position_size)
            memcpy(positions, part.positions, count * header.position_size);
        else
            for (size_t entry = 0; entry < count; entry++)
                entry_position(&part, entry, (double *)positions + 3 * entry);
        if (part.header.width == header.width)
            memcpy(block->rows + first * header.width, part.rows, count * header.width * sizeof *part.rows);
        else
            for (size_t entry = first; entry < first + count; entry++)
                default_row(layout, block->rows + entry * header.width);
        first += count;
    }
    return true;
}

static uint32_t request_count(const record *record)
{
    return (uint32_t)((record->size - sizeof(request_list)) / sizeof(request));
}

/* For each entry: 0 if no run uses it, else one more than its entry_state. NULL on failure. */
static uint8_t *classify_entries(record_list lists, uint32_t count, const char *path, arena *arena)
{
    uint8_t *uses = ARENA_ZEROED(arena, uint8_t, count);
    uint32_t *neighbours = ARENA_ZEROED(arena, uint32_t, count);
    if (arena_failed(arena))
        return NULL;
    for (size_t i = 0; i < lists.count; i++) {
        const request *at = ((const request_list *)lists.items[i].bytes)->requests;
        for (const request *end = at + request_count(&lists.items[i]); at < end; at++) {
            const size_t entry = at->key.entry;
            if (entry >= count) {
                fail(arena->error, WHITTLE_BAD_INPUT, "%s: a face has the index of a missing vertex", path);
                return NULL;
            }
            neighbours[entry] ^= at->neighbours;
            uses[entry] = uses[entry] ? 1 + ENTRY_SHARED : 1 + ENTRY_PRIVATE;
        }
    }
    for (size_t entry = 0; entry < count; entry++)
        uses[entry] = neighbours[entry] ? 1 + ENTRY_OPEN : uses[entry];
    return uses;
}

static inline __attribute__((always_inline)) void copy_requested(void *to, const void *from, size_t size,
                                                                 const request *requests, size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy((char *)to + i * size, (const char *)from + requests[i].key.entry * size, size);
}

static bool answer_list(loader *loader, uint64_t bin, const record *record, const entries_view *block,
                        const uint8_t *uses)
{
    const request_list *list = record->bytes;
    const uint32_t count = request_count(record);
    const entries_header header = {count, block->header.position_size, block->header.width};
    entries_header *room = store_put(loader->answers[list->run / loader->runs_per_store], list->rank,
                                     list->run, bin * SOURCE_TABLES + list->table,
                                     entries_size(header) + count * (sizeof(request_key) + 1));
    if (!room)
        return false;
    *room = header;
    const entries_view to = view_entries(room);
    if (header.position_size == sizeof(float[3]))
        copy_requested(to.positions, block->positions, sizeof(float[3]), list->requests, count);
    else if (header.position_size)
        copy_requested(to.positions, block->positions, sizeof(double[3]), list->requests, count);
    if (header.width)
        copy_requested(to.rows, block->rows, header.width * sizeof *to.rows, list->requests, count);
    for (size_t i = 0; i < count; i++) {
        const request_key key = list->requests[i].key;
        to.keys[i] = key;
        to.states[i] = (uint8_t)(uses[key.entry] - 1);
    }
    return true;
}

static void answer_block(loader *loader, uint64_t bin)
{
    arena *scratch = &loader->task->scratch;
    const record_list lists = store_read(loader->requests, bin, STORE_CONSUME, scratch);
    const record_list parts = store_read(loader->entries, bin, STORE_CONSUME, scratch);
    if (arena_failed(scratch))
        return;
    const request_list *any = lists.items[0].bytes;
    const loaded_file *file = &loader->files[bin >> FILE_SHIFT];
    entries_view block;
    if (!join_parts(parts, &loader->layouts[file->layouts][any->table], scratch, &block))
        return;
    const uint8_t *uses = classify_entries(lists, block.header.count, file->path, scratch);
    const uint64_t first = block_in_file(bin) << BLOCK_BITS;
    if (!uses || (any->table == 0 && !note_positions(loader, file, first, &block, uses)))
        return;
    for (size_t i = 0; i < lists.count && answer_list(loader, bin, &lists.items[i], &block, uses); i++)
        continue;
}

/* Collective. Of several bad blocks the first is reported, whichever rank has it. */
static void keep_first_failure(task *task, uint64_t bin)
{
    const error_info error = task->error;
    const uint64_t own = error.status == WHITTLE_BAD_INPUT ? ~bin : 0;
    if (own)
        task->error = (error_info){0};
    const uint64_t first = comm_max_of(&task->comm, own);
    if (own && own == first && !task_failed(task))
        task->error = error;
}

void answer_requests(loader *loader)
{
    task *task = loader->task;
    if (task_failed(task))
        return;
    const share bins = {0, store_bin_count(loader->requests)};
    uint64_t bin = 0;
    for (work_loop at = loop_over(task, bins, 1, ANSWERING); loop_next(&at);)
        answer_block(loader, bin = store_bin(loader->requests, at.index));
    keep_first_failure(task, bin);
}
