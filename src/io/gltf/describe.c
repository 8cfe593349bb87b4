#include "io/gltf/describe.h"
#include "io/gltf/spec.h"
#include "io/gltf/unlit.h"
#include "io/images.h"
#include "io/json.h"
#include "io/paths.h"
#include "io/scalar_names.h"
#include "mesh/pages.h"
#include <ctype.h>
#include <stdio.h>

json_int_t gltf_append(json_t *document, const char *key, json_t *item)
{
    json_array_append_new(json_list(document, key), item);
    return (json_int_t)json_array_size(json_list(document, key)) - 1;
}

json_int_t describer_add(describer *describer, const char *key, json_t *item)
{
    json_t *list = json_list(describer->document, key);
    size_t *filled = &describer->filled[strcmp(key, "accessors") != 0];
    while (*filled < json_array_size(list) && !json_is_null(json_array_get(list, *filled)))
        ++*filled;
    if (*filled < json_array_size(list))
        json_array_set_new(list, *filled, item);
    else
        json_array_append_new(list, item);
    return (json_int_t)(*filled)++;
}

/* Takes over `filler`, which stands in the gaps that later items keep open. */
static void close_gaps(json_t *list, json_t *filler)
{
    while (json_is_null(json_array_get(list, json_array_size(list) - 1)))
        json_array_remove(list, json_array_size(list) - 1);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_is_null(json_array_get(list, i)))
            json_array_set(list, i, filler);
    json_decref(filler);
}

static void list_once(json_t *document, const char *key, const char *extension)
{
    for (size_t i = 0; json_item(document, key, i); i++)
        if (json_is_string(json_item(document, key, i)) &&
            !strcmp(json_string_value(json_item(document, key, i)), extension))
            return;
    gltf_append(document, key, json_string(extension));
}

static void require_extension(json_t *document, const char *extension)
{
    list_once(document, "extensionsUsed", extension);
    list_once(document, "extensionsRequired", extension);
}

static json_t *buffer_range(int buffer, uint64_t offset, uint64_t size)
{
    return json_pack("{si sI sI}", "buffer", buffer, "byteOffset", (json_int_t)offset, "byteLength",
                     (json_int_t)size);
}

static json_int_t add_view(describer *describer, uint64_t offset, uint64_t size)
{
    return describer_add(describer, "bufferViews", buffer_range(0, offset, size));
}

enum { SEMANTIC_SIZE = ATTRIBUTE_NAME_SIZE + 16 };

static void name_semantic(const attribute *attribute, const json_t *taken, char semantic[SEMANTIC_SIZE])
{
    static const char *const standard[] = {"COLOR", "NORMAL", "TEXCOORD", [ATTRIBUTE_TANGENT] = "TANGENT"};
    const bool custom = !standard[attribute->kind];
    char stem[ATTRIBUTE_NAME_SIZE + 1];
    snprintf(stem, sizeof stem, "%s%s", custom ? "_" : "",
             !custom                        ? standard[attribute->kind]
             : gltf_holds_vector(attribute) ? array_name(attribute).text
                                            : attribute->name);
    for (char *at = stem; *at; at++)
        *at = (char)(isascii(*at) && isalnum(*at) ? toupper(*at) : '_');
    const bool numbered = attribute->kind == ATTRIBUTE_COLOR || attribute->kind == ATTRIBUTE_TEXCOORD;
    snprintf(semantic, SEMANTIC_SIZE, "%s%s", stem, numbered ? "_0" : "");
    for (int number = 1; json_object_get(taken, semantic); number++)
        snprintf(semantic, SEMANTIC_SIZE, "%s_%d", stem, number);
}

static json_t *name_semantics(const gltf_plan *plan)
{
    json_t *semantics = json_pack("{si}", "POSITION", 0);
    for (uint32_t i = 1; i < plan->array_count; i++) {
        char semantic[SEMANTIC_SIZE];
        name_semantic(plan->arrays[i].attribute, semantics, semantic);
        json_object_set_new(semantics, semantic, json_integer(i));
    }
    return semantics;
}

/* The index of the next view, which has `size` bytes in the file; NULL where Draco has the values. `array` is
 * NULL for indices. */
static json_t *next_view(describer *describer, const vertex_array *array, uint32_t count, uint32_t stride,
                         uint32_t size)
{
    if (describer->plan->compression == WHITTLE_COMPRESSION_DRACO)
        return NULL;
    json_t *view = buffer_range(0, describer->offset, size);
    describer->offset += round_up(size, 4);
    if (describer->plan->compression == WHITTLE_COMPRESSION_MESHOPT) {
        const char *filter = !array                            ? NULL
                             : array->type == ARRAY_OCTAHEDRAL ? "OCTAHEDRAL"
                             : array->step > 0                 ? "EXPONENTIAL"
                                                               : NULL;
        json_t *stream = view;
        json_object_update_new(stream, json_pack("{sI sI ss ss*}", "count", (json_int_t)count, "byteStride",
                                                 (json_int_t)stride, "mode",
                                                 array ? "ATTRIBUTES" : "TRIANGLES", "filter", filter));
        view = buffer_range(1, describer->decoded_offset, (uint64_t)count * stride);
        json_object_set_new(view, "extensions", json_pack("{so}", EXTENSION_OLDER_MESHOPT, stream));
        describer->decoded_offset += round_up((uint64_t)count * stride, 4);
    }
    json_object_set_new(view, "target", json_integer(array ? GL_ARRAY_BUFFER : GL_ELEMENT_ARRAY_BUFFER));
    if (array)
        json_object_set_new(view, "byteStride", json_integer(stride));
    return json_integer(describer_add(describer, "bufferViews", view));
}

static json_int_t describe_array(describer *describer, const primitive_record *primitive, size_t index)
{
    static const char *const types[] = {"SCALAR", "VEC2", "VEC3", "VEC4"};
    static const int components[] = {
        [ARRAY_FLOAT] = GL_FLOAT, [ARRAY_UNORM16] = GL_UNSIGNED_SHORT, [ARRAY_OCTAHEDRAL] = GL_BYTE};
    const vertex_array *array = &describer->plan->arrays[index];
    json_t *view = next_view(describer, array, primitive->vertex_count, array_stride(array),
                             primitive->view_sizes[index]);
    const bool is_integer = array->type == ARRAY_INTEGER;
    json_t *accessor =
        json_pack("{so* si sI ss so*}", "bufferView", view, "componentType",
                  is_integer ? GL_BYTE + (int)array->stored : components[array->type], "count",
                  (json_int_t)primitive->vertex_count, "type", types[array->components - 1], "normalized",
                  (is_integer ? array->normalized : array->type != ARRAY_FLOAT) ? json_true() : NULL);
    const float *lower = primitive->lower, *upper = primitive->upper;
    if (index == 0)
        json_object_update_new(accessor, json_pack("{s[fff] s[fff]}", "min", lower[0], lower[1], lower[2],
                                                   "max", upper[0], upper[1], upper[2]));
    if (array->type == ARRAY_OCTAHEDRAL)
        require_extension(describer->document, EXTENSION_QUANTIZATION);
    return describer_add(describer, "accessors", accessor);
}

json_t *describe_arrays(describer *describer, const primitive_record *primitive)
{
    json_t *attributes = json_object(), *index = NULL;
    const char *semantic = NULL;
    json_object_foreach (describer->semantics, semantic, index)
        json_object_set_new(
            attributes, semantic,
            json_integer(describe_array(describer, primitive, (size_t)json_integer_value(index))));
    return attributes;
}

json_t *describe_primitive(describer *describer, const primitive_record *primitive)
{
    const whittle_compression compression = describer->plan->compression;
    json_t *attributes = describe_arrays(describer, primitive);
    if (compression)
        require_extension(describer->document, compression == WHITTLE_COMPRESSION_DRACO
                                                   ? EXTENSION_DRACO
                                                   : EXTENSION_OLDER_MESHOPT);
    const uint32_t corners = 3 * primitive->face_count, size = index_size(primitive->vertex_count);
    json_t *view =
        next_view(describer, NULL, corners, size, primitive->view_sizes[describer->plan->array_count]);
    json_t *indices = json_pack("{so* si sI ss}", "bufferView", view, "componentType",
                                size == 2 ? GL_UNSIGNED_SHORT : GL_UNSIGNED_INT, "count", (json_int_t)corners,
                                "type", "SCALAR");
    json_t *described = json_pack("{so sI sI}", "attributes", attributes, "indices",
                                  describer_add(describer, "accessors", indices), "material",
                                  (json_int_t)primitive->material);
    if (compression == WHITTLE_COMPRESSION_DRACO) { /* its ids are the arrays' indices */
        json_object_set_new(described, "extensions",
                            json_pack("{s{sI sO}}", EXTENSION_DRACO, "bufferView",
                                      add_view(describer, describer->offset, primitive->view_sizes[0]),
                                      "attributes", describer->semantics));
        describer->offset += round_up(primitive->view_sizes[0], 4);
    }
    return described;
}

static json_t *note_of(const attribute *attribute)
{
    json_t *note = attribute_note(attribute);
    if (attribute->components && !gltf_holds_vector(attribute))
        json_object_set_new(note, "component", json_integer(attribute->component));
    return note;
}

/* Says in the accessors what each field and label was. */
static void note_custom_arrays(const describer *describer, const json_t *primitive)
{
    const char *semantic = NULL;
    json_t *index = NULL;
    json_object_foreach (describer->semantics, semantic, index)
        if (semantic[0] == '_')
            json_object_set_new(json_item(describer->document, "accessors",
                                          json_whole(json_object_get(primitive, "attributes"), semantic, 0)),
                                "extras",
                                note_of(describer->plan->arrays[json_integer_value(index)].attribute));
}

static void describe_mesh(describer *describer, const gltf_contents *contents)
{
    const gltf_plan *plan = describer->plan;
    json_t *document = describer->document, *primitives = json_array();
    for (size_t i = 0; i < contents->primitive_count; i++) {
        json_array_append_new(primitives, describe_primitive(describer, &contents->primitives[i]));
        note_custom_arrays(describer, json_array_get(primitives, i));
    }
    if (!json_item(document, "materials", contents->primitives[contents->primitive_count - 1].material))
        gltf_append(document, "materials", gltf_matte_material());
    const double *origin = plan->origin;
    gltf_append(document, "meshes", json_pack("{so}", "primitives", primitives));
    gltf_append(document, "nodes",
                json_pack("{si so*}", "mesh", 0, "translation",
                          origin[0] != 0 || origin[1] != 0 || origin[2] != 0
                              ? json_pack("[fff]", origin[0], origin[1], origin[2])
                              : NULL));
    gltf_append(document, "scenes", json_pack("{s[i]}", "nodes", 0));
    json_object_set_new(document, "scene", json_integer(0));
}

typedef struct coordinate_check {
    const json_t *semantics;
    bool lacking;
} coordinate_check;

static bool has_coordinates(json_t *reference, void *context)
{
    coordinate_check *check = context;
    char semantic[SEMANTIC_SIZE];
    snprintf(semantic, sizeof semantic, "TEXCOORD_%u", (unsigned)texture_set(reference));
    const bool found = json_object_get(check->semantics, semantic) != NULL;
    check->lacking |= !found;
    return found;
}

/* `place` is NULL where the image's bytes are in the buffer. */
static void locate_image(uint64_t images_offset, json_t *image, const json_t *place, describer *describer)
{
    char name[PATH_MAX];
    image_file_name(image, name);
    if (json_is_string(place)) {
        json_object_set_new(image, "uri", uri_from_path(json_string_value(place)));
    } else if (json_object_get(image, "byteLength")) {
        if (name[0] && !json_object_get(image, "name"))
            json_object_set_new(image, "name", extras_text(name, sizeof name));
        json_object_del(image, "uri");
        json_object_set_new(
            image, "bufferView",
            json_integer(add_view(describer, images_offset + json_whole(image, "byteOffset", 0),
                                  json_whole(image, "byteLength", 0))));
    } else if (!json_object_get(image, "uri")) {
        json_object_set_new(image, "uri", json_string("missing"));
    }
    json_object_del(image, "byteOffset");
    json_object_del(image, "byteLength");
}

/* A texture's own source must be PNG or JPEG. Some other types have an extension. */
static void check_source(task *task, const char *output, json_t *texture, json_t *document)
{
    const char *type =
        json_text(json_item(document, "images", json_whole(texture, "source", NOT_WHOLE)), "mimeType");
    if (type[0] && strcmp(type, "image/png") != 0 && strcmp(type, "image/jpeg") != 0) {
        const char *extension = !strcmp(type, "image/webp")   ? "EXT_texture_webp"
                                : !strcmp(type, "image/ktx2") ? "KHR_texture_basisu"
                                                              : NULL;
        if (extension)
            json_object_set_new(
                texture, "extensions",
                json_pack("{s{sO}}", extension, "source", json_object_get(texture, "source")));
        else
            task_warn(task, "%s: glTF cannot show a texture of the type %s; convert it to PNG or JPEG",
                      output, type);
        json_object_del(texture, "source");
    }
    const char *name = NULL;
    json_t *extension = NULL;
    json_object_foreach (json_object_get(texture, "extensions"), name, extension)
        if (!json_object_get(texture, "source") && json_object_get(extension, "source"))
            list_once(document, "extensionsRequired", name);
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_JSON_DEPTH bounds it */
static void list_extensions(json_t *value, json_t *document)
{
    const char *key = NULL;
    json_t *inner = NULL;
    for (size_t i = 0; i < json_array_size(value); i++)
        list_extensions(json_array_get(value, i), document);
    json_object_foreach (json_object_get(value, "extensions"), key, inner)
        list_once(document, "extensionsUsed", key);
    json_object_foreach (value, key, inner)
        if (strcmp(key, "extras") != 0)
            list_extensions(inner, document);
}

static void describe_buffers(const gltf_contents *contents, uint64_t decoded_size, json_t *document)
{
    if (contents->buffer_size)
        gltf_append(document, "buffers",
                    json_pack("{sI so*}", "byteLength", (json_int_t)contents->buffer_size, "uri",
                              contents->buffer_name ? uri_from_path(contents->buffer_name) : NULL));
    if (decoded_size)
        gltf_append(document, "buffers",
                    json_pack("{sI s{s{sb}}}", "byteLength", (json_int_t)decoded_size, "extensions",
                              EXTENSION_OLDER_MESHOPT, "fallback", true));
}

static void describe_flat(const output *output, const gltf_contents *contents, describer *describer)
{
    json_t *document = describer->document;
    describer->semantics = name_semantics(contents->plan);
    if (contents->primitive_count)
        describe_mesh(describer, contents);
    coordinate_check check = {.semantics = describer->semantics};
    for (size_t i = 0; json_item(document, "materials", i); i++)
        material_visit_textures(json_item(document, "materials", i), has_coordinates, &check);
    if (check.lacking)
        task_warn(output->task,
                  "%s: textures are left out of materials, since the mesh has no coordinates for them",
                  output->path);
    json_decref(describer->semantics);
}

/* A kept scene's own record is of another level, and so goes. */
static void record_error(const output *output, const extras *extras, json_t *asset)
{
    json_t *old = json_object_get(asset, "extras");
    if (old && !json_is_object(old)) {
        if (extras->has_error)
            task_warn(output->task, "%s: its error is not recorded, since the asset's extras are no object",
                      output->path);
        return;
    }
    json_t *notes = old ? json_copy(old) : json_object();
    if (extras->has_error)
        json_object_set_new(notes, "whittle", json_pack("{sf}", "error", extras->error + output->rounded_by));
    else if (!output->keeps_order)
        json_object_del(notes, "whittle");
    if (old || json_object_size(notes))
        json_object_set(asset, "extras", notes);
    json_decref(notes);
}

whittle_status gltf_describe(const output *output, const gltf_contents *contents, const extras *extras,
                             json_t *document)
{
    task *task = output->task;
    static const char *const passed[] = {"materials", "textures", "samplers", "images"};
    json_t *comments = json_object_get(document, "comments");
    json_object_set_new(document, "asset",
                        json_pack("{ss ss so*}", "version", "2.0", "generator", "whittle", "extras",
                                  comments ? json_pack("{sO}", "comments", comments) : NULL));
    json_object_del(document, "comments");
    json_object_del(document, "offset");
    describer describer = {contents->plan, .document = document};
    if (!contents->describe_scene)
        describe_flat(output, contents, &describer);
    else if (task->comm.rank == 0)
        contents->describe_scene(&describer, contents->context);
    if (output->options->unlit)
        make_unlit(task, output->path, json_object_get(document, "materials"));
    record_error(output, extras, json_object_get(document, "asset"));

    json_t *places = contents->buffer_name
                         ? images_place(task, json_object_get(extras->materials, "images"), output->path)
                         : NULL;
    for (size_t i = 0; json_item(document, "images", i); i++)
        locate_image(contents->images_offset, json_item(document, "images", i), json_array_get(places, i),
                     &describer);
    json_decref(places);
    for (size_t i = 0; json_item(document, "textures", i); i++)
        check_source(task, output->path, json_item(document, "textures", i), document);
    for (size_t i = 0; i < sizeof passed / sizeof *passed; i++) {
        list_extensions(json_object_get(document, passed[i]), document);
        if (!json_item(document, passed[i], 0)) /* glTF allows no empty array */
            json_object_del(document, passed[i]);
    }
    close_gaps(json_object_get(document, "accessors"),
               json_pack("{si si ss}", "componentType", GL_FLOAT, "count", 1, "type", "SCALAR"));
    close_gaps(json_object_get(document, "bufferViews"), buffer_range(0, 0, 4));
    describe_buffers(contents, describer.decoded_offset, document);
    return task->error.status;
}
