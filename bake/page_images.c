/* An image is put together and encoded a row of tiles at a time, so no rank holds a whole page. */
#include "bake/page_images.h"
#include "checkpoint/folder.h"
#include <stdlib.h>
#include <string.h>

/* A bin is an image and a row of its tiles. A record is a tile's texels and then its gaps; its order is its
 * column. */
enum { ROW_BITS = 16, TRANSPARENCY_ROW = (1 << ROW_BITS) - 1 };
enum { SAVED_ALPHA, SAVED_BYTES };

static void save_bytes(void *context, const void *bytes, size_t size)
{
    const page_images *images = context;
    void *room = size ? images->journal->put(images->task, SAVED_BYTES, size) : NULL;
    if (room)
        memcpy(room, bytes, size);
}

static int owner_of(const page_images *images, uint32_t image)
{
    return (int)(image % (uint32_t)images->task->comm.size);
}

page_images page_images_of(const page_table *table, const bake_plan *plan, made_images *made,
                           whittle_image_format format)
{
    return (page_images){made->task, table, plan, made, format, .journal = made->task->journal};
}

void page_images_begin_step(page_images *images)
{
    task *task = images->task;
    const bake_plan *plan = images->plan;
    if (!images->journal)
        return;
    char *text = json_dumps(plan->source->extras->materials, JSON_COMPACT);
    const uint64_t seed = images->table->charts * (WHITTLE_IMAGE_WEBP + 1) + images->format;
    images->identity.face_count = (uint32_t)checkpoint_hash(seed, text, text ? strlen(text) : 0);
    free(text);
    images->made->copy = save_bytes;
    images->made->copy_context = images;
    const uint32_t total = page_image(plan, images->table->count, 0);
    uint64_t *own = ARENA_NEW(&task->scratch, uint64_t, total);
    size_t count = 0;
    for (uint32_t image = 0; own && image < total; image++)
        if (owner_of(images, image) == task->comm.rank)
            own[count++] = image;
    images->journal->begin_step(task, own, count);
}

whittle_status page_images_end_step(page_images *images, saved_step *step)
{
    images->made->copy = NULL;
    if (images->journal)
        *step = images->journal->end_step(images->task);
    return collective_status(&images->task->comm);
}

/* A small atlas costs few bytes at any quality. One that is far smaller than the input has lost more by that
 * than it will by compression: on a house, 8 points less took 0.25 dB and a fifth of the bytes. */
static int added_quality(const page_images *images)
{
    const uint64_t texels = images->table->texels;
    if (texels <= 1 << 20)
        return 6;
    return texels >= 1 << 21 && images->plan->input_texels >= 4 * texels * images->plan->map_count ? -6 : 0;
}

static image_spec spec_of(const page_images *images, uint32_t image, bool has_alpha)
{
    const page *page = &images->table->pages[image / images->plan->map_count];
    const map_kind kind = images->plan->maps[image % images->plan->map_count].kind;
    return (image_spec){images->format,
                        page->width,
                        page->height,
                        has_alpha,
                        kind == MAP_DATA || kind == MAP_NORMALS,
                        .finer = added_quality(images)};
}

static void restore_image(void *context, uint64_t image, record_list parts)
{
    const page_images *images = context;
    const image_spec spec = spec_of(images, (uint32_t)image, *(const bool *)parts.items->bytes);
    made_image_restore(images->made, (uint32_t)image, &spec, (record_list){parts.items + 1, parts.count - 1});
}

whittle_status page_images_replay(page_images *images, saved_step step)
{
    images->journal->replay(images->task, step, restore_image, images);
    return collective_status(&images->task->comm);
}

/* Begins the image's unit. It counts toward its step only once it is restored or committed. */
static bool is_saved(page_images *images, uint32_t image)
{
    task *task = images->task;
    const uint64_t restored = task->restored_units, digest = task->checkpoint->digest;
    const arena_mark mark = arena_save(&task->scratch);
    const bool found = images->journal->recall(task, image, &images->identity).count > 0;
    arena_restore(&task->scratch, mark);
    task->restored_units = restored;
    task->checkpoint->digest = digest;
    return found;
}

bool page_images_restore(page_images *images, share pages)
{
    task *task = images->task;
    const uint32_t first = page_image(images->plan, pages.begin, 0),
                   end = page_image(images->plan, pages.end, 0);
    if (!images->journal)
        return false;
    uint64_t missing = 0;
    for (uint32_t image = first; image < end && progress_step(task, PROGRESS_UNCHANGED, 1); image++)
        missing += owner_of(images, image) == task->comm.rank && !is_saved(images, image);
    comm_sum(&task->comm, &missing, 1);
    for (uint32_t image = first; image < end && !missing && !task_failed(task); image++) {
        if (owner_of(images, image) != task->comm.rank)
            continue;
        const arena_mark mark = arena_save(&task->scratch);
        const record_list parts = images->journal->recall(task, image, &images->identity);
        if (parts.count)
            restore_image(images, image, parts);
        else
            fail(&task->error, WHITTLE_IO_FAILED, "%s: the checkpoint changed while it was read",
                 task->job.checkpoint);
        arena_restore(&task->scratch, mark);
    }
    return !missing;
}

void page_images_begin_batch(page_images *images)
{
    images->tiles = store_create(images->task);
}

void page_images_put(page_images *images, uint32_t tile, uint32_t map, const texel *texels,
                     const uint8_t *is_gap, transparency found)
{
    const texel_window window = tile_window(images->table, tile);
    const uint32_t image = page_image(images->plan, images->table->page_of_tile[tile], map);
    const uint64_t bin = (uint64_t)image << ROW_BITS;
    const size_t count = (size_t)window.side * window.side;
    texel *room = store_put(images->tiles, owner_of(images, image), bin | window.y / window.side, window.x,
                            count * (sizeof *texels + 1));
    if (room) {
        memcpy(room, texels, count * sizeof *texels);
        memcpy(room + count, is_gap, count);
    }
    store_put_copy(images->tiles, owner_of(images, image), bin | TRANSPARENCY_ROW, 0, &found, sizeof found);
}

static bool needs_alpha(const page_images *images, uint32_t image)
{
    const record_list found = store_read(images->tiles, (uint64_t)image << ROW_BITS | TRANSPARENCY_ROW,
                                         STORE_CONSUME, &images->task->scratch);
    transparency sum = {0};
    for (size_t i = 0; i < found.count; i++) {
        const transparency *tile = found.items[i].bytes;
        sum = (transparency){sum.texels + tile->texels, sum.lacking + tile->lacking,
                             sum.is_shown || tile->is_shown};
    }
    return sum.is_shown || (double)sum.lacking > NOTABLE_TRANSPARENCY * 255 * (double)sum.texels;
}

/* Some rows of an image, from the top down, as far as gutters reach beyond a row of tiles. */
typedef struct band {
    uint32_t width, bottom, top; /* the page's rows from `bottom` to before `top` */
    texel *texels;
    uint8_t *is_gap;
} band;

static void read_tile_row(const page_images *images, uint32_t image, uint32_t row, const band *band)
{
    arena *scratch = &images->task->scratch;
    const arena_mark mark = arena_save(scratch);
    const uint32_t side = tile_side(images->table);
    const record_list found =
        store_read(images->tiles, (uint64_t)image << ROW_BITS | row, STORE_KEEP, scratch);
    for (size_t i = 0; i < found.count; i++) {
        const texel *texels = found.items[i].bytes;
        const uint8_t *is_gap = (const uint8_t *)(texels + (size_t)side * side);
        const size_t x = found.items[i].order, width = band->width - x < side ? band->width - x : side;
        for (uint32_t y = row * side > band->bottom ? row * side : band->bottom;
             y < (row + 1) * side && y < band->top; y++) {
            const size_t from = (size_t)(y % side) * side, to = (size_t)(band->top - 1 - y) * band->width + x;
            memcpy(band->texels + to, texels + from, width * sizeof *texels);
            memcpy(band->is_gap + to, is_gap + from, width);
        }
    }
    arena_restore(scratch, mark);
}

static void encode_rows(const page_images *images, uint32_t image, const image_spec *spec,
                        image_encoder *encoder)
{
    enum { REACH = GUTTER_REACH };
    task *task = images->task;
    const size_t room = (size_t)spec->width * (TILE_SIDE + 2 * REACH);
    band band = {spec->width, .texels = ARENA_NEW(&task->scratch, texel, room),
                 .is_gap = ARENA_NEW(&task->scratch, uint8_t, room)};
    const uint32_t side = tile_side(images->table);
    for (uint32_t top = spec->height; top && progress_step(task, PROGRESS_UNCHANGED, 1);) {
        const uint32_t bottom = (top - 1) / TILE_SIDE * TILE_SIDE;
        band.bottom = bottom > REACH ? bottom - REACH : 0;
        band.top = top + REACH < spec->height ? top + REACH : spec->height;
        memset(band.is_gap, 1, room);
        for (uint32_t row = band.bottom / side; row * side < band.top; row++)
            read_tile_row(images, image, row, &band);
        fill_gutters(band.texels, band.is_gap, band.width, band.top - band.bottom);
        image_encoder_add(encoder, band.texels[(size_t)(band.top - top) * band.width].channels, top - bottom);
        top = bottom;
    }
}

static void encode_image(page_images *images, uint32_t image)
{
    task *task = images->task;
    const image_spec spec = spec_of(images, image, needs_alpha(images, image));
    if (images->journal) {
        is_saved(images, image);
        bool *has_alpha = images->journal->put(task, SAVED_ALPHA, sizeof *has_alpha);
        if (has_alpha)
            *has_alpha = spec.has_alpha;
    }
    image_encoder *encoder = made_image_begin(images->made, image, &spec);
    encode_rows(images, image, &spec, encoder);
    image_encoder_close(encoder);
    if (images->journal)
        images->journal->commit(task);
}

void page_images_encode(page_images *images, share pages)
{
    task *task = images->task;
    store_exchange(task, images->tiles);
    for (uint32_t image = page_image(images->plan, pages.begin, 0);
         image < page_image(images->plan, pages.end, 0) && !task_failed(task); image++) {
        const arena_mark mark = arena_save(&task->scratch);
        if (owner_of(images, image) == task->comm.rank)
            encode_image(images, image);
        arena_restore(&task->scratch, mark);
    }
    store_destroy(images->tiles);
    images->tiles = NULL;
}
