/* Draco's encoder merges and splits vertices, and some exporters leave the old counts in the accessors. The
 * streams are right, as other readers take them to be, but only decoding tells their counts. */
#include "io/gltf/compressed.h"
#include "io/gltf/document.h"

/* A new array. */
static json_t *draco_primitives(const json_t *root)
{
    json_t *found = json_array();
    for (size_t i = 0; json_item(root, "meshes", i); i++) {
        const json_t *mesh = json_item(root, "meshes", i);
        for (size_t k = 0; json_item(mesh, "primitives", k); k++) {
            json_t *primitive = json_item(mesh, "primitives", k);
            if (gltf_extension(primitive, EXTENSION_DRACO) &&
                json_whole(primitive, "mode", GL_TRIANGLES) >= GL_TRIANGLES)
                json_array_append(found, primitive);
        }
    }
    return found;
}

/* Strips too decode to lists of triangles, so their accessors never tell the count. */
static bool are_indexed_lists(const json_t *primitives)
{
    for (size_t i = 0; i < json_array_size(primitives); i++) {
        const json_t *primitive = json_array_get(primitives, i);
        if (!json_object_get(primitive, "indices") ||
            json_whole(primitive, "mode", GL_TRIANGLES) != GL_TRIANGLES)
            return false;
    }
    return true;
}

/* Points `key` of `object` at a new accessor like `model`, since other primitives may share the old one.
 * Returns whether the old one gave another count. */
static bool replace_accessor(gltf *gltf, json_t *object, const char *key, json_t *model, uint64_t count)
{
    json_t *accessors = json_list(gltf->root, "accessors");
    json_t *old = json_array_get(accessors, json_whole(object, key, NOT_WHOLE));
    json_t *copy = json_copy(model ? model : old);
    if (!copy)
        return false;
    json_object_del(copy, "bufferView"); /* the uncompressed fallback */
    json_object_set_new(copy, "count", json_integer((json_int_t)count));
    json_object_set_new(object, key, json_integer((json_int_t)json_array_size(accessors)));
    json_array_append_new(accessors, copy);
    return json_whole(old, "count", count) != count;
}

static bool correct_primitive(gltf *gltf, json_t *primitive, uint64_t vertices, uint64_t corners)
{
    json_t *indices = json_pack("{si ss}", "componentType", GL_UNSIGNED_INT, "type", "SCALAR"), *id = NULL;
    bool differed = replace_accessor(gltf, primitive, "indices", indices, corners);
    json_decref(indices);
    json_object_del(primitive, "mode");
    const char *semantic = NULL;
    json_object_foreach (json_object_get(gltf_extension(primitive, EXTENSION_DRACO), "attributes"), semantic,
                         id)
        differed |=
            replace_accessor(gltf, json_object_get(primitive, "attributes"), semantic, NULL, vertices);
    return differed;
}

bool draco_recount(gltf *gltf)
{
    task *task = gltf->source->task;
    if (task_failed(task))
        return false;
    json_t *primitives = draco_primitives(gltf->root);
    const size_t count =
        gltf->source->may_guess && are_indexed_lists(primitives) ? 0 : json_array_size(primitives);
    uint64_t *counts = ARENA_ZEROED(gltf->arena, uint64_t, 2 * count);
    const share own = comm_share(&task->comm, count);
    for (size_t i = own.begin; i < own.end && progress_step(task, 0, 1); i++) {
        draco_mesh *decoded =
            draco_load(gltf, gltf_extension(json_array_get(primitives, i), EXTENSION_DRACO));
        if (decoded) {
            counts[2 * i] = draco_vertex_count(decoded);
            counts[2 * i + 1] = draco_corner_count(decoded);
        }
        draco_close(decoded);
    }
    bool differed = false;
    if (count && !task_failed(task)) {
        comm_sum(&task->comm, counts, 2 * count);
        for (size_t i = 0; i < count; i++)
            differed |=
                correct_primitive(gltf, json_array_get(primitives, i), counts[2 * i], counts[2 * i + 1]);
    }
    if (differed)
        task_warn(task, "%s: a Draco stream and its accessors differ in count; the stream's is used",
                  gltf->input->path);
    json_decref(primitives);
    return !task_failed(task);
}
