#include "load/regroup.h"
#include "mesh/hash.h"
#include "partition/cells.h"
#include <stdlib.h>
#include <string.h>

enum { FACES_PER_CELL = 14000, POINTS_PER_CELL = 16, TRIAL_FACES = 64, NEAR_INDICES = 128 };
enum { GUIDE = 1 }; /* the corner whose cell counts; a fan's hub is mostly the first */

typedef struct stray {
    uint32_t corners[3], file;
} stray;

static uint64_t corner_of(const face_run *run, size_t corner)
{
    return run->indices ? run->indices[corner] : run->long_indices[corner];
}

static bool follows_far_off(const face_run *run, size_t face)
{
    for (size_t a = 3 * face - 3; a < 3 * face; a++)
        for (size_t b = 3 * face; b < 3 * face + 3; b++)
            if (corner_of(run, a) - corner_of(run, b) + NEAR_INDICES <= (uint64_t)2 * NEAR_INDICES)
                return false;
    return true;
}

static bool has_bad_index(const face_run *run, uint64_t count)
{
    uint32_t narrow = 0;
    uint64_t wide = 0;
    for (size_t i = 0; run->indices && i < 3 * run->face_count; i++)
        narrow = run->indices[i] > narrow ? run->indices[i] : narrow;
    for (size_t i = 0; !run->indices && i < 3 * run->face_count; i++)
        wide = run->long_indices[i] > wide ? run->long_indices[i] : wide;
    return narrow >= count || wide >= count;
}

bool run_is_shuffled(const source *source, const face_run *run)
{
    const uint64_t count = source->tables[0].count;
    if (source->loader->keeps_order || count <= (uint64_t)2 * BLOCK_ENTRIES || count > UINT32_MAX ||
        run->face_count <= TRIAL_FACES || (!run->indices && !run->long_indices) || run->sizes ||
        run->entries[0] || run->entries[1] || run->corner_rows || run->face_rows)
        return false;
    size_t far = 0;
    for (size_t trial = 0; trial < TRIAL_FACES; trial++)
        far += follows_far_off(run, 1 + hash_mix(trial) % (run->face_count - 1));
    return 8 * far >= (size_t)7 * TRIAL_FACES && !has_bad_index(run, count);
}

/* The bag outlasts the reader's marks in the task's arena, so it has an arena of its own. */
static bool prepare_for_file(strays *strays, const source *source)
{
    task *task = source->task;
    const uint64_t blocks = table_blocks(source, 0);
    if (!strays->buffer.task) {
        strays->arena = (arena){&task->error, .before_growth = task->scratch.before_growth,
                                .context = task->scratch.context};
        send_buffer_open_wide(&strays->buffer, task, store_create(task), sizeof(stray), blocks,
                              &strays->arena);
    }
    if (!strays->owners || strays->file != source->file) {
        strays->file = source->file;
        strays->owners = ARENA_NEW(&strays->arena, int, blocks);
        for (uint64_t block = 0; strays->owners && block < blocks; block++)
            strays->owners[block] = block_owner(source, 0, block);
    }
    return !task_failed(task);
}

void put_strays(const source *source, const face_run *run)
{
    strays *strays = &source->loader->strays;
    if (!prepare_for_file(strays, source))
        return;
    for (size_t face = 0; face < run->face_count; face++) {
        const stray found = {{(uint32_t)corner_of(run, 3 * face), (uint32_t)corner_of(run, 3 * face + 1),
                              (uint32_t)corner_of(run, 3 * face + 2)},
                             source->file};
        const uint32_t block = found.corners[GUIDE] >> BLOCK_BITS;
        *(stray *)send_buffer_add(&strays->buffer, strays->owners[block],
                                  (uint32_t)source->first_block + block) = found;
    }
    strays->count += run->face_count;
}

void drop_strays(loader *loader)
{
    store_destroy(loader->strays.buffer.store);
    arena_destroy(&loader->strays.arena);
    loader->strays = (strays){0};
}

/* Every `step`th vertex of a block, or of what a damaged file has of it. Returns how many there are. */
static size_t read_vertices(loader *loader, uint64_t block, uint64_t step, vertex *vertices)
{
    arena *scratch = &loader->task->scratch;
    const arena_mark mark = arena_save(scratch);
    const record_list parts = store_read(loader->entries, block, STORE_KEEP, scratch);
    size_t count = 0;
    uint64_t entry = hash_mix(block) % step;
    for (const record *part = parts.items; part < parts.items + parts.count; part++) {
        const entries_view entries = view_entries(part->bytes);
        for (; entry >= part->order && entry - part->order < entries.header.count; entry += step, count++) {
            entry_position(&entries, entry - part->order, vertices[count].position);
            vertices[count].tag = block << BLOCK_BITS | entry;
        }
    }
    arena_restore(scratch, mark);
    return count;
}

/* Collective. */
static whittle_status build_cells(cells *cells, loader *loader, store *by_block, uint64_t faces)
{
    task *task = loader->task;
    cells_allocate(cells, faces / FACES_PER_CELL + 1, &task->scratch);
    const arena_mark mark = arena_save(&task->scratch);
    uint64_t blocks = store_bin_count(by_block);
    comm_sum(&task->comm, &blocks, 1);
    const uint64_t step = (blocks * BLOCK_ENTRIES / POINTS_PER_CELL / cells_count(cells)) | 1;
    vertex *points =
        ARENA_NEW(&task->scratch, vertex, store_bin_count(by_block) * (BLOCK_ENTRIES / step + 1));
    size_t count = 0, kept = 0;
    for (size_t i = 0; i < store_bin_count(by_block) && !task_failed(task); i++)
        count += read_vertices(loader, store_bin(by_block, i), step, points + count);
    for (size_t i = 0; i < count; i++) /* a vertex that no face uses may be anywhere */
        if (fabs(points[i].position[0]) + fabs(points[i].position[1]) + fabs(points[i].position[2]) < 0x1p130)
            points[kept++] = points[i];
    cells_build(cells, task, points, kept, UINT32_MAX);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}

static void send_block_to_cells(loader *loader, store *by_block, uint64_t block, const cells *cells,
                                send_buffer *buffer)
{
    arena *scratch = &loader->task->scratch;
    vertex *vertices = ARENA_NEW(scratch, vertex, BLOCK_ENTRIES);
    uint32_t *owners = ARENA_ZEROED(scratch, uint32_t, BLOCK_ENTRIES);
    if (arena_failed(scratch))
        return;
    cells_locate(cells, vertices, read_vertices(loader, block, 1, vertices), owners);
    const uint32_t ranks = (uint32_t)loader->task->comm.size;
    const arena_mark mark = arena_save(scratch);
    for (record_list found; (found = store_take_some(by_block, block, scratch)).count;
         arena_restore(scratch, mark)) {
        for (const record *part = found.items; part < found.items + found.count; part++) {
            const stray *at = part->bytes;
            for (const stray *end = at + part->size / sizeof *at; at < end; at++) {
                const uint32_t owner = owners[at->corners[GUIDE] % BLOCK_ENTRIES];
                *(stray *)send_buffer_add(buffer, (int)(owner % ranks), owner) = *at;
            }
        }
    }
}

/* Collective. */
static whittle_status send_to_cells(loader *loader, store *by_block, uint64_t faces, store *by_cell)
{
    task *task = loader->task;
    cells cells;
    if (build_cells(&cells, loader, by_block, faces) != WHITTLE_OK)
        return task->error.status;
    send_buffer buffer;
    send_buffer_open_wide(&buffer, task, by_cell, sizeof(stray), cells_count(&cells), &task->scratch);
    const arena_mark mark = arena_save(&task->scratch);
    for (size_t i = 0; i < store_bin_count(by_block) && progress_step(task, 3, 5); i++) {
        send_block_to_cells(loader, by_block, store_bin(by_block, i), &cells, &buffer);
        arena_restore(&task->scratch, mark);
    }
    return send_buffer_exchange(&buffer);
}

static int compare_strays(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(stray));
}

/* They arrive in a sequence that depends on the ranks. This one does not: by file, then by a hash. */
static const stray *sort_strays(const stray *strays, size_t count, arena *arena)
{
    stray *sorted = ARENA_NEW(arena, stray, count);
    keyed *order = ARENA_NEW(arena, keyed, 2 * count);
    if (arena_failed(arena))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const uint32_t *corners = strays[i].corners;
        const uint64_t hash = hash_mix((uint64_t)corners[0] << 32 | (corners[1] ^ corners[2] << 1));
        order[i] = (keyed){(uint64_t)strays[i].file << 32 | hash >> 40, i};
    }
    sort_keyed(order, order + count, count);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        for (; end < count && order[end].key == order[begin].key; end++)
            sorted[end] = strays[order[end].value];
        if (end - begin > 1)
            qsort(sorted + begin, end - begin, sizeof *sorted, compare_strays);
    }
    return sorted;
}

static void put_cell(source *source, store *by_cell, uint32_t cell)
{
    arena *scratch = &source->task->scratch;
    size_t count = 0;
    const stray *strays = store_read_items(by_cell, cell, sizeof *strays, STORE_CONSUME, scratch, &count);
    strays = sort_strays(strays, count, scratch);
    uint32_t *corners = ARENA_NEW(scratch, uint32_t, 3 * count);
    for (size_t begin = 0, end = 0; begin < count && !arena_failed(scratch); begin = end) {
        for (; end < count && strays[end].file == strays[begin].file; end++)
            memcpy(corners + 3 * end, strays[end].corners, sizeof strays->corners);
        const loaded_file *file = &source->loader->files[source->file = strays[begin].file];
        source->first_block = file->first_block;
        source->tables[0].count = file->vertex_count;
        source_put_faces(
            source, &(face_run){(uint64_t)cell << 32 | begin, end - begin, .indices = corners + 3 * begin});
    }
}

void regroup_strays(loader *loader, uint64_t first_face)
{
    task *task = loader->task;
    uint64_t faces = loader->strays.count;
    comm_sum(&task->comm, &faces, 1);
    if (!faces)
        return;
    send_buffer *buffer = &loader->strays.buffer;
    if (!buffer->task)
        *buffer = (send_buffer){.task = task, .store = store_create(task)};
    store *by_cell = store_create(task);
    const whittle_status status = send_buffer_exchange(buffer);
    arena_destroy(&loader->strays.arena);
    const arena_mark mark = arena_save(&task->scratch);
    if (status == WHITTLE_OK)
        send_to_cells(loader, buffer->store, faces, by_cell);
    drop_strays(loader);

    loader->keeps_order = true;
    const size_t first_given = loader->given_count;
    source source = {task, .input.error = &task->error, .loader = loader};
    for (size_t i = 0; i < store_bin_count(by_cell) && progress_step(task, 3, 5); i++) {
        arena_restore(&task->scratch, mark);
        put_cell(&source, by_cell, (uint32_t)store_bin(by_cell, i));
    }
    arena_restore(&task->scratch, mark);
    store_destroy(by_cell);
    number_runs(loader, first_given, first_face);
}
