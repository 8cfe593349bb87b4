/* A textured mesh's images as files, and the record that carries it to another rank. */
#include "bake/sizes.h"
#include "bake/textured_mesh.h"
#include "io/image/decode.h"
#include "io/image/encode.h"
#include "mesh/grow.h"
#include "mesh/packed.h"
#include "mesh/pages.h"
#include <stdlib.h>
#include <string.h>

static bool needs_alpha(const textured_mesh *textured, const baker *baker, uint32_t map)
{
    const texel *texels = textured->images[map];
    const size_t count = texel_count(textured);
    uint64_t lacking = 0;
    for (size_t i = 0; i < count; i++)
        lacking += UINT8_MAX - (unsigned)texels[i].channels[3];
    const bool is_shown = baker->is_blended && baker->plan.maps[map].kind == MAP_BASE;
    return (double)lacking > (is_shown ? 0 : NOTABLE_TRANSPARENCY * UINT8_MAX * (double)count);
}

typedef struct byte_list {
    error_info *error;
    char *bytes;
    size_t size, capacity;
} byte_list;

static void append_bytes(void *context, const void *bytes, size_t size)
{
    byte_list *list = context;
    if (size && GROW(list->bytes, list->capacity, list->size + size, list->error)) {
        memcpy(list->bytes + list->size, bytes, size);
        list->size += size;
    }
}

static encoded_image encode_map(const textured_mesh *textured, const baker *baker, uint32_t map)
{
    task *task = baker->task;
    const map_kind kind = baker->plan.maps[map].kind;
    image_spec spec = {baker->format, textured->width, textured->height, needs_alpha(textured, baker, map),
                       .is_data = kind == MAP_DATA || kind == MAP_NORMALS};
    spec.finer = baker->plan.input_texels <= FINELY_ENCODED_TEXELS ? 6 : 0;
    spec.is_hurried = image_format_of(&spec) == WHITTLE_IMAGE_JPEG;
    byte_list file = {.error = &task->error};
    const arena_mark mark = arena_save(&task->scratch);
    image_encoder *encoder = image_encoder_open(task, &spec, append_bytes, &file);
    image_encoder_add(encoder, textured->images[map]->channels, textured->height);
    image_encoder_close(encoder);
    arena_restore(&task->scratch, mark);
    const encoded_image encoded = {task_failed(task) ? NULL
                                                     : arena_copy(&task->scratch, file.bytes, file.size, 1),
                                   file.size, image_format_of(&spec)};
    free(file.bytes);
    return encoded;
}

bool textured_encode(const textured_mesh *textured, const baker *baker, encoded_image files[MOST_MAPS])
{
    for (uint32_t map = 0; map < baker->plan.map_count; map++)
        files[map] = textured->width ? encode_map(textured, baker, map) : (encoded_image){0};
    return !task_failed(baker->task);
}

/* The mesh and the files follow. */
typedef struct packed_textured {
    uint32_t width, height;
    double used_texels, texel_size;
    uint64_t mesh_size, file_sizes[MOST_MAPS];
} packed_textured;

record textured_pack(const textured_mesh *textured, const baker *baker, const encoded_image *files)
{
    const submesh whole = whole_mesh(&textured->mesh);
    packed_textured header = {textured->width, textured->height, textured->used_texels, textured->texel_size,
                              .mesh_size = packed_size(&whole)};
    size_t size = sizeof header + header.mesh_size;
    for (uint32_t map = 0; map < baker->plan.map_count; map++)
        size += header.file_sizes[map] = files[map].size;
    char *bytes = arena_take_zeroed(&baker->task->scratch, round_up(size, 8), 1);
    if (task_failed(baker->task))
        return (record){0};
    mesh_pack(&whole, mempcpy(bytes, &header, sizeof header));
    char *end = bytes + sizeof header + header.mesh_size;
    for (uint32_t map = 0; map < baker->plan.map_count && textured->width; map++)
        end = mempcpy(end, files[map].bytes, files[map].size);
    return (record){0, round_up(size, 8), bytes};
}

typedef struct row_writer {
    texel *next;
    uint32_t width;
} row_writer;

static void write_row(void *context, const uint8_t *row)
{
    row_writer *writer = context;
    writer->next = mempcpy(writer->next, row, writer->width * sizeof(texel));
}

bool textured_unpack(textured_mesh *textured, const baker *baker, const void *bytes)
{
    task *task = baker->task;
    const packed_textured *header = bytes;
    *textured = (textured_mesh){.width = header->width,
                                .height = header->height,
                                .used_texels = header->used_texels,
                                .texel_size = header->texel_size};
    mesh_unpack(&textured->mesh, &baker->layout, header + 1, &task->scratch);
    take_images(textured, baker, &task->scratch);
    const char *file = (const char *)(header + 1) + header->mesh_size;
    for (uint32_t map = 0; map < baker->plan.map_count && header->width && !task_failed(task);
         file += header->file_sizes[map++]) {
        const span source = span_of_memory("an atlas", file, header->file_sizes[map]);
        image_problem problem;
        if (!image_decode(task, &source, 0, write_row, &(row_writer){textured->images[map], header->width},
                          &problem))
            fail(&task->error, WHITTLE_IO_FAILED, "an atlas of a finer level %s", problem.text);
    }
    return !task_failed(task);
}
