#include "io/extras.h"
#include "io/images.h"
#include "io/json.h"
#include "io/output.h"
#include "io/paths.h"
#include <stdlib.h>
#include <string.h>

void extras_protect(extras *extras, const char *path)
{
    if (!extras->inputs)
        extras->inputs = json_array();
    json_array_append_new(extras->inputs, json_string_nocheck(path));
}

void extras_close(extras *extras)
{
    json_decref(extras->comments);
    json_decref(extras->inputs);
    json_decref(extras->materials);
    json_decref(extras->known);
    output_abandon(extras->made);
    *extras = (struct extras){0};
}

void extras_share(extras *copy, const extras *original)
{
    *copy = (extras){json_incref(original->comments), json_incref(original->materials),
                     .inputs = json_incref(original->inputs), .scene = original->scene};
    memcpy(copy->offset, original->offset, sizeof copy->offset);
}

extras extras_take_materials(extras *extras)
{
    const struct extras taken = {.materials = extras->materials, .known = extras->known};
    extras->materials = extras->known = NULL;
    return taken;
}

json_t *extras_text(const char *bytes, size_t size)
{
    size = strnlen(bytes, size);
    json_t *text = json_stringn(bytes, size);
    char *widened = text ? NULL : malloc(2 * size + 1);
    if (!widened)
        return text;
    size_t length = 0;
    for (size_t i = 0; i < size; i++) {
        const unsigned char byte = (unsigned char)bytes[i];
        if (byte >= 0x80)
            widened[length++] = (char)(0xc0 | byte >> 6);
        widened[length++] = (char)(byte >= 0x80 ? byte & 0xbf : byte);
    }
    text = json_stringn(widened, length);
    free(widened);
    return text;
}

static json_t *known_of(extras *extras, const char *kind)
{
    if (!extras->known)
        extras->known = json_object();
    if (!json_object_get(extras->known, kind))
        json_object_set_new(extras->known, kind, json_object());
    return json_object_get(extras->known, kind);
}

/* Takes over `item`, and gives its index in the array `kind`. */
static uint32_t add_once(extras *extras, const char *kind, json_t *item)
{
    if (!extras->materials)
        extras->materials = json_object();
    json_t *known = known_of(extras, kind), *list = json_list(extras->materials, kind);
    char *key = extras->keeps_repeats ? NULL : json_dumps(item, JSON_COMPACT | JSON_SORT_KEYS);
    const size_t count = json_array_size(list), index = key ? json_whole(known, key, count) : count;
    if (index == count) {
        json_array_append(list, item);
        json_object_set_new(known, key, json_integer((json_int_t)index));
    }
    free(key);
    json_decref(item);
    return (uint32_t)index;
}

uint32_t extras_add_texture(task *task, extras *extras, const char *named_in, const char *name)
{
    /* Many materials may name one missing image, which deserves one warning. */
    char path[PATH_MAX];
    path_beside(path, named_in, name);
    json_t *named = known_of(extras, "names");
    if (!json_object_get(named, path)) {
        extras->sought_image = path;
        const uint32_t image = add_once(extras, "images", image_named(task, named_in, name));
        extras->sought_image = NULL;
        const uint32_t texture = add_once(extras, "textures", json_pack("{sI}", "source", (json_int_t)image));
        json_object_set_new_nocheck(named, path, json_integer(texture));
    }
    return (uint32_t)json_whole(named, path, 0);
}

uint32_t extras_add_image(extras *extras, json_t *record, json_t *sampler)
{
    json_t *texture = json_pack("{sI}", "source", (json_int_t)add_once(extras, "images", record));
    if (sampler)
        json_object_set_new(texture, "sampler", json_integer(add_once(extras, "samplers", sampler)));
    return add_once(extras, "textures", texture);
}

uint32_t extras_add_material(extras *extras, json_t *material)
{
    return add_once(extras, "materials", material);
}

uint32_t extras_add_textured(extras *extras, uint32_t texture)
{
    return extras_add_material(extras, json_pack("{s{s{sI} sf}}", "pbrMetallicRoughness", "baseColorTexture",
                                                 "index", (json_int_t)texture, "metallicFactor", 0.0));
}

uint32_t extras_add_page(task *task, extras *extras, const char *named_in, const char *name)
{
    return extras_add_textured(extras, extras_add_texture(task, extras, named_in, name));
}

void extras_add_comments(extras *extras, const json_t *lines)
{
    json_t *earlier = known_of(extras, "comments");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const char *line = json_string_value(json_array_get(lines, i));
        if (!line || json_object_get(earlier, line))
            continue;
        if (!extras->comments)
            extras->comments = json_array();
        /* A second line would break out of a text header's comment. */
        json_array_append_new(extras->comments, json_stringn_nocheck(line, strcspn(line, "\r\n")));
    }
    for (size_t i = 0; i < json_array_size(lines); i++)
        json_object_set_new_nocheck(earlier, json_string_value(json_array_get(lines, i)), json_true());
}

typedef struct texture_walk {
    texture_visitor *visit; /* one of the two is NULL */
    texture_lister *list;
    void *context;
} texture_walk;

/* NOLINTNEXTLINE(misc-no-recursion): MAX_JSON_DEPTH bounds it */
static void walk_textures(json_t *material, const texture_walk *walk)
{
    const char *key = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe (material, next, key, value) {
        /* Of "extras", only the part that holds MTL's own maps is ours to interpret. */
        if (!strstr(key, "Texture") || !json_object_get(value, "index"))
            walk_textures(strcmp(key, "extras") ? value : json_object_get(value, "mtl"), walk);
        else if (walk->list)
            walk->list(key, value, walk->context);
        else if (!walk->visit(value, walk->context))
            json_object_del(material, key);
    }
}

void material_visit_textures(json_t *material, texture_visitor *visit, void *context)
{
    walk_textures(material, &(texture_walk){visit, NULL, context});
}

void material_list_textures(const json_t *material, texture_lister *list, void *context)
{
    walk_textures((json_t *)material, &(texture_walk){NULL, list, context});
}

typedef struct texture_copier {
    extras *to;
    const extras *from;
} texture_copier;

/* A copy of the item of `kind` that `object` names at `key`, or NULL. */
static json_t *copy_named(const texture_copier *copier, const json_t *object, const char *key,
                          const char *kind)
{
    return json_deep_copy(json_item(copier->from->materials, kind, json_whole(object, key, NOT_WHOLE)));
}

static void carry_over(const texture_copier *copier, json_t *object, const char *key, const char *kind)
{
    json_t *item = copy_named(copier, object, key, kind);
    if (item)
        json_object_set_new(object, key, json_integer(add_once(copier->to, kind, item)));
}

static bool copy_texture(json_t *reference, void *context)
{
    const texture_copier *copier = context;
    json_t *texture = copy_named(copier, reference, "index", "textures"), *extension = NULL;
    const char *key = NULL;
    if (!texture)
        return false;
    carry_over(copier, texture, "source", "images");
    carry_over(copier, texture, "sampler", "samplers");
    json_object_foreach (json_object_get(texture, "extensions"), key, extension)
        carry_over(copier, extension, "source", "images");
    json_object_set_new(reference, "index", json_integer(add_once(copier->to, "textures", texture)));
    return true;
}

void extras_copy_textures(extras *extras, const struct extras *from, json_t *material)
{
    material_visit_textures(material, copy_texture, &(texture_copier){extras, from});
}

/* The index in `extras` of each item of one of a document's arrays. */
typedef struct renumbering {
    const input *input;
    const char *kind;
    uint32_t *indices;
    size_t count;
} renumbering;

static void renumber(json_t *object, const char *key, const renumbering *by)
{
    if (!json_object_get(object, key))
        return;
    const uint64_t index = json_whole(object, key, 0);
    if (index < by->count)
        json_object_set_new(object, key, json_integer(by->indices[index]));
    else
        input_fail(by->input, "a material or texture names one of the %s that does not exist", by->kind);
}

static bool renumber_texture(json_t *reference, void *textures)
{
    renumber(reference, "index", textures);
    return true;
}

enum { IMAGES, SAMPLERS, TEXTURES, MATERIALS, KIND_COUNT };

static json_t *renumbered_copy(const json_t *item, int kind, const json_t *record, renumbering *kinds)
{
    json_t *copy = json_is_object(item) ? json_deep_copy(item) : json_object(), *extension = NULL;
    const char *key = NULL;
    if (kind == IMAGES) {
        static const char *const located[] = {"uri",        "mimeType",   "held",
                                              "bufferView", "byteOffset", "byteLength"};
        for (size_t i = 0; i < sizeof located / sizeof *located; i++)
            json_object_del(copy, located[i]);
        json_object_update(copy, (json_t *)record);
    } else if (kind == TEXTURES) {
        renumber(copy, "source", &kinds[IMAGES]);
        renumber(copy, "sampler", &kinds[SAMPLERS]);
        json_object_foreach (json_object_get(copy, "extensions"), key, extension)
            renumber(extension, "source", &kinds[IMAGES]);
    } else if (kind == MATERIALS) {
        material_visit_textures(copy, renumber_texture, &kinds[TEXTURES]);
    }
    return copy;
}

uint32_t *extras_import(extras *extras, const json_t *document, const json_t *records, const input *input,
                        arena *arena)
{
    static const char *const names[KIND_COUNT] = {"images", "samplers", "textures", "materials"};
    renumbering kinds[KIND_COUNT];
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        const json_t *items = json_object_get(document, names[kind]);
        const size_t count = json_array_size(items);
        kinds[kind] = (renumbering){input, names[kind], ARENA_NEW(arena, uint32_t, count), count};
        for (size_t i = 0; i < count && !arena_failed(arena); i++)
            kinds[kind].indices[i] =
                add_once(extras, names[kind],
                         renumbered_copy(json_array_get(items, i), kind, json_array_get(records, i), kinds));
        if (arena_failed(arena))
            return NULL;
    }
    return kinds[MATERIALS].indices;
}

static json_t *list_of(const extras *extras, const char *kind)
{
    return extras ? json_object_get(extras->materials, kind) : NULL;
}

/* Measured up to the end of writing, on tiles that each had their own group, or their own textured material.
 */
double extras_bytes(const extras *extras)
{
    return 512.0 * (double)json_array_size(extras->comments) + 6144.0 * extras_material_count(extras) +
           6144.0 * (double)json_array_size(list_of(extras, "images"));
}

uint32_t extras_material_count(const extras *extras)
{
    return (uint32_t)json_array_size(list_of(extras, "materials"));
}

const json_t *extras_material(const extras *extras, uint32_t label)
{
    return json_array_get(list_of(extras, "materials"), label);
}

const json_t *extras_base_texture(const json_t *material)
{
    const json_t *base =
        json_object_get(json_object_get(material, "pbrMetallicRoughness"), "baseColorTexture");
    const json_t *older =
        json_object_get(json_object_get(material, "extensions"), "KHR_materials_pbrSpecularGlossiness");
    return base ? base : json_object_get(older, "diffuseTexture");
}

bool is_base_texture(const char *property)
{
    return !strcmp(property, "baseColorTexture") || !strcmp(property, "diffuseTexture");
}

static const json_t *transform_of(const json_t *reference)
{
    return json_object_get(json_object_get(reference, "extensions"), "KHR_texture_transform");
}

uint64_t texture_set(const json_t *reference)
{
    return json_whole(transform_of(reference), "texCoord", json_whole(reference, "texCoord", 0));
}

bool texture_transform(const json_t *reference, double map[6])
{
    const json_t *transform = transform_of(reference);
    const double turn = json_number_value(json_object_get(transform, "rotation"));
    double offset[2] = {0, 0}, scale[2] = {1, 1};
    json_reals(transform, "offset", offset, 2);
    json_reals(transform, "scale", scale, 2);
    const double rows[6] = {cos(turn) * scale[0],  sin(turn) * scale[1], offset[0],
                            -sin(turn) * scale[0], cos(turn) * scale[1], offset[1]};
    memcpy(map, rows, sizeof rows);
    return transform != NULL;
}

static uint64_t image_of(const json_t *texture)
{
    uint64_t image = json_whole(texture, "source", NOT_WHOLE);
    const char *key = NULL;
    json_t *extension = NULL;
    json_object_foreach (json_object_get(texture, "extensions"), key, extension)
        image = image == NOT_WHOLE ? json_whole(extension, "source", NOT_WHOLE) : image;
    return image;
}

uint64_t extras_image_of(const extras *extras, const json_t *reference)
{
    return image_of(json_array_get(list_of(extras, "textures"), json_whole(reference, "index", NOT_WHOLE)));
}

json_t *extras_place_textures(task *task, const extras *extras, const char *output)
{
    json_t *places = images_place(task, list_of(extras, "images"), output);
    json_t *names = places ? json_array() : NULL;
    const json_t *textures = list_of(extras, "textures");
    for (size_t i = 0; names && i < json_array_size(textures); i++) {
        const char *name = json_string_value(json_array_get(places, image_of(json_array_get(textures, i))));
        char path[PATH_MAX];
        json_array_append_new(names,
                              name && path_for_text(path, name) ? json_string_nocheck(path) : json_null());
    }
    json_decref(places);
    return names;
}

json_t *extras_describe(const extras *extras, uint64_t *image_bytes)
{
    json_t *description = extras && extras->materials ? json_deep_copy(extras->materials) : json_object();
    for (size_t i = 0; extras && i < json_array_size(extras->comments); i++) {
        const json_t *line = json_array_get(extras->comments, i);
        json_array_append_new(json_list(description, "comments"),
                              extras_text(json_string_value(line), json_string_length(line)));
    }
    if (extras)
        json_object_set_new(description, "offset",
                            json_pack("[fff]", extras->offset[0], extras->offset[1], extras->offset[2]));
    *image_bytes = 0;
    for (size_t i = 0; json_item(description, "images", i); i++) {
        json_t *image = json_item(description, "images", i);
        char path[PATH_MAX];
        span bytes;
        if (!image_span(image, path, &bytes))
            continue;
        json_object_set_new(image, "byteOffset", json_integer((json_int_t)*image_bytes));
        json_object_set_new(image, "byteLength", json_integer((json_int_t)bytes.size));
        json_object_del(image, "held");
        *image_bytes += bytes.size;
    }
    return description;
}

bool extras_read_images(const extras *extras, uint64_t offset, size_t size, void *to, error_info *error)
{
    const json_t *images = list_of(extras, "images");
    for (size_t i = 0; size && i < json_array_size(images); i++) {
        char path[PATH_MAX];
        span bytes;
        if (!image_span(json_array_get(images, i), path, &bytes))
            continue;
        if (offset >= bytes.size) {
            offset -= bytes.size;
            continue;
        }
        const size_t step = bytes.size - offset < size ? bytes.size - offset : size;
        if (!span_read(&bytes, offset, step, to, error))
            return false;
        to = (char *)to + step;
        size -= step;
        offset = 0;
    }
    return true;
}

void extras_stream_images(task *task, const extras *extras, uint64_t image_bytes, image_taker *take,
                          void *context)
{
    enum { STEP = 1 << 20 };
    const arena_mark mark = arena_save(&task->scratch);
    const share own = comm_share(&task->comm, image_bytes);
    char *buffer = ARENA_NEW(&task->scratch, char, STEP);
    for (uint64_t at = own.begin; at < own.end && !task_failed(task); at += STEP) {
        const size_t size = own.end - at < STEP ? own.end - at : STEP;
        if (extras_read_images(extras, at, size, buffer, &task->error))
            take(context, buffer, size, at);
    }
    arena_restore(&task->scratch, mark);
}

static json_t *restore_image(task *task, const json_t *image, const span *all)
{
    char name[PATH_MAX];
    span bytes;
    if (!json_object_get(image, "byteLength"))
        return uri_to_path(name, json_text(image, "uri")) && name[0] ? image_named(task, all->path, name)
                                                                     : json_object();
    if (!span_part(&bytes, all, json_whole(image, "byteOffset", 0), json_whole(image, "byteLength", 0))) {
        fail(&task->error, WHITTLE_BAD_INPUT, "%s: an image lies outside the file's image bytes", all->path);
        return json_object();
    }
    json_t *record = image_embedded(task, &bytes, !bytes.memory);
    image_file_name(image, name);
    if (name[0] && json_object_get(record, "held"))
        json_object_set_new(record, "uri", uri_from_path(name));
    return record;
}

uint32_t *extras_restore(task *task, extras *extras, const json_t *description, const char *path,
                         uint64_t offset, uint64_t image_bytes, arena *arena)
{
    const span all = {.path = path, .file = -1, .offset = offset, .size = image_bytes};
    return extras_restore_from(task, extras, description, &all, arena);
}

uint32_t *extras_restore_from(task *task, extras *extras, const json_t *description, const span *images,
                              arena *arena)
{
    json_t *records = json_array();
    for (size_t i = 0; json_item(description, "images", i); i++)
        json_array_append_new(records, restore_image(task, json_item(description, "images", i), images));
    extras_add_comments(extras, json_object_get(description, "comments"));
    uint32_t *labels = extras_import(extras, description, records,
                                     &(input){.path = images->path, .error = &task->error}, arena);
    json_decref(records);
    return labels;
}
