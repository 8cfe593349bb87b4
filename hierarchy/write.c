/* Laying the batches out coarse first, and writing them from the ranks that made them. */
#include "hierarchy/hierarchy.h"
#include "hierarchy/materials.h"
#include "hierarchy/vectors.h"
#include "io/hdf5/container.h"
#include "io/output.h"
#include "io/watch.h"
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { IMAGE_CHUNK = 1 << 20 };

typedef struct writer {
    builder *builder;
    task *task;
    const extras *extras;
    head_record *head;
    batch_tally *places; /* for each batch, the pages and bytes of the stream before it */
    uint32_t *made;      /* by page, where textures are baked: the meshlets whose source it is */
    atlas_tally atlases;
    json_t *description;
    char *description_text;
    asset_record *assets;
    output *output;
} writer;

static head_record *make_head(const writer *writer, arena *arena)
{
    const build_state *state = &writer->builder->state;
    const baker *baker = &writer->builder->baker;
    const layout *layout = state->is_baked ? &baker->layout : &state->layout;
    const size_t size = sizeof(head_record) + state->level_count * sizeof(whittle_cut_level) +
                        layout->count * sizeof(whittle_cut_attribute) +
                        (state->has_appearance ? sizeof(baking_record) : 0);
    head_record *head = arena_take_zeroed(arena, 1, size);
    if (!head)
        return NULL;
    *head = (head_record){.version = state->has_appearance ? 2 : 1,
                          .head_size = (uint32_t)size,
                          .grid = state->grid.step,
                          .finest_error = SNAP_ERROR * state->grid.step,
                          .level_count = state->level_count,
                          .attribute_count = layout->count,
                          .max_triangles = state->limits.triangles,
                          .max_vertices = state->limits.vertices};
    memcpy(head->magic, HIERARCHY_MAGIC, sizeof head->magic);
    memcpy(head->origin, state->grid.origin, sizeof head->origin);
    memcpy(head->lower, state->input_bounds.lower, sizeof head->lower);
    memcpy(head->upper, state->input_bounds.upper, sizeof head->upper);
    whittle_cut_attribute *to =
        mempcpy(head->levels, state->levels, state->level_count * sizeof *head->levels);
    for (const attribute *from = layout->attributes; from < layout->attributes + layout->count;
         from++, to++) {
        *to = (whittle_cut_attribute){from->per_face && from->kind == ATTRIBUTE_LABEL ? WHITTLE_CUT_FACE_LABEL
                                                                                      : (uint32_t)from->kind,
                                      from->stored,
                                      from->offset,
                                      from->width,
                                      attribute_divisor(from),
                                      ""};
        memcpy(to->name, from->name, strlen(from->name));
    }
    if (state->is_baked)
        *(baking_record *)to =
            (baking_record){baker->plan.map_count, baker->plan.baked_groups, writer->atlases.texels};
    return head;
}

/* Collective. */
static void sum_atlases(writer *writer)
{
    task *task = writer->task;
    const record_list own = store_read(writer->builder->pages, ATLAS_BIN, STORE_CONSUME, &task->scratch);
    for (const record *at = own.items; at < own.items + own.count; at++) {
        writer->atlases.texels += ((const atlas_tally *)at->bytes)->texels;
        writer->atlases.capped += ((const atlas_tally *)at->bytes)->capped;
    }
    comm_sum(&task->comm, (uint64_t *)&writer->atlases, sizeof writer->atlases / sizeof(uint64_t));
    if (writer->atlases.capped)
        task_warn(
            task,
            "%llu of the finest groups have fewer texels than the input, since an atlas has at most %d a "
            "side; --textures keep loses none",
            (unsigned long long)writer->atlases.capped, WHITTLE_CUT_ATLAS_LIMIT);
}

/* Collective. */
static whittle_status place_batches(writer *writer)
{
    task *task = writer->task;
    arena *scratch = &task->scratch;
    const uint32_t count = writer->builder->state.batches;
    store_seal(writer->builder->pages);
    sum_atlases(writer);
    writer->head = make_head(writer, scratch);
    writer->places = ARENA_ZEROED(scratch, batch_tally, count);
    const record_list own = store_read(writer->builder->pages, TALLY_BIN, STORE_CONSUME, scratch);
    if (task_failed(task))
        return task->error.status;
    for (size_t i = 0; i < own.count; i++)
        writer->places[own.items[i].order] = *(const batch_tally *)own.items[i].bytes;
    comm_sum(&task->comm, (uint64_t *)writer->places, count * (sizeof(batch_tally) / sizeof(uint64_t)));
    batch_tally before = {.bytes = writer->head->head_size};
    for (uint32_t batch = count; batch-- > 0;) {
        const batch_tally tally = writer->places[batch];
        writer->places[batch] = before;
        before.pages += tally.pages;
        before.bytes += tally.bytes;
    }
    writer->head->page_count = (uint32_t)before.pages;
    writer->head->asset_table = before.bytes;
    return WHITTLE_OK;
}

static void place_assets(writer *writer)
{
    head_record *head = writer->head;
    uint64_t image_bytes = 0;
    writer->description = extras_describe(writer->extras, &image_bytes);
    if (writer->builder->state.is_baked)
        describe_baking(writer->description, &writer->builder->baker.plan);
    describe_vectors(writer->description, &writer->builder->state.layout);
    writer->description_text = json_dumps(writer->description, JSON_COMPACT);
    if (!writer->description_text)
        fail(&writer->task->error, WHITTLE_NO_MEMORY, "out of memory for the materials");
    const json_t *images = json_object_get(writer->description, "images");
    head->asset_count = 1 + (uint32_t)json_array_size(images);
    writer->assets = ARENA_ZEROED(&writer->task->scratch, asset_record, head->asset_count);
    if (task_failed(writer->task))
        return;
    writer->assets[0] = (asset_record){.offset = head->asset_table + head->asset_count * sizeof(asset_record),
                                       .size = strlen(writer->description_text)};
    const uint64_t first_image = writer->assets[0].offset + writer->assets[0].size;
    for (uint32_t i = 1; i < head->asset_count; i++) {
        const json_t *image = json_array_get(images, i - 1);
        writer->assets[i].offset =
            first_image + (uint64_t)json_integer_value(json_object_get(image, "byteOffset"));
        writer->assets[i].size = (uint64_t)json_integer_value(json_object_get(image, "byteLength"));
    }
    head->size = first_image + image_bytes;
}

static bool write_stream(const writer *writer, const void *bytes, size_t size, uint64_t offset)
{
    return output_write(writer->output, bytes, size, WHITTLE_CUT_FILE_OFFSET + offset);
}

static void relocate(const writer *writer, group_record *group)
{
    const batch_tally *place = &writer->places[group->offset >> 32];
    group->offset = place->bytes + (group->offset & UINT32_MAX);
    group->page += (uint32_t)place->pages;
    if (writer->made)
        group->made = (uint16_t)writer->made[group->page];
}

/* Collective. */
static void count_made(writer *writer)
{
    task *task = writer->task;
    const size_t words = writer->head->page_count / 2 + 1;
    uint32_t *made = ARENA_ZEROED(&task->scratch, uint32_t, 2 * words);
    const arena_mark mark = arena_save(&task->scratch);
    for (record_list some;
         (some = store_take_some(writer->builder->pages, SOURCES_BIN, &task->scratch)).count;
         arena_restore(&task->scratch, mark)) {
        for (const record *page = some.items; made && page < some.items + some.count; page++) {
            for (group_record *source = page->bytes, *end = source + page->size / sizeof *source;
                 source < end; source++) {
                relocate(writer, source);
                made[source->page] += source->held;
            }
        }
    }
    comm_sum(&task->comm, (uint64_t *)made, words);
    for (size_t page = 0; page < 2 * words && !task_failed(task); page++)
        if (made[page] > UINT16_MAX)
            fail(&task->error, WHITTLE_BAD_INPUT, "the mesh is too tangled: a group makes %u meshlets",
                 made[page]);
    writer->made = made;
}

static void write_batch(const writer *writer, uint64_t batch, arena *scratch)
{
    const record_list pages = store_read(writer->builder->pages, batch, STORE_CONSUME, scratch);
    size_t size = 0;
    for (size_t i = 0; i < pages.count; i++)
        size += pages.items[i].size;
    char *bytes = arena_take(scratch, size, 1), *end = bytes;
    for (size_t i = 0; bytes && i < pages.count; i++) {
        page_record *page = pages.items[i].bytes;
        relocate(writer, &page->group);
        for (uint32_t source = 0; source < page->source_count; source++)
            relocate(writer, &page->sources[source]);
        page->checksum = page_checksum(page);
        if (page->group.page == 0)
            writer->head->root = page->group;
        end = mempcpy(end, page, page->group.size);
    }
    if (bytes)
        write_stream(writer, bytes, size, writer->places[batch].bytes);
}

static void write_pages(const writer *writer)
{
    task *task = writer->task;
    const store *pages = writer->builder->pages;
    for (work_loop at = loop_over(task, (share){0, store_bin_count(pages)}, 1, WHOLE_STAGE); loop_next(&at);)
        if (store_bin(pages, at.index) < SOURCES_BIN)
            write_batch(writer, store_bin(pages, at.index), &task->scratch);
}

static void write_image(const writer *writer, asset_record *image, void *chunk)
{
    const uint64_t first_image = writer->assets[0].offset + writer->assets[0].size;
    XXH3_state_t hash;
    XXH3_INITSTATE(&hash);
    XXH3_64bits_reset(&hash);
    for (uint64_t at = image->offset, end = at + image->size; at < end; at += IMAGE_CHUNK) {
        const size_t size = end - at < IMAGE_CHUNK ? end - at : IMAGE_CHUNK;
        if (!extras_read_images(writer->extras, at - first_image, size, chunk, &writer->task->error) ||
            !write_stream(writer, chunk, size, at))
            return;
        XXH3_64bits_update(&hash, chunk, size);
    }
    image->checksum = XXH3_64bits_digest(&hash);
}

/* For the rank that has the root. */
static void write_assets_and_head(const writer *writer)
{
    head_record *head = writer->head;
    asset_record *assets = writer->assets;
    void *chunk = arena_take(&writer->task->scratch, IMAGE_CHUNK, 1);
    for (uint32_t i = 1; chunk && i < head->asset_count; i++)
        write_image(writer, &assets[i], chunk);
    assets[0].checksum = stream_checksum(writer->description_text, assets[0].size);
    head->asset_table_checksum = stream_checksum(assets, head->asset_count * sizeof *assets);
    head->checksum = head_checksum(head);
    write_stream(writer, writer->description_text, assets[0].size, assets[0].offset);
    write_stream(writer, assets, head->asset_count * sizeof *assets, head->asset_table);
    write_stream(writer, head, head->head_size, 0);
}

/* Collective. */
static whittle_status lay_out(const writer *writer, const char *path)
{
    h5_array stream = {.name = HIERARCHY_DATASET, .type = SCALAR_UINT8, .rows = writer->head->size};
    json_t *attributes =
        json_pack("{ss si}", "format", H5_HIERARCHY_FORMAT, "version", (int)writer->head->version);
    if (h5_lay_out(writer->task, writer->output->temporary, path, attributes, &stream, 1) == WHITTLE_OK &&
        stream.offset != WHITTLE_CUT_FILE_OFFSET)
        fail(&writer->task->error, WHITTLE_IO_FAILED,
             "%s: the HDF5 library put the pages at byte %llu, not %d", path,
             (unsigned long long)stream.offset, WHITTLE_CUT_FILE_OFFSET);
    json_decref(attributes);
    return writer->task->error.status;
}

whittle_status hierarchy_write(builder *builder, const char *path, const extras *extras,
                               whittle_hierarchy_report *report)
{
    task *task = builder->task;
    const arena_mark mark = arena_save(&task->scratch);
    writer writer = {.builder = builder, .task = task, .extras = extras};
    if (place_batches(&writer) == WHITTLE_OK) {
        if (builder->state.is_baked)
            count_made(&writer);
        place_assets(&writer);
        writer.output = output_open(task, path);
    }
    if (writer.output && lay_out(&writer, path) == WHITTLE_OK) {
        write_pages(&writer);
        if (writer.head->root.size)
            write_assets_and_head(&writer);
        report->bytes = WHITTLE_CUT_FILE_OFFSET + writer.head->size;
        report->baked_texels = writer.atlases.texels * builder->baker.plan.map_count;
    }
    json_decref(writer.description);
    free(writer.description_text);
    arena_restore(&task->scratch, mark);
    watch_check(task, WATCH_WRITING);
    return output_close(task, writer.output);
}
