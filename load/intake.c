#include "io/polygon.h"
#include "load/localize.h"
#include "load/neighbours.h"
#include "load/regroup.h"
#include "mesh/grow.h"
#include "store/prefix_sum.h"
#include <inttypes.h>
#include <string.h>

uint64_t table_blocks(const source *source, int table)
{
    return (source->tables[table].count + BLOCK_ENTRIES - 1) >> BLOCK_BITS;
}

uint64_t table_first_block(const source *source, int table)
{
    uint64_t first = 0;
    for (int earlier = 0; earlier < table; earlier++)
        first += table_blocks(source, earlier);
    return first;
}

uint64_t block_bin(const source *source, int table, uint64_t block)
{
    return (uint64_t)source->file << FILE_SHIFT | (table_first_block(source, table) + block);
}

/* Blocks are assigned as readers assign the file, so most stay where they were read. */
int block_owner(const source *source, int table, uint64_t block)
{
    const loaded_file *file = &source->loader->files[source->file];
    const comm *comm = &source->task->comm;
    const uint64_t blocks = table_blocks(source, table), ranks = (uint64_t)comm->size;
    if (file->is_whole)
        return file->owner;
    return blocks < ranks ? (int)((source->file + table_first_block(source, table) + block) % ranks)
                          : comm_share_owner(comm, blocks, block);
}

static bool are_floats(const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if ((float)values[i] != values[i])
            return false;
    return true;
}

/* `count` entries of the batch, from the one at `skip`, that lie in one block. */
static bool put_block_part(source *source, int table, const entry_batch *batch, size_t skip, uint32_t count)
{
    const double *doubles = batch->doubles ? batch->doubles + 3 * skip : NULL;
    const bool wide = doubles && !are_floats(doubles, 3 * (size_t)count);
    const entries_header header = {count,
                                   table  ? 0
                                   : wide ? sizeof(double[3])
                                          : sizeof(float[3]),
                                   batch->rows ? (uint16_t)source->tables[table].layout.width : 0};
    const uint64_t first = batch->first + skip, block = first >> BLOCK_BITS;
    entries_header *room =
        store_put(source->loader->entries, block_owner(source, table, block), block_bin(source, table, block),
                  first % BLOCK_ENTRIES, entries_size(header));
    if (!room)
        return false;
    *room = header;
    const entries_view to = view_entries(room);
    if (doubles && !wide)
        for (size_t i = 0; i < 3 * (size_t)count; i++)
            ((float *)to.positions)[i] = (float)doubles[i];
    else if (table == 0)
        memcpy(to.positions, wide ? (const void *)doubles : batch->floats + 3 * skip,
               (size_t)count * header.position_size);
    if (header.width)
        memcpy(to.rows, batch->rows + skip * header.width, sizeof *to.rows * count * header.width);
    return true;
}

bool source_put_entries(source *source, int table, const entry_batch *batch)
{
    for (size_t done = 0; done < batch->count;) {
        const size_t room = BLOCK_ENTRIES - (batch->first + done) % BLOCK_ENTRIES;
        const size_t count = batch->count - done < room ? batch->count - done : room;
        if (!put_block_part(source, table, batch, done, (uint32_t)count))
            return false;
        done += count;
    }
    return !task_failed(source->task);
}

/* A stretch of a reader's run that has at most RUN_CORNERS corners. */
typedef struct stretch {
    source *source;
    const face_run *run;
    size_t first_face, first_corner;
    run_header header;
} stretch;

static bool put_part(const stretch *stretch, int part, const void *bytes, size_t size)
{
    const loader *loader = stretch->source->loader;
    return store_put_copy(loader->runs, loader->task->comm.rank, loader->run_count, (uint64_t)part, bytes,
                          size);
}

static bool fail_index(const source *source, int table, uint64_t index)
{
    const uint64_t count = source->tables[table].count;
    const bool was_negative = index <= UINT32_MAX && count <= INT32_MAX;
    return input_fail(&source->input, "a face has the index %" PRId64 ", but there are %" PRIu64 " %s",
                      was_negative ? (int32_t)index : (int64_t)index, count,
                      table ? "texture coordinates or normals" : "vertices");
}

/* A run's requests, by block. */
typedef struct request_groups {
    request *requests;
    uint32_t count;
    uint64_t *blocks;
    uint32_t *ends;
} request_groups;

/* Neighbouring indices mostly lie in one block, so this sorts spans of them. */
static bool group_requests(const uint64_t *indices, const neighbourhood *around, uint32_t count,
                           arena *scratch, request_groups *groups)
{
    uint32_t *starts = ARENA_NEW(scratch, uint32_t, count + 1), spans = 1;
    if (!starts)
        return false;
    starts[0] = 0;
    for (uint32_t i = 1; i < count; i++) {
        starts[spans] = i;
        spans += (indices[i] ^ indices[i - 1]) >= BLOCK_ENTRIES;
    }
    starts[spans] = count;
    uint64_t *blocks = ARENA_NEW(scratch, uint64_t, spans);
    uint16_t *group_of = ARENA_NEW(scratch, uint16_t, spans);
    *groups = (request_groups){ARENA_NEW(scratch, request, count), 0, ARENA_NEW(scratch, uint64_t, spans),
                               ARENA_ZEROED(scratch, uint32_t, spans + 1)};
    if (arena_failed(scratch))
        return false;
    for (uint32_t span = 0; span < spans; span++)
        blocks[span] = indices[starts[span]] >> BLOCK_BITS;
    groups->count = localize_indices(NULL, blocks, spans, group_of, groups->blocks, scratch);
    if (!groups->count)
        return false;

    uint32_t *ends = groups->ends;
    for (uint32_t span = 0; span < spans; span++)
        ends[group_of[span] + 1] += starts[span + 1] - starts[span];
    for (uint32_t group = 1; group < groups->count; group++)
        ends[group] += ends[group - 1];
    for (uint32_t span = 0; span < spans; span++) {
        request *to = groups->requests + ends[group_of[span]];
        const uint32_t begin = starts[span], end = starts[span + 1];
        ends[group_of[span]] += end - begin;
        for (uint32_t i = begin; i < end; i++)
            *to++ = (request){{indices[i] % BLOCK_ENTRIES, (uint16_t)i}, around[i].neighbours};
    }
    return true;
}

static bool send_requests(const stretch *stretch, int table, const uint64_t *indices,
                          const neighbourhood *around)
{
    const source *source = stretch->source;
    const loader *loader = source->loader;
    const uint32_t count = stretch->header.distinct[table];
    for (uint32_t i = 0; i < count; i++)
        if (indices[i] >= source->tables[table].count && (table == 0 || indices[i] != NO_ENTRY))
            return fail_index(source, table, indices[i]);
    request_groups groups;
    if (!group_requests(indices, around, count, &source->task->scratch, &groups))
        return false;
    for (uint32_t group = 0, begin = 0; group < groups.count; begin = groups.ends[group++]) {
        const uint64_t block = groups.blocks[group];
        const size_t size = (groups.ends[group] - begin) * sizeof(request);
        if (block == NO_ENTRY >> BLOCK_BITS)
            continue;
        request_list *list = store_put(loader->requests, block_owner(source, table, block),
                                       block_bin(source, table, block), 0, sizeof *list + size);
        if (!list)
            return false;
        *list = (request_list){(uint32_t)table, loader->run_count, loader->rank};
        memcpy(list->requests, groups.requests + begin, size);
    }
    return true;
}

static bool put_indices(stretch *stretch, int table, const uint32_t *narrow, const uint64_t *wide)
{
    arena *scratch = &stretch->source->task->scratch;
    const uint32_t corner_count = stretch->header.corner_count;
    uint16_t *locals = ARENA_NEW(scratch, uint16_t, corner_count);
    uint64_t *distinct = ARENA_NEW(scratch, uint64_t, corner_count);
    if (arena_failed(scratch))
        return false;
    const uint32_t count =
        localize_indices(narrow ? narrow + stretch->first_corner : NULL,
                         wide ? wide + stretch->first_corner : NULL, corner_count, locals, distinct, scratch);
    stretch->header.distinct[table] = count;
    neighbourhood *around = neighbourhoods_of(distinct, count, scratch);
    if (arena_failed(scratch))
        return false;
    const uint32_t *sizes = stretch->run->sizes;
    if (table == 0 && sizes)
        mix_polygons(locals, sizes + stretch->first_face, stretch->header.face_count, around);
    else if (table == 0)
        stretch->header.valid = mix_triangles(locals, stretch->header.face_count, around);
    return put_part(stretch, RUN_LOCALS + table, locals, corner_count * sizeof *locals) &&
           send_requests(stretch, table, distinct, around);
}

static bool put_soup(stretch *stretch)
{
    source *source = stretch->source;
    arena *scratch = &source->task->scratch;
    const face_run *run = stretch->run;
    const uint32_t corner_count = stretch->header.corner_count;
    const uint16_t size = run->soup_floats ? sizeof(float[3]) : sizeof(double[3]);
    const char *positions =
        run->soup_floats ? (const char *)run->soup_floats : (const char *)run->soup_doubles;
    uint16_t *locals = ARENA_NEW(scratch, uint16_t, corner_count);
    entries_header *points = arena_take(scratch, entries_size((entries_header){corner_count, size, 0}), 1);
    if (arena_failed(scratch))
        return false;
    stretch->header.distinct[0] = localize_positions(positions + stretch->first_corner * size, size,
                                                     corner_count, locals, points + 1, scratch);
    stretch->header.valid = !run->sizes && stretch->header.distinct[0];
    for (const uint16_t *face = locals; stretch->header.valid && face < locals + corner_count; face += 3)
        if (face[0] == face[1] || face[1] == face[2] || face[2] == face[0])
            stretch->header.valid = false;
    *points = (entries_header){stretch->header.distinct[0], size, 0};
    const entries_view view = view_entries(points);
    const loaded_file file = {.path = source->input.path, .decimal = source->decimal};
    return note_positions(source->loader, &file, NO_ENTRY, &view, NULL) &&
           put_part(stretch, RUN_LOCALS, locals, corner_count * sizeof *locals) &&
           put_part(stretch, RUN_SOUP, points, entries_size(*points));
}

static bool put_rows(const stretch *stretch, int part, const attribute_word *rows, const layout *layout,
                     size_t first, size_t count)
{
    return !rows ||
           put_part(stretch, part, rows + first * layout->width, count * layout->width * sizeof *rows);
}

static bool put_stretch(stretch *stretch)
{
    const face_run *run = stretch->run;
    const source *source = stretch->source;
    const run_header *header = &stretch->header;
    arena *scratch = &source->task->scratch;
    const arena_mark mark = arena_save(scratch);
    bool put = run->indices || run->long_indices ? put_indices(stretch, 0, run->indices, run->long_indices)
                                                 : put_soup(stretch);
    for (int table = 1; table < SOURCE_TABLES; table++) {
        arena_restore(scratch, mark);
        put = put && (!run->entries[table - 1] || put_indices(stretch, table, NULL, run->entries[table - 1]));
    }
    arena_restore(scratch, mark);
    return put && put_part(stretch, RUN_HEADER, header, sizeof *header) &&
           (!run->sizes || put_part(stretch, RUN_SIZES, run->sizes + stretch->first_face,
                                    header->face_count * sizeof *run->sizes)) &&
           put_rows(stretch, RUN_FACE_ROWS, run->face_rows, &source->face_layout, stretch->first_face,
                    header->face_count) &&
           put_rows(stretch, RUN_CORNER_ROWS, run->corner_rows, &source->corner_layout, stretch->first_corner,
                    header->corner_count);
}

/* Takes an even part of the corners that are left, so that no stretch is tiny. */
static void measure_stretch(stretch *stretch, uint64_t corners_left)
{
    const uint64_t stretches_left = (corners_left + RUN_CORNERS - 1) / RUN_CORNERS;
    const uint32_t wanted = (uint32_t)((corners_left + stretches_left - 1) / stretches_left);
    const uint32_t *sizes = stretch->run->sizes ? stretch->run->sizes + stretch->first_face : NULL;
    uint32_t faces = sizes ? 0 : (wanted + 2) / 3, corners = 3 * faces;
    while (sizes && corners < wanted && corners + sizes[faces] <= RUN_CORNERS)
        corners += sizes[faces++];
    stretch->header.face_count = faces;
    stretch->header.corner_count = corners;
}

static bool note_given(loader *loader, keyed given)
{
    if (!GROW(loader->given, loader->given_capacity, loader->given_count + 1, &loader->task->error))
        return false;
    loader->given[loader->given_count++] = given;
    return true;
}

uint64_t number_runs(loader *loader, size_t first_given)
{
    return prefix_sum(loader->task, loader->given ? loader->given + first_given : NULL,
                      loader->given_count - first_given);
}

bool source_put_faces(source *source, const face_run *run)
{
    loader *loader = source->loader;
    if (task_failed(source->task) || !run->face_count)
        return !task_failed(source->task);
    if (run_is_shuffled(source, run)) {
        put_shuffled(source, run);
        return note_given(loader, (keyed){run->key, run->face_count}) && !task_failed(source->task);
    }
    uint64_t corner_count = run->sizes ? 0 : 3 * run->face_count;
    for (size_t face = 0; run->sizes && face < run->face_count; face++) {
        if (run->sizes[face] < 3 || run->sizes[face] > POLYGON_MAX_CORNERS)
            return input_fail(&source->input, "a face has %" PRIu32 " corners; the limits are 3 and %d",
                              run->sizes[face], POLYGON_MAX_CORNERS);
        corner_count += run->sizes[face];
    }
    stretch stretch = {source, run, .header = {.given = loader->given_count, .file = source->file}};
    for (; stretch.first_face < run->face_count; loader->run_count++) {
        measure_stretch(&stretch, corner_count - stretch.first_corner);
        stretch.header.first_triangle = stretch.first_corner - 2 * stretch.first_face;
        if (!put_stretch(&stretch))
            return false;
        stretch.first_face += stretch.header.face_count;
        stretch.first_corner += stretch.header.corner_count;
    }
    return note_given(loader, (keyed){run->key, corner_count - 2 * run->face_count});
}
