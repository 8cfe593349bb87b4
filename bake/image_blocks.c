#include "bake/image_blocks.h"
#include <string.h>

static const float MARGIN = 0.5f; /* in texels; it covers the rounding of a sample */

/* Asking */

typedef struct asker {
    const bake_plan *plan;
    int *owners; /* by sampler: the rank that decodes it */
    store *requests;
    double most_texels;
} asker;

/* Blocks along one side of an image. The run may go past the last and on from the first. */
typedef struct block_run {
    uint32_t first, count;
} block_run;

static block_run blocks_under(interval range, uint32_t side, texture_wrap wrap)
{
    const int32_t low = (int32_t)floorf(range.lower - MARGIN),
                  high = (int32_t)floorf(range.upper + MARGIN) + 1;
    const uint32_t all = blocks_across(side);
    if (low >= 0 && high < (int32_t)side)
        return (block_run){(uint32_t)low / BLOCK_SIDE,
                           (uint32_t)((high - 1) / BLOCK_SIDE - low / BLOCK_SIDE + 1)};
    if (wrap != WRAP_CLAMP && high - low >= (int32_t)side - BLOCK_SIDE)
        return (block_run){0, all};
    const uint32_t from = (uint32_t)wrap_index(low, (int32_t)side, wrap) / BLOCK_SIDE,
                   to = (uint32_t)wrap_index(high, (int32_t)side, wrap) / BLOCK_SIDE;
    if (wrap != WRAP_MIRROR)
        return (block_run){from, (to + all - from) % all + 1};
    /* A mirror turns the range back at most once, so it lies within its length of its start. */
    const uint32_t reach = blocks_across((uint32_t)(high - low)), first = from > reach ? from - reach : 0;
    return (block_run){first, (from + reach < all ? from + reach + 1 : all) - first};
}

/* `wanted` has a bit for each block of the image. */
static void want_face(const triangle2 *face, const image_info *image, const sampler *sampler,
                      uint64_t *wanted)
{
    enum { FEW_ROWS = 3 };
    const interval heights = triangle_rows(face);
    const block_run rows = blocks_under(heights, image->height, sampler->wraps[1]);
    const bool follows_outline =
        rows.count > FEW_ROWS && heights.lower >= -1 && heights.upper <= (float)image->height;
    const uint32_t all_rows = blocks_across(image->height), all_columns = blocks_across(image->width);
    block_run columns = blocks_under(triangle_columns(face), image->width, sampler->wraps[0]);
    for (uint32_t i = 0; i < rows.count; i++) {
        const uint32_t row = (rows.first + i) % all_rows;
        if (follows_outline) {
            const float top = (float)(row * BLOCK_SIDE);
            /* The last row also serves what wraps around from above the first. */
            const interval span = row + 1 < all_rows
                                      ? triangle_span(face, (interval){top - 2, top + BLOCK_STRIDE + 1})
                                      : triangle_columns(face);
            columns = blocks_under(span.lower <= span.upper ? span : triangle_columns(face), image->width,
                                   sampler->wraps[0]);
        }
        for (uint32_t column = columns.first, left = columns.count; left--;
             column = column + 1 < all_columns ? column + 1 : 0)
            wanted[(row * all_columns + column) / 64] |= (uint64_t)1 << (row * all_columns + column) % 64;
    }
}

static size_t words_for(const image_info *image)
{
    return ((size_t)blocks_across(image->width) * blocks_across(image->height) + 63) / 64;
}

/* A request is the asker's rank, and then the numbers of its blocks, rising. */
static void send_request(const asker *asker, const work_unit *unit, uint32_t sampler, const uint64_t *wanted)
{
    const size_t words = words_for(sampled_image(asker->plan, sampler));
    size_t count = 1;
    for (size_t i = 0; i < words; i++)
        count += (size_t)__builtin_popcountll(wanted[i]);
    uint32_t *to =
        store_put(asker->requests, asker->owners[sampler], sampler, unit->order, count * sizeof *to);
    if (!to)
        return;
    *to++ = (uint32_t)unit->task->comm.rank;
    for (uint32_t i = 0; i < words; i++)
        for (uint64_t bits = wanted[i]; bits; bits &= bits - 1)
            *to++ = 64 * i + (uint32_t)__builtin_ctzll(bits);
}

static void ask_for_cluster(work_unit *unit, void *context)
{
    asker *asker = context;
    const bake_plan *plan = asker->plan;
    const mesh *mesh = &unit->mesh;
    const attribute *material = layout_find(mesh->layout, ATTRIBUTE_MATERIAL, NULL);
    uint64_t **wanted = ARENA_ZEROED(unit->scratch, uint64_t *, plan->sampler_count);
    double texels = 0;
    for (size_t face = 0; face < mesh->face_count && !task_failed(unit->task); face++) {
        float most = 0;
        const map_source *sources = face_plan(plan, mesh, material, face)->sources;
        for (const map_source *source = sources; sources && source < sources + plan->map_count; source++) {
            if (!source->mapping.set)
                continue;
            const image_info *image = sampled_image(plan, source->sampler);
            const triangle2 triangle = face_in_image(plan, mesh, face, source);
            if (!wanted[source->sampler])
                wanted[source->sampler] = ARENA_ZEROED(unit->scratch, uint64_t, words_for(image));
            if (wanted[source->sampler])
                want_face(&triangle, image, &plan->samplers[source->sampler], wanted[source->sampler]);
            most = triangle_area(&triangle) > most ? triangle_area(&triangle) : most;
        }
        texels += most;
    }
    asker->most_texels = fmax(asker->most_texels, texels);
    for (uint32_t sampler = 0; sampler < plan->sampler_count && !task_failed(unit->task); sampler++)
        if (wanted[sampler])
            send_request(asker, unit, sampler, wanted[sampler]);
}

/* The images go to the ranks in order, in even shares of their texels. */
static int *assign_images(const bake_plan *plan, task *task)
{
    int *owners = ARENA_NEW(&task->scratch, int, plan->sampler_count);
    uint64_t total = 0, before = 0;
    for (uint32_t i = 0; i < plan->sampler_count; i++)
        total += image_texels(sampled_image(plan, i));
    for (uint32_t i = 0; owners && i < plan->sampler_count; before += image_texels(sampled_image(plan, i++)))
        owners[i] = comm_share_owner(&task->comm, total, before + image_texels(sampled_image(plan, i)) / 2);
    return owners;
}

/* Answering */

typedef struct cutter {
    store *blocks;
    uint32_t sampler, width, height, rows_done;
    record_list requests;
    size_t *next; /* for each request, the place of its first block that has not been sent */
    size_t stride;
    texel *band;      /* the rows of one row of blocks, each going on with its first texel */
    texel *first_row; /* which follows the last where the image repeats */
} cutter;

static void send_row_of_blocks(const cutter *cutter, uint32_t row)
{
    const uint32_t columns = blocks_across(cutter->width);
    for (size_t i = 0; i < cutter->requests.count; i++) {
        const record *request = &cutter->requests.items[i];
        const uint32_t *numbers = request->bytes;
        const size_t first = cutter->next[i] + 1;
        size_t end = first;
        while (end < request->size / sizeof *numbers && numbers[end] < (row + 1) * columns)
            end++;
        cutter->next[i] = end - 1;
        image_block *block = end > first ? store_put(cutter->blocks, (int)numbers[0], request->order, 0,
                                                     (end - first) * sizeof *block)
                                         : NULL;
        for (size_t at = first; block && at < end; at++, block++) {
            block->sampler = cutter->sampler;
            block->column = (uint16_t)(numbers[at] - row * columns);
            block->row = (uint16_t)row;
            for (size_t y = 0; y < BLOCK_STRIDE; y++)
                memcpy(block->texels + y * BLOCK_STRIDE,
                       cutter->band + y * cutter->stride + (size_t)block->column * BLOCK_SIDE,
                       BLOCK_STRIDE * sizeof(texel));
        }
    }
}

static void take_row(void *context, const uint8_t *row)
{
    cutter *cutter = context;
    const uint32_t y = cutter->rows_done++;
    const size_t size = cutter->stride * sizeof(texel);
    const bool ends_band = y && y % BLOCK_SIDE == 0;
    texel *line = cutter->band + (ends_band ? BLOCK_SIDE : y % BLOCK_SIDE) * cutter->stride;
    memcpy(line, row, cutter->width * sizeof(texel));
    line[cutter->width] = line[0];
    if (!y)
        memcpy(cutter->first_row, line, size);
    if (ends_band) {
        send_row_of_blocks(cutter, y / BLOCK_SIDE - 1);
        memcpy(cutter->band, line, size);
    }
    if (cutter->rows_done == cutter->height) {
        memcpy(cutter->band + (y % BLOCK_SIDE + 1) * cutter->stride, cutter->first_row, size);
        send_row_of_blocks(cutter, y / BLOCK_SIDE);
    }
}

static void cut_image(const bake_plan *plan, uint32_t sampler, store *requests, store *blocks, task *task)
{
    arena *scratch = &task->scratch;
    const image_info *image = sampled_image(plan, sampler);
    cutter cutter = {blocks,
                     sampler,
                     image->width,
                     image->height,
                     .requests = store_read(requests, sampler, STORE_CONSUME, scratch),
                     .stride = (size_t)blocks_across(image->width) * BLOCK_SIDE + 1};
    cutter.next = ARENA_ZEROED(scratch, size_t, cutter.requests.count);
    cutter.band = ARENA_ZEROED(scratch, texel, BLOCK_STRIDE * cutter.stride);
    cutter.first_row = ARENA_NEW(scratch, texel, cutter.stride);
    catalog_decode(&plan->source->catalog, task, plan->samplers[sampler].image, 0, take_row, &cutter);
}

store *image_blocks_ask(const bake_plan *plan, distributed_mesh *clusters, double *most_texels)
{
    task *task = clusters->task;
    const arena_mark mark = arena_save(&task->scratch);
    asker asker = {plan, assign_images(plan, task), .requests = store_create(task)};
    if (plan->sampler_count)
        map_clusters(clusters, &(cluster_map){ask_for_cluster, &asker, .access = CHUNK_KEEP});
    arena_restore(&task->scratch, mark);
    store_exchange(task, asker.requests);
    comm_max_real(&task->comm, &asker.most_texels, 1);
    *most_texels = asker.most_texels;
    return asker.requests;
}

store *image_blocks_send(const bake_plan *plan, store *requests, task *task)
{
    store *blocks = store_create(task);
    const share images = {0, store_bin_count(requests)};
    for (work_loop at = loop_over(task, images, 1, WHOLE_STAGE); loop_next(&at);)
        cut_image(plan, (uint32_t)store_bin(requests, at.index), requests, blocks, task);
    store_destroy(requests);
    store_exchange(task, blocks);
    return blocks;
}
