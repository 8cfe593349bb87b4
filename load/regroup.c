#include "load/regroup.h"
#include "mesh/hash.h"
#include "partition/cells.h"
#include <stdlib.h>
#include <string.h>

enum { FACES_PER_CELL = 14000, POINTS_PER_CELL = 16, TRIAL_FACES = 64, NEAR_INDICES = 128 };
enum { LOCATED_CORNER = 1 }; /* whose cell is the face's; the first is often a fan's hub */

/* A rank's vertices may be anywhere, so it would need the whole tree. Past this many subtrees (0.8 MB, or 900
 * M faces), a face goes first to the rank that has its subtree. Builds with assertions always take that way.
 */
#ifdef NDEBUG
enum { MOST_FETCHED_SUBTREES = 256 };
#else
enum { MOST_FETCHED_SUBTREES = 0 };
#endif

typedef struct file_face {
    uint32_t corners[3], file;
} file_face;

typedef struct relayed_face {
    file_face face;
    vertex located;
} relayed_face;

static uint64_t corner_of(const face_run *run, size_t corner)
{
    return run->indices ? run->indices[corner] : run->long_indices[corner];
}

static bool is_far_from_previous(const face_run *run, size_t face)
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
    if (source->loader->job.keeps_order || count <= (uint64_t)2 * BLOCK_ENTRIES || count > UINT32_MAX ||
        run->face_count <= TRIAL_FACES || (!run->indices && !run->long_indices) || run->sizes ||
        run->entries[0] || run->entries[1] || run->corner_rows || run->face_rows)
        return false;
    size_t far = 0;
    for (size_t trial = 0; trial < TRIAL_FACES; trial++)
        far += is_far_from_previous(run, 1 + hash_mix(trial) % (run->face_count - 1));
    return 8 * far >= (size_t)7 * TRIAL_FACES && !has_bad_index(run, count);
}

/* The send buffer outlasts the reader's marks in the task's arena, so it has an arena of its own. */
static bool prepare_for_file(shuffled_faces *shuffled, const source *source)
{
    task *task = source->task;
    const uint64_t blocks = table_blocks(source, 0);
    if (!shuffled->buffer.task) {
        shuffled->arena = (arena){&task->error, .before_growth = task->scratch.before_growth,
                                  .context = task->scratch.context};
        send_buffer_open_wide(&shuffled->buffer, task, store_create(task), sizeof(file_face), blocks,
                              &shuffled->arena);
    }
    if (!shuffled->owners || shuffled->file != source->file) {
        shuffled->file = source->file;
        shuffled->owners = ARENA_NEW(&shuffled->arena, int, blocks);
        for (uint64_t block = 0; shuffled->owners && block < blocks; block++)
            shuffled->owners[block] = block_owner(source, 0, block);
    }
    return !task_failed(task);
}

void put_shuffled(const source *source, const face_run *run)
{
    shuffled_faces *shuffled = &source->loader->shuffled;
    if (!prepare_for_file(shuffled, source))
        return;
    for (size_t face = 0; face < run->face_count; face++) {
        const file_face found = {{(uint32_t)corner_of(run, 3 * face), (uint32_t)corner_of(run, 3 * face + 1),
                                  (uint32_t)corner_of(run, 3 * face + 2)},
                                 source->file};
        const uint32_t block = found.corners[LOCATED_CORNER] >> BLOCK_BITS;
        *(file_face *)send_buffer_add(&shuffled->buffer, shuffled->owners[block],
                                      block_bin(source, 0, block)) = found;
    }
    shuffled->count += run->face_count;
}

void flush_shuffled(loader *loader)
{
    if (loader->shuffled.buffer.count)
        send_buffer_flush(&loader->shuffled.buffer);
}

void drop_shuffled(loader *loader)
{
    store_destroy(loader->shuffled.buffer.store);
    arena_destroy(&loader->shuffled.arena);
    loader->shuffled = (shuffled_faces){0};
}

/* Every `step`th vertex of a block, or of what a damaged file has of it. Returns how many there are. */
static size_t read_vertices(loader *loader, uint64_t bin, uint64_t step, vertex *vertices)
{
    arena *scratch = &loader->task->scratch;
    const arena_mark mark = arena_save(scratch);
    const record_list parts = store_read(loader->entries, bin, STORE_KEEP, scratch);
    const uint64_t block = block_number(loader, bin);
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
    cells_allocate(cells, &task->comm, faces / FACES_PER_CELL + 1, &task->scratch);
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
    cells_build(cells, task, points, kept, CELLS_NEARLY_UPRIGHT, NULL);
    arena_restore(&task->scratch, mark);
    return cells_subtree_count(cells) <= MOST_FETCHED_SUBTREES ? cells_fetch(cells, task, NULL)
                                                               : task->error.status;
}

static void send_to_cell(send_buffer *buffer, uint32_t cell, const file_face *face)
{
    *(file_face *)send_buffer_add(buffer, (int)(cell % (uint32_t)buffer->task->comm.size), cell) = *face;
}

/* To their cells, or to their subtrees if none is fetched. */
static void send_block(loader *loader, store *by_block, uint64_t block, const cells *cells,
                       send_buffer *buffer)
{
    arena *scratch = &loader->task->scratch;
    vertex *vertices = ARENA_NEW(scratch, vertex, BLOCK_ENTRIES);
    uint32_t *owners = ARENA_ZEROED(scratch, uint32_t, BLOCK_ENTRIES);
    if (arena_failed(scratch))
        return;
    cells_locate(cells, vertices, read_vertices(loader, block, 1, vertices), owners);
    const comm *comm = &loader->task->comm;
    const arena_mark mark = arena_save(scratch);
    for (record_list found; (found = store_take_some(by_block, block, scratch)).count;
         arena_restore(scratch, mark)) {
        for (const record *part = found.items; part < found.items + found.count; part++) {
            const file_face *at = part->bytes;
            for (const file_face *end = at + part->size / sizeof *at; at < end; at++) {
                const uint32_t entry = at->corners[LOCATED_CORNER] % BLOCK_ENTRIES, owner = owners[entry];
                if (cells->fetched)
                    send_to_cell(buffer, owner, at);
                else
                    *(relayed_face *)send_buffer_add(
                        buffer, comm_share_owner(comm, cells_subtree_count(cells), owner), owner) =
                        (relayed_face){*at, vertices[entry]};
            }
        }
    }
}

static void relay_subtree(store *by_subtree, uint64_t subtree, const cells *cells, send_buffer *buffer)
{
    arena *scratch = &buffer->task->scratch;
    const arena_mark mark = arena_save(scratch);
    for (record_list found; (found = store_take_some(by_subtree, subtree, scratch)).count;
         arena_restore(scratch, mark)) {
        for (const record *part = found.items; part < found.items + found.count; part++) {
            const relayed_face *at = part->bytes;
            for (const relayed_face *end = at + part->size / sizeof *at; at < end; at++) {
                uint32_t cell;
                cells_locate(cells, &at->located, 1, &cell);
                send_to_cell(buffer, cell, &at->face);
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
    store *by_subtree = cells.fetched ? NULL : store_create(task);
    send_buffer buffer;
    const arena_mark mark = arena_save(&task->scratch);
    send_buffer_open_wide(&buffer, task, by_subtree ? by_subtree : by_cell,
                          by_subtree ? sizeof(relayed_face) : sizeof(file_face),
                          by_subtree ? cells_subtree_count(&cells) : cells_count(&cells), &task->scratch);
    for (work_loop at = loop_over(task, (share){0, store_bin_count(by_block)}, 1, NO_PROGRESS);
         loop_next(&at);)
        send_block(loader, by_block, store_bin(by_block, at.index), &cells, &buffer);
    if (send_buffer_exchange(&buffer) == WHITTLE_OK && by_subtree) {
        arena_restore(&task->scratch, mark);
        cells_renew_tables(&cells, task);
        send_buffer_open_wide(&buffer, task, by_cell, sizeof(file_face), CELLS_PER_SUBTREE, &task->scratch);
        for (work_loop at = loop_over(task, (share){0, store_bin_count(by_subtree)}, 1, NO_PROGRESS);
             loop_next(&at);)
            relay_subtree(by_subtree, store_bin(by_subtree, at.index), &cells, &buffer);
        send_buffer_exchange(&buffer);
    }
    store_destroy(by_subtree);
    return task->error.status;
}

static int compare_faces(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(file_face));
}

/* Faces arrive in an order that depends on the ranks, so they are sorted by file and then by a hash. */
static const file_face *sort_faces(const file_face *faces, size_t count, arena *arena)
{
    file_face *sorted = ARENA_NEW(arena, file_face, count);
    keyed *order = ARENA_NEW(arena, keyed, 2 * count);
    if (arena_failed(arena))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const uint32_t *corners = faces[i].corners;
        const uint64_t hash = hash_mix((uint64_t)corners[0] << 32 | (corners[1] ^ corners[2] << 1));
        order[i] = (keyed){(uint64_t)faces[i].file << 32 | hash >> 40, i};
    }
    sort_keyed(order, order + count, count);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        for (; end < count && order[end].key == order[begin].key; end++)
            sorted[end] = faces[order[end].value];
        if (end - begin > 1)
            qsort(sorted + begin, end - begin, sizeof *sorted, compare_faces);
    }
    return sorted;
}

static void put_cell(source *source, store *by_cell, uint32_t cell)
{
    arena *scratch = &source->task->scratch;
    size_t count = 0;
    const file_face *faces = store_read_items(by_cell, cell, sizeof *faces, STORE_CONSUME, scratch, &count);
    faces = sort_faces(faces, count, scratch);
    uint32_t *corners = ARENA_NEW(scratch, uint32_t, 3 * count);
    for (size_t begin = 0, end = 0; begin < count && !arena_failed(scratch); begin = end) {
        for (; end < count && faces[end].file == faces[begin].file; end++)
            memcpy(corners + 3 * end, faces[end].corners, sizeof faces->corners);
        const loaded_file *file = &source->loader->files[source->file = faces[begin].file];
        source->tables[0].count = file->vertex_count;
        source_put_faces(
            source, &(face_run){(uint64_t)cell << 32 | begin, end - begin, .indices = corners + 3 * begin});
    }
}

void regroup_shuffled(loader *loader)
{
    task *task = loader->task;
    loader->first_regrouped = loader->given_count;
    uint64_t faces = loader->shuffled.count;
    comm_sum(&task->comm, &faces, 1);
    if (!faces)
        return;
    send_buffer *buffer = &loader->shuffled.buffer;
    if (!buffer->task)
        *buffer = (send_buffer){.task = task, .store = store_create(task)};
    store *by_cell = store_create(task);
    const whittle_status status = send_buffer_exchange(buffer);
    arena_destroy(&loader->shuffled.arena);
    const arena_mark mark = arena_save(&task->scratch);
    if (status == WHITTLE_OK)
        send_to_cells(loader, buffer->store, faces, by_cell);
    arena_restore(&task->scratch, mark);
    drop_shuffled(loader);

    loader->job.keeps_order = true;
    source source = {task, .input.error = &task->error, .loader = loader};
    for (work_loop at = loop_over(task, (share){0, store_bin_count(by_cell)}, 1, NO_PROGRESS);
         loop_next(&at);)
        put_cell(&source, by_cell, (uint32_t)store_bin(by_cell, at.index));
    store_destroy(by_cell);
    number_runs(loader, loader->first_regrouped);
}
