#include "io/gltf/carry.h"
#include "io/gltf/accessor.h"
#include "io/gltf/compressed.h"
#include "mesh/pages.h"
#include <string.h>

enum { VIEW_ALIGNMENT = 8 }; /* which the tables of metadata need */
enum { CARRIED_STEP = 1 << 18 };

/* Of an accessor or a view. One that has neither bit may serve an unknown extension, so it stays. */
enum { USE_REWRITTEN = 1, USE_CARRIED = 2 };

typedef struct carrier {
    gltf *gltf;
    json_t *accessors, *views;
    uint8_t *accessor_uses, *view_uses;
    size_t view_count; /* in the input */
    bool copies_primitives, copies_draco;
} carrier;

void gltf_unlist_extension(json_t *document, const char *extension)
{
    static const char *const keys[] = {"extensionsUsed", "extensionsRequired"};
    for (size_t k = 0; k < 2; k++) {
        json_t *list = json_object_get(document, keys[k]);
        for (size_t i = json_array_size(list); i-- > 0;)
            if (json_is_string(json_array_get(list, i)) &&
                !strcmp(json_string_value(json_array_get(list, i)), extension))
                json_array_remove(list, i);
        if (!json_array_size(list))
            json_object_del(document, keys[k]);
    }
}

static void use_accessor(const carrier *carrier, const json_t *index, uint8_t use)
{
    if (json_whole_value(index) < json_array_size(carrier->accessors))
        carrier->accessor_uses[json_whole_value(index)] |= use;
}

static void use_accessors(const carrier *carrier, json_t *semantics, uint8_t use)
{
    const char *semantic = NULL;
    json_t *index = NULL;
    json_object_foreach (semantics, semantic, index)
        use_accessor(carrier, index, use);
}

static void use_view(const carrier *carrier, const json_t *holder, uint8_t use)
{
    const uint64_t index = json_whole(holder, "bufferView", NOT_WHOLE);
    if (index < carrier->view_count)
        carrier->view_uses[index] |= use;
}

static void use_primitive(const carrier *carrier, const json_t *primitive, uint8_t use)
{
    use_accessors(carrier, json_object_get(primitive, "attributes"), use);
    use_accessor(carrier, json_object_get(primitive, "indices"), use);
    for (size_t i = 0; json_item(primitive, "targets", i); i++)
        use_accessors(carrier, json_item(primitive, "targets", i), use);
    use_view(carrier, gltf_extension(primitive, EXTENSION_DRACO), use);
}

/* Leaves of a part what its new primitive takes over. */
static void strip_part(const carrier *carrier, json_t *primitive)
{
    static const char *const of_old_faces[] = {"CESIUM_primitive_outline", "EXT_mesh_manifold",
                                               "EXT_mesh_primitive_edge_visibility", "FB_ngon_encoding"};
    json_t *semantics = json_object_get(primitive, "attributes"), *index = NULL;
    const char *semantic = NULL;
    void *next = NULL;
    json_object_foreach_safe (semantics, next, semantic, index) {
        const json_t *old = json_array_get(carrier->accessors, json_whole_value(index));
        json_t *name = json_object_get(old, "name"), *extras = json_object_get(old, "extras");
        if (name || extras)
            json_object_set_new(semantics, semantic, json_pack("{sO* sO*}", "name", name, "extras", extras));
        else
            json_object_del(semantics, semantic);
    }
    if (json_whole(primitive, "mode", GL_TRIANGLES) != GL_TRIANGLES)
        json_object_del(primitive, "mode");
    gltf_remove_extension(primitive, EXTENSION_DRACO);
    for (size_t i = 0; i < sizeof of_old_faces / sizeof *of_old_faces; i++) {
        if (!gltf_extension(primitive, of_old_faces[i]))
            continue;
        omit(carrier->gltf->source->omissions, "%s", of_old_faces[i]);
        gltf_remove_extension(primitive, of_old_faces[i]);
    }
}

static void sort_primitives(carrier *carrier)
{
    const kept_scene *kept = carrier->gltf->kept;
    const kept_part *part = kept->parts, *end = part + kept->part_count;
    for (uint32_t i = 0; i < kept->mesh_count; i++) {
        const json_t *primitives = json_object_get(json_item(carrier->gltf->root, "meshes", i), "primitives");
        for (size_t k = 0; k < json_array_size(primitives); k++) {
            json_t *primitive = json_array_get(primitives, k);
            const bool is_part = part < end && part->mesh == i && part->primitive == k;
            use_primitive(carrier, primitive, is_part ? USE_REWRITTEN : USE_CARRIED);
            if (is_part)
                strip_part(carrier, primitive);
            part += is_part;
            carrier->copies_primitives |= !is_part;
            carrier->copies_draco |= gltf_extension(primitive, EXTENSION_DRACO) != NULL;
        }
    }
}

/* An exporter may give any two things one accessor if their values are equal. */
static void use_other_accessors(const carrier *carrier)
{
    const json_t *root = carrier->gltf->root;
    for (size_t i = 0; json_item(root, "animations", i); i++) {
        const json_t *samplers = json_object_get(json_item(root, "animations", i), "samplers");
        for (size_t k = 0; k < json_array_size(samplers); k++) {
            use_accessor(carrier, json_object_get(json_array_get(samplers, k), "input"), USE_CARRIED);
            use_accessor(carrier, json_object_get(json_array_get(samplers, k), "output"), USE_CARRIED);
        }
    }
    for (size_t i = 0; json_item(root, "nodes", i); i++)
        use_accessors(
            carrier,
            json_object_get(gltf_extension(json_item(root, "nodes", i), EXTENSION_INSTANCING), "attributes"),
            USE_CARRIED);
}

/* Only a part of a view is taken for an accessor that stays, unless that is sparse. */
static void use_views(const carrier *carrier)
{
    for (size_t i = 0; i < json_array_size(carrier->accessors); i++) {
        const json_t *accessor = json_array_get(carrier->accessors, i),
                     *sparse = json_object_get(accessor, "sparse");
        const uint8_t use = carrier->accessor_uses[i] == USE_REWRITTEN ? USE_REWRITTEN : USE_CARRIED;
        const char *type = json_text(accessor, "type");
        if (use == USE_REWRITTEN || !strcmp(type, "MAT2") || !strcmp(type, "MAT3"))
            use_view(carrier, accessor, use);
        use_view(carrier, json_object_get(sparse, "indices"), use);
        use_view(carrier, json_object_get(sparse, "values"), use);
    }
    for (size_t i = 0; json_item(carrier->gltf->root, "images", i); i++)
        use_view(carrier, json_item(carrier->gltf->root, "images", i), USE_REWRITTEN);
}

/* Stores a range of a view, and makes `described` name the place that it will have. */
static void carry_bytes(gltf *gltf, gltf_view *view, uint64_t offset, uint64_t size, json_t *described)
{
    kept_scene *kept = gltf->kept;
    if (!view || (view->meshopt && !meshopt_decode_view(gltf, view)))
        return;
    for (uint64_t done = 0; done < size; done += CARRIED_STEP) {
        const size_t step = size - done < CARRIED_STEP ? size - done : CARRIED_STEP;
        void *room = store_put(kept->carried, 0, kept->carried_size + done, 0, step);
        if (!room || !span_read(&view->bytes, offset + done, step, room, gltf->input->error))
            return;
    }
    json_object_update_new(described,
                           json_pack("{si sI sI}", "buffer", 0, "byteOffset", (json_int_t)kept->carried_size,
                                     "byteLength", (json_int_t)size));
    gltf_remove_extension(described, EXTENSION_MESHOPT);
    gltf_remove_extension(described, EXTENSION_OLDER_MESHOPT);
    kept->carried_size += round_up(size, VIEW_ALIGNMENT);
}

/* Gives an accessor a view of its own, in place of one that it shared with a part. */
static void carry_range(const carrier *carrier, size_t index, uint64_t shared_view)
{
    json_t *described = json_array_get(carrier->accessors, index),
           *named = json_pack("{sI}", "data", (json_int_t)index);
    accessor accessor;
    if (accessor_open(carrier->gltf, named, "data", &accessor) && accessor.count) {
        json_t *view = json_deep_copy(json_array_get(carrier->views, shared_view));
        carry_bytes(carrier->gltf, accessor.dense.view, accessor.dense.offset,
                    (accessor.count - 1) * accessor.stride + accessor_element_size(&accessor), view);
        json_object_del(described, "byteOffset");
        json_object_set_new(described, "bufferView",
                            json_integer((json_int_t)json_array_size(carrier->views)));
        json_array_append_new(carrier->views, view);
    }
    json_decref(named);
}

static void carry_views(const carrier *carrier)
{
    gltf *gltf = carrier->gltf;
    for (size_t i = 0; i < json_array_size(carrier->accessors) && !arena_failed(gltf->arena); i++) {
        const uint64_t view = json_whole(json_array_get(carrier->accessors, i), "bufferView", NOT_WHOLE);
        if (carrier->accessor_uses[i] == USE_REWRITTEN)
            json_array_set_new(carrier->accessors, i, json_null());
        else if (view < carrier->view_count && carrier->view_uses[view] == USE_REWRITTEN)
            carry_range(carrier, i, view);
    }
    for (size_t i = 0; i < carrier->view_count && !arena_failed(gltf->arena); i++) {
        if (carrier->view_uses[i] == USE_REWRITTEN) {
            json_array_set_new(carrier->views, i, json_null());
            continue;
        }
        gltf_view *view = gltf_view_numbered(gltf, i);
        carry_bytes(gltf, view, 0, view ? view->bytes.size : 0, json_array_get(carrier->views, i));
    }
}

/* The writer lists them again where it uses them. */
static void unlist_codecs(const carrier *carrier)
{
    json_t *root = carrier->gltf->root;
    gltf_unlist_extension(root, EXTENSION_MESHOPT);
    gltf_unlist_extension(root, EXTENSION_OLDER_MESHOPT);
    gltf_unlist_extension(root, "EXT_texture_webp");
    if (!carrier->copies_draco)
        gltf_unlist_extension(root, EXTENSION_DRACO);
    if (!carrier->copies_primitives)
        gltf_unlist_extension(root, EXTENSION_QUANTIZATION);
}

void carry_document(gltf *gltf)
{
    static const char *const replaced[] = {"buffers", "materials", "textures", "samplers", "images"};
    kept_scene *kept = gltf->kept;
    carrier carrier = {gltf, json_list(gltf->root, "accessors"),
                       .views = json_list(gltf->root, "bufferViews")};
    carrier.view_count = json_array_size(carrier.views);
    carrier.accessor_uses = ARENA_ZEROED(gltf->arena, uint8_t, json_array_size(carrier.accessors));
    carrier.view_uses = ARENA_ZEROED(gltf->arena, uint8_t, carrier.view_count);
    kept->carried = store_create(gltf->source->task);
    if (arena_failed(gltf->arena))
        return;
    sort_primitives(&carrier);
    use_other_accessors(&carrier);
    use_views(&carrier);
    carry_views(&carrier);
    store_seal(kept->carried);
    unlist_codecs(&carrier);
    for (size_t i = 0; i < sizeof replaced / sizeof *replaced; i++)
        json_object_del(gltf->root, replaced[i]);
    kept->document = json_incref(gltf->root);
}
