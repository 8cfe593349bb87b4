/* The buffer holds the carried views, then the primitives, and then for GLB the images.
 *
 * A large part comes as several chunks. Their arrays are laid end to end, so that it stays one primitive. The
 * codecs' streams cannot be, so under those each chunk is a primitive. */
#include "io/gltf/kept_write.h"
#include "io/gltf/container.h"
#include "io/gltf/encode.h"
#include "io/gltf/kept_describe.h"
#include "mesh/grow.h"
#include "mesh/pages.h"
#include "store/driver.h"
#include <stdlib.h>
#include <string.h>

/* The sizes of a primitive's views must fit 32 bits. */
enum { MOST_JOINED_ITEMS = 1 << 27 };

/* One group of arrays (see plan_part) for a chunk's faces of one material. */
typedef struct block {
    primitive_record record;
    uint32_t part, bin;
    int rank;
    uint64_t order; /* of the chunk */
} block;

typedef struct kept_writer {
    task *task;
    const output *main;
    output *binary;
    const kept_scene *scene;
    layout layout;
    store *bytes; /* a bin for each of this rank's blocks */
    block *own;
    size_t own_count, own_capacity, heap_bytes;
    /* All ranks' blocks in the buffer's order, and for each primitive the first of them. */
    const block **blocks;
    size_t *firsts, primitive_count;
} kept_writer;

static void encode_faces(kept_writer *writer, work_unit *unit, const mesh *faces, uint32_t material)
{
    const uint32_t number = vertex_part(faces, faces->corners[0]);
    const kept_part *part = &writer->scene->parts[number];
    part_plan planned;
    mesh ordered;
    bool keeps_order = false;
    for (uint32_t group = 0; group <= part->targets; group++) {
        plan_part(&planned, writer->main, writer->scene, faces->layout, part, group);
        const size_t heap_bytes = encoder_heap_bytes(&planned.plan, faces);
        if (heap_bytes > writer->heap_bytes)
            pool_set_aside(&unit->task->pool, &writer->heap_bytes, heap_bytes);
        if ((!group && !order_primitive(&planned.plan, faces, &ordered, &keeps_order, unit->scratch)) ||
            !GROW(writer->own, writer->own_capacity, writer->own_count + 1, &unit->task->error))
            return;
        const arena_mark mark = arena_save(unit->scratch);
        block *made = &writer->own[writer->own_count];
        *made = (block){{.material = material},
                        number,
                        (uint32_t)writer->own_count++,
                        unit->task->comm.rank,
                        unit->order};
        uint64_t changed[MAX_ATTRIBUTES + 1] = {0};
        const record bytes =
            encode_ordered(&planned.plan, &ordered, keeps_order, &made->record, changed, unit->scratch);
        store_put_copy(writer->bytes, made->rank, made->bin, 0, bytes.bytes, bytes.size);
        arena_restore(unit->scratch, mark);
    }
}

/* Only baking gives a part several materials. */
static void encode_chunk(work_unit *unit, void *context)
{
    mesh *chunk = &unit->mesh, faces = *chunk;
    const attribute *materials = layout_find(chunk->layout, ATTRIBUTE_MATERIAL, NULL);
    faces.corners = ARENA_NEW(unit->scratch, local_index, 3 * (size_t)chunk->face_count);
    while (chunk->face_count && !task_failed(unit->task)) {
        const uint32_t material = face_material(chunk, materials, 0), count = chunk->face_count;
        faces.face_count = chunk->face_count = 0;
        for (size_t face = 0; face < count; face++) {
            mesh *to = face_material(chunk, materials, face) == material ? &faces : chunk;
            memmove(to->corners + 3 * (size_t)to->face_count++, chunk->corners + 3 * face,
                    sizeof(local_index[3]));
        }
        const arena_mark mark = arena_save(unit->scratch);
        encode_faces(context, unit, &faces, material);
        arena_restore(unit->scratch, mark);
    }
}

static uint32_t group_count(const kept_writer *writer, const block *block)
{
    return 1 + writer->scene->parts[block->part].targets;
}

/* Collective. By part, material, chunk and group. */
static size_t gather_blocks(kept_writer *writer)
{
    arena *scratch = &writer->task->scratch;
    size_t count = 0;
    const block *all =
        comm_gather(&writer->task->comm, writer->own, writer->own_count, sizeof *all, scratch, &count);
    keyed *order = ARENA_NEW(scratch, keyed, 2 * count);
    writer->blocks = ARENA_NEW(scratch, const block *, count);
    writer->firsts = ARENA_NEW(scratch, size_t, count + 1);
    if (arena_failed(scratch))
        return 0;
    for (size_t i = 0; i < count; i++)
        order[i] = (keyed){all[i].order, i};
    sort_keyed(order, order + count, count);
    for (size_t i = 0; i < count; i++)
        order[i].key = (uint64_t)all[order[i].value].part << 32 | all[order[i].value].record.material;
    sort_keyed(order, order + count, count);
    for (size_t i = 0; i < count; i++)
        writer->blocks[i] = &all[order[i].value];
    return count;
}

static void find_primitives(kept_writer *writer, size_t count)
{
    const block *first = NULL;
    uint64_t items = 0;
    for (size_t i = 0; i < count; i += group_count(writer, writer->blocks[i])) {
        const block *next = writer->blocks[i];
        if (!first || first->part != next->part || first->record.material != next->record.material ||
            compression_of_part(writer->main, &writer->scene->parts[next->part]) ||
            items > MOST_JOINED_ITEMS) {
            writer->firsts[writer->primitive_count++] = i;
            first = next;
            items = 0;
        }
        items += next->record.vertex_count + next->record.face_count;
    }
    if (writer->firsts)
        writer->firsts[writer->primitive_count] = count;
}

static uint32_t array_count(const primitive_record *record, uint32_t group)
{
    uint32_t views = 0;
    while (views < MAX_ATTRIBUTES + 2 && record->view_sizes[views])
        views++;
    return views - (group == 0);
}

/* One group of a primitive, as if its blocks were one. */
static primitive_record joined_record(const kept_writer *writer, size_t primitive, uint32_t group)
{
    const size_t first = writer->firsts[primitive] + group, step = group_count(writer, writer->blocks[first]);
    primitive_record joined = writer->blocks[first]->record;
    const uint32_t arrays = array_count(&joined, group);
    for (size_t i = first + step; i < writer->firsts[primitive + 1]; i += step) {
        const primitive_record *more = &writer->blocks[i]->record;
        joined.vertex_count += more->vertex_count;
        joined.face_count += more->face_count;
        for (int axis = 0; axis < 3; axis++) {
            joined.lower[axis] = fminf(joined.lower[axis], more->lower[axis]);
            joined.upper[axis] = fmaxf(joined.upper[axis], more->upper[axis]);
        }
        for (uint32_t k = 0; k < arrays; k++)
            joined.view_sizes[k] += more->view_sizes[k];
        joined.view_sizes[arrays] = group ? 0 : 3 * joined.face_count * index_size(joined.vertex_count);
    }
    return joined;
}

static uint64_t size_of_views(const primitive_record *record)
{
    uint64_t size = 0;
    for (uint32_t i = 0; i < MAX_ATTRIBUTES + 2 && record->view_sizes[i]; i++)
        size += round_up(record->view_sizes[i], 4);
    return size;
}

/* `before` has the counts of the primitive's earlier blocks. */
static void write_indices(const kept_writer *writer, const primitive_record *own, const void *indices,
                          const primitive_record *before, uint32_t size, uint64_t offset)
{
    const size_t count = 3 * (size_t)own->face_count;
    char *moved = arena_take(&writer->task->scratch, count, size);
    for (size_t i = 0; moved && i < count; i++) {
        const uint32_t index =
            before->vertex_count + (index_size(own->vertex_count) == 2 ? ((const uint16_t *)indices)[i]
                                                                       : ((const uint32_t *)indices)[i]);
        memcpy(moved + i * size, &index, size);
    }
    output_write(writer->binary, moved, count * size, offset + 3 * (uint64_t)before->face_count * size);
}

static void write_block(const kept_writer *writer, const block *block, const primitive_record *joined,
                        const primitive_record *before, uint32_t group, uint64_t offset)
{
    const record_list found = store_read(writer->bytes, block->bin, STORE_CONSUME, &writer->task->scratch);
    const char *bytes = found.count ? found.items[0].bytes : NULL;
    if (!bytes || block->record.face_count == joined->face_count) {
        output_write(writer->binary, bytes, bytes ? found.items[0].size : 0, offset);
        return;
    }
    for (uint32_t i = 0, arrays = array_count(joined, group); i < arrays; i++) {
        const uint32_t size = block->record.view_sizes[i];
        output_write(writer->binary, bytes, size,
                     offset + (uint64_t)size / block->record.vertex_count * before->vertex_count);
        bytes += size;
        offset += joined->view_sizes[i];
    }
    if (!group)
        write_indices(writer, &block->record, bytes, before, index_size(joined->vertex_count), offset);
}

static void write_group(const kept_writer *writer, size_t primitive, uint32_t group,
                        const primitive_record *joined, uint64_t offset)
{
    task *task = writer->task;
    primitive_record before;
    before.vertex_count = before.face_count = 0;
    for (size_t i = writer->firsts[primitive] + group; i < writer->firsts[primitive + 1];
         i += group_count(writer, writer->blocks[i])) {
        const block *block = writer->blocks[i];
        const arena_mark mark = arena_save(&task->scratch);
        if (block->rank == task->comm.rank)
            write_block(writer, block, joined, &before, group, offset);
        arena_restore(&task->scratch, mark);
        before.vertex_count += block->record.vertex_count;
        before.face_count += block->record.face_count;
    }
}

/* Goes through the primitives from `offset`, and gives where they end. */
static uint64_t lay_out(const kept_writer *writer, uint64_t offset, bool writes)
{
    for (size_t i = 0; i < writer->primitive_count && (!writes || progress_step(writer->task, 1, 1)); i++) {
        for (uint32_t group = 0; group < group_count(writer, writer->blocks[writer->firsts[i]]); group++) {
            const primitive_record joined = joined_record(writer, i, group);
            if (writes)
                write_group(writer, i, group, &joined, offset);
            offset += size_of_views(&joined);
        }
    }
    return offset;
}

static void write_carried(const kept_writer *writer, uint64_t start)
{
    arena *scratch = &writer->task->scratch;
    store *carried = writer->scene->carried;
    for (size_t i = 0; i < store_bin_count(carried); i++) {
        const arena_mark mark = arena_save(scratch);
        const record_list found = store_read(carried, store_bin(carried, i), STORE_KEEP, scratch);
        if (found.count)
            output_write(writer->binary, found.items[0].bytes, found.items[0].size,
                         start + store_bin(carried, i));
        arena_restore(scratch, mark);
    }
}

static void describe_scene(describer *describer, void *context)
{
    const kept_writer *writer = context;
    kept_describer kept;
    kept_describe_begin(&kept, describer, writer->main, writer->scene, &writer->layout);
    for (size_t i = 0; i < writer->primitive_count; i++) {
        const block *first = writer->blocks[writer->firsts[i]];
        for (uint32_t group = 0; group < group_count(writer, first); group++) {
            const primitive_record joined = joined_record(writer, i, group);
            kept_describe_group(&kept, first->part, group, &joined);
        }
    }
    kept_describe_end(&kept);
}

/* Of the heap, for the new JSON and its text. Rounded up from measured runs. */
static size_t description_bytes(const kept_writer *writer)
{
    enum { BYTES_PER_ARRAY = 1500 };
    size_t arrays = 0;
    for (size_t i = 0; i < writer->primitive_count; i++)
        for (uint32_t group = 0; group < group_count(writer, writer->blocks[writer->firsts[i]]); group++)
            arrays += array_count(&writer->blocks[writer->firsts[i] + group]->record, group) + !group;
    return BYTES_PER_ARRAY * arrays;
}

void kept_write(output *main, output *binary, distributed_mesh *mesh, const extras *extras)
{
    task *task = main->task;
    kept_writer writer = {task, main, binary, extras->scene, mesh->layout, .bytes = store_create(task)};
    arena_trim(&task->scratch);
    map_clusters(mesh, &(cluster_map){encode_chunk, &writer, CHUNK_CONSUME, .shows_progress = true});
    pool_set_aside(&task->pool, &writer.heap_bytes, 0);
    store_seal(writer.bytes);
    find_primitives(&writer, gather_blocks(&writer));
    free(writer.own);
    uint64_t carried_size = writer.scene->carried_size, start = 0;
    comm_broadcast(&task->comm, 0, &carried_size, sizeof carried_size);
    gltf_contents contents = {.describe_scene = describe_scene,
                              .context = &writer,
                              .images_offset = lay_out(&writer, carried_size, false)};
    pool_set_aside(&task->pool, &writer.heap_bytes, task->comm.rank == 0 ? description_bytes(&writer) : 0);
    if (collective_status(&task->comm) == WHITTLE_OK)
        write_container(main, binary, &contents, extras, &start);
    pool_set_aside(&task->pool, &writer.heap_bytes, 0);
    if (!task_failed(task)) {
        write_carried(&writer, start);
        lay_out(&writer, start + carried_size, true);
    }
    store_destroy(writer.bytes);
}
