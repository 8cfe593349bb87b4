#include "io/gltf/plan.h"
#include "io/gltf/spec.h"
#include "io/images.h"
#include "io/json.h"
#include "io/paths.h"
#include "io/scalar_names.h"
#include "mesh/pages.h"
#include "mesh/rounding.h"
#include <ctype.h>
#include <stdio.h>

/* A round number near the centre, if floats would otherwise lose more than two bits. */
static void choose_origin(const box *bounds, double origin[3])
{
    double reach = 0, distance = 0;
    for (int axis = 0; axis < 3; axis++) {
        origin[axis] = bounds->lower[axis] / 2 + bounds->upper[axis] / 2;
        reach = fmax(reach, bounds->upper[axis] - origin[axis]);
        distance = fmax(distance, fabs(origin[axis]));
    }
    const double step = reach > 0 ? ldexp(1, ilogb(reach) - 6) : 1;
    for (int axis = 0; axis < 3; axis++)
        origin[axis] = distance > 4.5 * reach ? round(origin[axis] / step) * step : 0;
}

bool gltf_holds_ids(const attribute *attribute)
{
    return attribute->kind >= ATTRIBUTE_FIELD && is_feature_id(attribute->name);
}

/* glTF has nothing wider than a float for vertices, so a wider scalar is the sum of two. */
static vertex_array array_for(const attribute *attribute)
{
    if (attribute->kind == ATTRIBUTE_COLOR) /* linear light needs 16 bits to hold 8 of sRGB */
        return (vertex_array){attribute, attribute->width, sizeof(uint16_t[4]), 0};
    const bool wide_label = attribute->kind == ATTRIBUTE_LABEL && attribute->stored >= SCALAR_INT32;
    const uint32_t components = gltf_holds_ids(attribute) ? 1 : wide_label ? 2 : attribute->width;
    return (vertex_array){attribute, components, components * (uint32_t)sizeof(float), 0};
}

void gltf_plan_arrays(gltf_plan *plan, const distributed_mesh *mesh, uint64_t vertex_count,
                      uint64_t face_count)
{
    *plan = (gltf_plan){.arrays = {{NULL, 3, sizeof(float[3]), 0}},
                        .array_count = 1,
                        .index_size = vertex_count <= UINT16_MAX ? 2 : 4,
                        .vertex_count = vertex_count,
                        .face_count = face_count,
                        .bounds = mesh->bounds};
    for (uint32_t i = 0; i < mesh->layout.count; i++)
        if (mesh->layout.attributes[i].kind != ATTRIBUTE_MATERIAL)
            plan->arrays[plan->array_count++] = array_for(&mesh->layout.attributes[i]);
    for (uint32_t i = 0; i < plan->array_count; i++) {
        plan->arrays[i].offset = plan->indices_offset;
        plan->indices_offset += plan->arrays[i].stride * vertex_count;
    }
    plan->images_offset = round_up(plan->indices_offset + 3 * face_count * plan->index_size, 4);
    if (mesh->layout.doubles && face_count)
        choose_origin(&mesh->bounds, plan->origin);
}

/* Takes over `item`, and gives its index. */
static json_int_t append(json_t *document, const char *key, json_t *item)
{
    json_array_append_new(json_list(document, key), item);
    return (json_int_t)json_array_size(json_list(document, key)) - 1;
}

/* `stride` and `target` are left out where they are 0. */
static json_int_t add_view(json_t *document, uint64_t offset, uint64_t size, uint32_t stride, int target)
{
    return append(document, "bufferViews",
                  json_pack("{si sI sI so* so*}", "buffer", 0, "byteOffset", (json_int_t)offset, "byteLength",
                            (json_int_t)size, "byteStride", stride ? json_integer(stride) : NULL, "target",
                            target ? json_integer(target) : NULL));
}

static json_t *stored_corner(const gltf_plan *plan, const double corner[3])
{
    return json_pack("[fff]", round_to_float(corner[0] - plan->origin[0]),
                     round_to_float(corner[1] - plan->origin[1]),
                     round_to_float(corner[2] - plan->origin[2]));
}

enum { SEMANTIC_SIZE = ATTRIBUTE_NAME_SIZE + 16 };

static void name_semantic(const attribute *attribute, const json_t *taken, char semantic[SEMANTIC_SIZE])
{
    static const char *const standard[] = {"COLOR", "NORMAL", "TEXCOORD", [ATTRIBUTE_TANGENT] = "TANGENT"};
    const bool custom = !standard[attribute->kind];
    char stem[ATTRIBUTE_NAME_SIZE + 1];
    snprintf(stem, sizeof stem, "%s%s", custom ? "_" : "",
             custom ? attribute->name : standard[attribute->kind]);
    for (char *at = stem; *at; at++)
        *at = (char)(isascii(*at) && isalnum(*at) ? toupper(*at) : '_');
    const bool numbered = attribute->kind == ATTRIBUTE_COLOR || attribute->kind == ATTRIBUTE_TEXCOORD;
    snprintf(semantic, SEMANTIC_SIZE, "%s%s", stem, numbered ? "_0" : "");
    for (int number = 1; json_object_get(taken, semantic); number++)
        snprintf(semantic, SEMANTIC_SIZE, "%s_%d", stem, number);
}

static json_t *describe_vertices(const gltf_plan *plan, json_t *document)
{
    static const char *const types[] = {"SCALAR", "VEC2", "VEC3", "VEC4"};
    json_t *semantics = json_object();
    for (const vertex_array *array = plan->arrays; array < plan->arrays + plan->array_count; array++) {
        const attribute *attribute = array->attribute;
        const bool color = attribute && attribute->kind == ATTRIBUTE_COLOR;
        json_t *accessor = json_pack("{sI si sI ss so*}", "bufferView",
                                     add_view(document, array->offset, array->stride * plan->vertex_count,
                                              array->stride, GL_ARRAY_BUFFER),
                                     "componentType", color ? GL_UNSIGNED_SHORT : GL_FLOAT, "count",
                                     (json_int_t)plan->vertex_count, "type", types[array->components - 1],
                                     "normalized", color ? json_true() : NULL);
        char semantic[SEMANTIC_SIZE] = "POSITION";
        if (attribute) {
            name_semantic(attribute, semantics, semantic);
        } else {
            json_object_set_new(accessor, "min", stored_corner(plan, plan->bounds.lower));
            json_object_set_new(accessor, "max", stored_corner(plan, plan->bounds.upper));
        }
        if (semantic[0] == '_')
            json_object_set_new(accessor, "extras", attribute_note(attribute));
        json_object_set_new(semantics, semantic, json_integer(append(document, "accessors", accessor)));
    }
    return semantics;
}

static void describe_mesh(const gltf_plan *plan, json_t *semantics, json_t *document)
{
    const json_int_t view = add_view(document, plan->indices_offset, 3 * plan->face_count * plan->index_size,
                                     0, GL_ELEMENT_ARRAY_BUFFER);
    json_t *primitives = json_array();
    json_int_t offset = 0;
    for (uint32_t group = 0; group < plan->group_count; group++) {
        const json_int_t corners = 3 * (json_int_t)plan->group_faces[group];
        if (!corners)
            continue;
        json_t *indices = json_pack(
            "{sI sI si sI ss}", "bufferView", view, "byteOffset", offset, "componentType",
            plan->index_size == 2 ? GL_UNSIGNED_SHORT : GL_UNSIGNED_INT, "count", corners, "type", "SCALAR");
        json_array_append_new(primitives, json_pack("{sO sI sI}", "attributes", semantics, "indices",
                                                    append(document, "accessors", indices), "material",
                                                    (json_int_t)group));
        offset += corners * plan->index_size;
    }
    if (plan->group_faces[plan->group_count - 1])
        append(document, "materials", gltf_matte_material());
    const double *origin = plan->origin;
    append(document, "meshes", json_pack("{so}", "primitives", primitives));
    append(document, "nodes",
           json_pack("{si so*}", "mesh", 0, "translation",
                     origin[0] != 0 || origin[1] != 0 || origin[2] != 0
                         ? json_pack("[fff]", origin[0], origin[1], origin[2])
                         : NULL));
    append(document, "scenes", json_pack("{s[i]}", "nodes", 0));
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
static void locate_image(const gltf_plan *plan, json_t *image, const json_t *place, json_t *document)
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
            json_integer(add_view(document, plan->images_offset + json_whole(image, "byteOffset", 0),
                                  json_whole(image, "byteLength", 0), 0, 0)));
    } else if (!json_object_get(image, "uri")) {
        json_object_set_new(image, "uri", json_string("missing"));
    }
    json_object_del(image, "byteOffset");
    json_object_del(image, "byteLength");
}

static void list_once(json_t *document, const char *key, const char *extension)
{
    for (size_t i = 0; json_item(document, key, i); i++)
        if (!strcmp(json_string_value(json_item(document, key, i)), extension))
            return;
    append(document, key, json_string(extension));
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

whittle_status gltf_describe(task *task, const gltf_plan *plan, const extras *extras, const char *output,
                             const char *buffer_name, uint64_t buffer_size, json_t *document)
{
    static const char *const passed[] = {"materials", "textures", "samplers", "images"};
    json_t *comments = json_object_get(document, "comments");
    json_object_set_new(document, "asset",
                        json_pack("{ss ss so*}", "version", "2.0", "generator", "whittle", "extras",
                                  comments ? json_pack("{sO}", "comments", comments) : NULL));
    json_object_del(document, "comments");
    json_object_del(document, "offset");
    json_t *semantics = plan->face_count ? describe_vertices(plan, document) : NULL;
    if (semantics)
        describe_mesh(plan, semantics, document);
    coordinate_check check = {.semantics = semantics};
    for (size_t i = 0; json_item(document, "materials", i); i++)
        material_visit_textures(json_item(document, "materials", i), has_coordinates, &check);
    if (check.lacking)
        task_warn(task, "%s: textures are left out of materials, since the mesh has no coordinates for them",
                  output);
    json_decref(semantics);

    json_t *places =
        buffer_name ? images_place(task, json_object_get(extras->materials, "images"), output) : NULL;
    for (size_t i = 0; json_item(document, "images", i); i++)
        locate_image(plan, json_item(document, "images", i), json_array_get(places, i), document);
    json_decref(places);
    for (size_t i = 0; json_item(document, "textures", i); i++)
        check_source(task, output, json_item(document, "textures", i), document);
    for (size_t i = 0; i < sizeof passed / sizeof *passed; i++) {
        list_extensions(json_object_get(document, passed[i]), document);
        if (!json_item(document, passed[i], 0)) /* glTF allows no empty array */
            json_object_del(document, passed[i]);
    }
    if (buffer_size)
        append(document, "buffers",
               json_pack("{sI so*}", "byteLength", (json_int_t)buffer_size, "uri",
                         buffer_name ? uri_from_path(buffer_name) : NULL));
    return task->error.status;
}
