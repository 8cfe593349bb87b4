#include "io/image/made.h"
#include "io/image/made_files.h"
#include "io/images.h"
#include "io/output.h"
#include "io/paths.h"
#include <libdeflate.h>
#include <stdio.h>
#include <string.h>

enum { PART_SIZE = 256 << 10 };

/* Only the rank that makes an image sets these, so that a sum over the ranks tells everyone. */
typedef struct made_image {
    uint64_t size, check, format, wanted_format;
    uint64_t offset; /* in the file */
} made_image;

void made_images_open(made_images *made, task *task, const char *output, uint32_t count)
{
    *made = (made_images){task, output, count, ARENA_ZEROED(&task->scratch, made_image, count),
                          .parts = store_create(task)};
}

void made_images_close(made_images *made)
{
    store_destroy(made->parts);
    made->parts = NULL;
}

/* A part's order is its place in the image. */
static void keep_bytes(void *context, const void *bytes, size_t size)
{
    const made_images *made = context;
    made_image *image = &made->images[made->open_image];
    for (size_t done = 0; done < size; done += PART_SIZE)
        store_put_copy(made->parts, made->task->comm.rank, made->open_image, image->size + done,
                       (const char *)bytes + done, size - done < PART_SIZE ? size - done : PART_SIZE);
    image->check = size ? libdeflate_crc32((uint32_t)image->check, bytes, size) : image->check;
    image->size += size;
}

static void keep_and_copy(void *context, const void *bytes, size_t size)
{
    const made_images *made = context;
    keep_bytes(context, bytes, size);
    if (made->copy)
        made->copy(made->copy_context, bytes, size);
}

static void open_image(made_images *made, uint32_t number, const image_spec *spec)
{
    made->open_image = number;
    made->images[number] = (made_image){.check = made_file_first_check(path_base_name(made->output)),
                                        .format = image_format_of(spec),
                                        .wanted_format = spec->format};
}

image_encoder *made_image_begin(made_images *made, uint32_t number, const image_spec *spec)
{
    if (task_failed(made->task))
        return NULL;
    open_image(made, number, spec);
    return image_encoder_open(made->task, spec, keep_and_copy, made);
}

void made_image_restore(made_images *made, uint32_t number, const image_spec *spec, record_list parts)
{
    open_image(made, number, spec);
    for (size_t i = 0; i < parts.count; i++)
        keep_bytes(made, parts.items[i].bytes, parts.items[i].size);
}

void made_image_put(made_images *made, uint32_t number, const image_spec *spec, const uint8_t *texels)
{
    const arena_mark mark = arena_save(&made->task->scratch);
    image_encoder *encoder = made_image_begin(made, number, spec);
    image_encoder_add(encoder, texels, spec->height);
    image_encoder_close(encoder);
    arena_restore(&made->task->scratch, mark);
}

void made_image_drop(made_images *made, uint32_t number)
{
    made->images[number] = (made_image){0};
}

static void write_parts(const made_images *made)
{
    arena *scratch = &made->task->scratch;
    const arena_mark mark = arena_save(scratch);
    store_seal(made->parts);
    for (size_t i = 0; i < store_bin_count(made->parts); i++) {
        const uint64_t number = store_bin(made->parts, i);
        for (record_list parts;
             made->images[number].size && (parts = store_take_some(made->parts, number, scratch)).count;
             arena_restore(scratch, mark))
            for (const record *part = parts.items; part < parts.items + parts.count; part++)
                output_write(made->file, part->bytes, part->size, made->images[number].offset + part->order);
        arena_restore(scratch, mark);
    }
}

static void warn_of_other_formats(const made_images *made)
{
    uint32_t count = 0;
    uint64_t wanted = WHITTLE_IMAGE_AUTO;
    for (const made_image *image = made->images; image < made->images + made->count; image++)
        if (image->wanted_format != WHITTLE_IMAGE_AUTO && image->format != image->wanted_format) {
            wanted = image->wanted_format;
            count++;
        }
    if (count)
        task_warn(made->task, "%s: %u image%s PNG, since %s", made->output, count,
                  count == 1 ? " is" : "s are",
                  wanted == WHITTLE_IMAGE_JPEG ? "JPEG holds no alpha, and at most 65,500 texels a side"
                                               : "WebP holds at most 16,383 texels a side");
}

whittle_status made_images_seal(made_images *made, extras *extras)
{
    task *task = made->task;
    comm_sum(&task->comm, (uint64_t *)made->images, made->count * (sizeof *made->images / sizeof(uint64_t)));
    uint64_t size = 0;
    for (uint32_t number = 0; number < made->count && !task_failed(task); number++) {
        made->images[number].offset = size;
        size += made->images[number].size;
    }
    /* It never takes this name, which only has to lead to the first level's folder. */
    char path[PATH_MAX];
    if (!path_of_level(path, made->output, 0))
        fail(&task->error, WHITTLE_IO_FAILED, "%.200s...: the name is too long", made->output);
    made->file = size ? output_open(task, path) : NULL;
    if (made->file) {
        made->file->next = extras->made;
        extras->made = made->file;
        write_parts(made);
        output_show_writes(made->file);
        warn_of_other_formats(made);
    }
    made_images_close(made);
    return collective_status(&task->comm);
}

json_t *made_image_record(const made_images *made, uint32_t number, const char *label)
{
    if (task_failed(made->task) || !made->images[number].size)
        return NULL;
    const made_image *image = &made->images[number];
    const char *mime = image_mime_type((whittle_image_format)image->format);
    const char *owner = path_base_name(made->output), *extension = image_extension_of(mime);
    char name[NAME_MAX + 1], file[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.200s%s", label, extension);
    made_file_name(file, owner, label, (uint32_t)image->check, extension);
    return json_pack("{so ss s{so sI sI so so}}", "uri", uri_from_path(name), "mimeType", mime, "held",
                     "path", uri_from_path(made->file->temporary), "offset", (json_int_t)image->offset,
                     "size", (json_int_t)image->size, "owner", uri_from_path(owner), "file",
                     uri_from_path(file));
}

json_t *made_image_as_input(const made_images *made, uint32_t number, const char *label)
{
    json_t *record = made_image_record(made, number, label), *held = json_object_get(record, "held");
    json_object_del(held, "owner");
    json_object_set(held, "file", json_object_get(record, "uri"));
    return record;
}
