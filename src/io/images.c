#include "io/images.h"
#include "io/json.h"
#include "io/output.h"
#include "io/paths.h"
#include "io/watch.h"
#include <libdeflate.h>
#include <nettle/base64.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_SIZE = 18, COPY_STEP = 256 << 10 };

typedef struct image_type {
    const char *mime, *extension;
    size_t offset, size;
    const char *magic;
} image_type;

static const image_type image_types[] = {
    {"image/png", ".png", 0, 8, "\x89PNG\r\n\x1a\n"},
    {"image/jpeg", ".jpg", 0, 3, "\xff\xd8\xff"},
    {"image/webp", ".webp", 8, 7, "WEBPVP8"},
    {"image/ktx2", ".ktx2", 0, 8, "\xabKTX 20\xbb"},
    {"image/avif", ".avif", 4, 8, "ftypavif"},
    {"image/tiff", ".tif", 0, 4, "II*\0"},
    {"image/tiff", ".tif", 0, 4, "MM\0*"},
    {"image/tiff", ".tif", 0, 4, "II+\0"},
    {"image/tiff", ".tif", 0, 4, "MM\0+"},
    {"image/x-exr", ".exr", 0, 4, "\x76\x2f\x31\x01"},
    {"image/vnd-ms.dds", ".dds", 0, 5, "DDS |"},
    {"image/vnd.radiance", ".hdr", 0, 10, "#?RADIANCE"},
    {"image/gif", ".gif", 0, 4, "GIF8"},
    {"image/bmp", ".bmp", 0, 2, "BM"},
    {"image/x-portable-pixmap", ".ppm", 0, 3, "P6\n"},
    /* Targa has no signature; these are its true-colour headers, after the first byte. */
    {"image/x-tga", ".tga", 1, 6, "\0\x02\0\0\0\0"},
    {"image/x-tga", ".tga", 1, 6, "\0\x0a\0\0\0\0"},
};

/* A file that may not be read is no image. Any other error fails the task: it may strike one rank alone,
 * whose images would then differ from the others'. */
static const image_type *recognise(task *task, const span *bytes)
{
    char head[HEAD_SIZE];
    error_info error = {0};
    if (bytes->size < sizeof head)
        return NULL;
    if (!span_read(bytes, 0, sizeof head, head, &error)) {
        if (!bytes->base64 && access(bytes->path, R_OK) == 0)
            fail(&task->error, error.status, "%s", error.message);
        return NULL;
    }
    for (size_t i = 0; i < sizeof image_types / sizeof *image_types; i++)
        if (!memcmp(head + image_types[i].offset, image_types[i].magic, image_types[i].size))
            return &image_types[i];
    return NULL;
}

const char *image_type_of(task *task, const span *bytes)
{
    const image_type *type = recognise(task, bytes);
    return type ? type->mime : "";
}

const char *image_extension_of(const char *mime)
{
    const image_type *type = image_types;
    while (strcmp(type->mime, mime) != 0)
        type++;
    return type->extension;
}

/* NULL for a file that has no name any more. */
static json_t *held_in_file(task *task, const span *bytes)
{
    char absolute[PATH_MAX];
    if (!realpath(bytes->path, absolute))
        return NULL;
    watch_file(task, absolute, WATCH_WRITING);
    return json_pack("{so sI sI}", "path", uri_from_path(absolute), "offset", (json_int_t)bytes->offset,
                     "size", (json_int_t)bytes->size);
}

static json_t *held_in_memory(task *task, const span *bytes)
{
    const arena_mark mark = arena_save(&task->scratch);
    const size_t length = BASE64_ENCODE_RAW_LENGTH(bytes->size);
    uint8_t *raw = ARENA_NEW(&task->scratch, uint8_t, bytes->size);
    char *text = ARENA_NEW(&task->scratch, char, length);
    json_t *held = NULL;
    if (!task_failed(task) && span_read(bytes, 0, bytes->size, raw, &task->error)) {
        base64_encode_raw(text, bytes->size, raw);
        held = json_pack("{ss%}", "base64", text, length);
    }
    arena_restore(&task->scratch, mark);
    return held;
}

json_t *image_embedded(task *task, const span *bytes, bool lasting)
{
    const image_type *type = recognise(task, bytes);
    if (!type) {
        task_warn(task, "%s: an embedded image is of no known type, and is left out", bytes->path);
        return json_object();
    }
    json_t *held = lasting && !bytes->base64 ? held_in_file(task, bytes) : NULL;
    return json_pack("{ss so*}", "mimeType", type->mime, "held", held ? held : held_in_memory(task, bytes));
}

json_t *image_named(task *task, const char *named_in, const char *name)
{
    char spelt[PATH_MAX], path[PATH_MAX];
    path_with_slashes(spelt, name);
    span bytes;
    const bool found = path_find_named(path, named_in, name) && span_of_file(&bytes, path);
    const image_type *type = found ? recognise(task, &bytes) : NULL;
    if (type)
        return json_pack("{so ss so*}", "uri", uri_from_path(path_base_name(spelt)), "mimeType", type->mime,
                         "held", held_in_file(task, &bytes));
    task_warn(task, "%s: the texture %s is %s", named_in, name,
              found ? "not an image of a known type, so it is only named" : "missing");
    const bool foreign = path_leaves_folder(spelt) || strchr(spelt, ':');
    return json_pack("{so}", "uri", uri_from_path(foreign ? path_base_name(spelt) : spelt));
}

bool image_is_made(const json_t *image)
{
    return json_object_get(json_object_get(image, "held"), "owner") != NULL;
}

bool image_span(const json_t *image, char path[PATH_MAX], span *bytes)
{
    json_t *held = json_object_get(image, "held");
    const char *text = NULL;
    size_t length = 0;
    json_int_t offset = 0, size = 0;
    if (json_unpack(held, "{ss%}", "base64", &text, &length) == 0) {
        const span encoded = span_of_memory("an embedded image", text, length);
        return span_of_base64(bytes, &encoded);
    }
    if (json_unpack(held, "{ss sI sI}", "path", &text, "offset", &offset, "size", &size) != 0)
        return false;
    *bytes = (span){.path = path, .file = -1, .offset = (uint64_t)offset, .size = (uint64_t)size};
    return uri_to_path(path, text);
}

/* A name that is safe on a line of PLY or MTL. */
static void image_path(const json_t *image, char path[PATH_MAX])
{
    const char *uri = json_string_value(json_object_get(image, "uri"));
    uri_to_path(path, uri ? uri : json_object_get(image, "held") ? json_text(image, "name") : "");
    for (char *at = path; *at; at++)
        *at = (unsigned char)*at < ' ' ? '_' : *at;
}

void image_file_name(const json_t *image, char name[PATH_MAX])
{
    image_path(image, name);
    const char *base = path_base_name(name);
    memmove(name, base, strlen(base) + 1);
}

/* Sums the bytes, and copies them if `copy` is given. */
static uint32_t pass_over(task *task, const span *bytes, output *copy)
{
    const arena_mark mark = arena_save(&task->scratch);
    char *buffer = ARENA_NEW(&task->scratch, char, COPY_STEP);
    uint32_t sum = 0;
    for (uint64_t done = 0; done < bytes->size && !task_failed(task); done += COPY_STEP) {
        const size_t step = bytes->size - done < COPY_STEP ? bytes->size - done : COPY_STEP;
        if (span_read(bytes, done, step, buffer, &task->error) &&
            (!copy || output_write(copy, buffer, step, done)))
            sum = libdeflate_crc32(sum, buffer, step);
    }
    arena_restore(&task->scratch, mark);
    return sum;
}

typedef struct placing {
    char name[PATH_MAX];
    bool copy;
} placing;

static bool lies_under_folder(const span *bytes, const char *output, placing *place)
{
    char dot[PATH_MAX], folder[PATH_MAX];
    span whole;
    if (bytes->base64 || !span_of_file(&whole, bytes->path) || whole.size != bytes->size ||
        !path_beside(dot, output, ".") || !realpath(dot, folder))
        return false;
    const size_t length = strlen(folder);
    /* A name that a line of text would change, or that readers would take for folders, needs a copy. */
    if (strncmp(bytes->path, folder, length) != 0 || bytes->path[length] != '/' ||
        strpbrk(bytes->path + length, "\t\r\n\\") || bytes->path[strlen(bytes->path) - 1] == ' ')
        return false;
    snprintf(place->name, PATH_MAX, "%s", bytes->path + length + 1);
    return true;
}

/* Whether the name is free, or already has these bytes. */
static bool name_serves(task *task, const span *bytes, uint32_t sum, const char *output, placing *place)
{
    char path[PATH_MAX];
    struct stat status;
    span other;
    if (!path_beside(path, output, place->name))
        return false;
    place->copy = lstat(path, &status) != 0;
    return place->copy ||
           (span_of_file(&other, path) && other.size == bytes->size && pass_over(task, &other, NULL) == sum);
}

/* A kept image's name does not follow the output's, so several levels of one model share their images. Its
 * extension always follows the bytes: a mesh file cannot have whittle create a script or a dot file. */
static void choose_place(task *task, const json_t *image, const span *bytes, const char *output,
                         placing *place)
{
    const image_type *type = recognise(task, bytes);
    if (!type) {
        fail(&task->error, WHITTLE_BAD_INPUT, "%s: the image changed during the run", bytes->path);
        return;
    }
    char given[PATH_MAX], stem[PATH_MAX];
    uri_to_path(given, json_text(json_object_get(image, "held"), "file")); /* of a made image */
    if (!given[0] && lies_under_folder(bytes, output, place))
        return;
    if (!given[0])
        image_file_name(image, given);
    const bool named = given[0] && given[0] != '.' && path_with_extension(stem, given, "");
    const uint32_t sum = pass_over(task, bytes, NULL);
    if (named) {
        snprintf(place->name, PATH_MAX, "%.240s%s", stem, type->extension);
        if (name_serves(task, bytes, sum, output, place))
            return;
    }
    snprintf(place->name, PATH_MAX, "%.200s-%08x%s", named ? stem : "texture", sum, type->extension);
    if (!name_serves(task, bytes, sum, output, place))
        fail(&task->error, WHITTLE_IO_FAILED, "%s: another file has the name of its texture %s", output,
             place->name);
}

static json_t *place_image(task *task, const json_t *image, const char *output_path)
{
    char path[PATH_MAX];
    placing place = {0};
    span bytes;
    if (!image_span(image, path, &bytes)) {
        image_path(image, place.name);
        return place.name[0] ? json_string_nocheck(place.name) : json_null();
    }
    if (task->comm.rank == 0)
        choose_place(task, image, &bytes, output_path, &place);
    comm_broadcast(&task->comm, 0, &place, sizeof place);
    char target[PATH_MAX];
    if (!task_failed(task) && place.copy && path_beside(target, output_path, place.name)) {
        output *copy = output_open(task, target);
        if (copy && task->comm.rank == 0)
            pass_over(task, &bytes, copy);
        output_close(task, copy);
    }
    return json_string_nocheck(place.name);
}

json_t *images_place(task *task, const json_t *images, const char *output)
{
    json_t *names = json_array();
    for (size_t i = 0; i < json_array_size(images) && !task_failed(task); i++)
        json_array_append_new(names, place_image(task, json_array_get(images, i), output));
    if (!task_failed(task))
        return names;
    json_decref(names);
    return NULL;
}
