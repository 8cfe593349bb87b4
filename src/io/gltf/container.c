#include "io/gltf/container.h"
#include "io/gltf/spec.h"
#include "io/paths.h"
#include "mesh/pages.h"
#include <stdlib.h>
#include <string.h>

typedef struct container {
    output *main, *binary;
    const gltf_contents *contents;
    uint64_t start;
} container;

void glb_refuse_size(task *task, const char *path, uint64_t size)
{
    if (size > UINT32_MAX)
        fail(&task->error, WHITTLE_BAD_INPUT,
             "%s: the result needs %.1f GiB or more, and GLB holds under 4; write .gltf, .ply or .h5", path,
             (double)size / 0x1p30);
}

static void write_image_part(void *context, const void *bytes, size_t size, uint64_t offset)
{
    const container *container = context;
    output_write(container->binary, bytes, size,
                 container->start + container->contents->images_offset + offset);
}

/* Writes what comes before the buffer, and sets where that starts. */
static void write_glb_head(container *container, const char *text)
{
    output *file = container->main;
    const uint64_t buffer_size = container->contents->buffer_size;
    const size_t length = strlen(text), padded = round_up(length, 4);
    const glb_chunk chunk = {(uint32_t)buffer_size, GLB_BIN};
    container->start = sizeof(glb_header) + padded + (buffer_size ? sizeof chunk : 0);
    glb_refuse_size(file->task, file->path, container->start + buffer_size);
    const glb_header header = {
        GLB_MAGIC, 2, (uint32_t)(container->start + buffer_size), {(uint32_t)padded, GLB_JSON}};
    output_write(file, &header, sizeof header, 0);
    output_write(file, text, length, sizeof header);
    output_write(file, "   ", padded - length, sizeof header + length);
    if (buffer_size)
        output_write(file, &chunk, sizeof chunk, container->start - sizeof chunk);
}

/* On rank 0. A kept scene's keys stay in their order. */
static void write_json(container *container, const json_t *document)
{
    output *main = container->main;
    const bool glb = container->binary == main;
    char *text = json_dumps(document, (container->contents->describe_scene ? 0 : JSON_SORT_KEYS) |
                                          (glb ? JSON_COMPACT : JSON_INDENT(1)));
    if (!text)
        fail(&main->task->error, WHITTLE_NO_MEMORY, "%s: out of memory for the JSON", main->path);
    else if (glb)
        write_glb_head(container, text);
    else
        output_write(main, text, strlen(text), 0);
    free(text);
    /* The last word may be partly padding, which nothing else would write. */
    if (container->contents->buffer_size)
        output_set_size(container->binary, container->start + container->contents->buffer_size);
}

whittle_status write_container(output *main, output *binary, gltf_contents *contents, const extras *extras,
                               uint64_t *start)
{
    task *task = main->task;
    container container = {main, binary, contents, 0};
    uint64_t image_bytes = 0;
    json_t *document = extras_describe(extras, &image_bytes);
    contents->buffer_name = binary == main ? NULL : path_base_name(binary->path);
    image_bytes = contents->buffer_name ? 0 : image_bytes;
    contents->buffer_size = round_up(contents->images_offset + image_bytes, 4);
    if (gltf_describe(main, contents, extras, document) == WHITTLE_OK && task->comm.rank == 0)
        write_json(&container, document);
    json_decref(document);
    comm_broadcast(&task->comm, 0, &container.start, sizeof container.start);
    *start = container.start;
    extras_stream_images(task, extras, image_bytes, write_image_part, &container);
    return task->error.status;
}
