#include "io/gltf/kept_describe.h"
#include "io/gltf/carry.h"
#include <string.h>

/* Gives `object` a shallow copy of its member at `key`, which may then be changed. */
static json_t *own_member(json_t *object, const char *key)
{
    json_t *copy = json_copy(json_object_get(object, key));
    json_object_set_new(object, key, copy);
    return copy;
}

static json_t *own_item(json_t *array, size_t index)
{
    json_t *copy = json_copy(json_array_get(array, index));
    json_array_set_new(array, index, copy);
    return copy;
}

static void remove_extension(json_t *object, const char *name)
{
    if (gltf_extension(object, name) && own_member(object, "extensions"))
        gltf_remove_extension(object, name);
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_JSON_DEPTH bounds it */
static bool names_texture(json_t *value)
{
    const char *key = NULL;
    json_t *inner = NULL;
    bool found = false;
    for (size_t i = 0; i < json_array_size(value); i++)
        found |= names_texture(json_array_get(value, i));
    json_object_foreach (value, key, inner)
        found |= strstr(key, "texture") || strstr(key, "Texture") || names_texture(inner);
    return found;
}

/* Baking has replaced all textures and their coordinates, also those that hold feature ids or properties. */
static void remove_texture_users(const kept_describer *kept, json_t *object)
{
    json_t *extensions = json_incref(json_object_get(object, "extensions")), *extension = NULL;
    const char *name = NULL;
    json_object_foreach (extensions, name, extension) {
        const bool lost_root =
            gltf_extension(kept->scene->document, name) && !gltf_extension(kept->describer->document, name);
        if (names_texture(extension) || lost_root) {
            omit(kept->omissions, "%s on the old textures", name);
            remove_extension(object, name);
        }
    }
    json_decref(extensions);
}

void kept_describe_begin(kept_describer *kept, describer *describer, const output *output,
                         const kept_scene *scene, const layout *layout)
{
    static const char *const changed[] = {"accessors", "bufferViews", "meshes",         "nodes",
                                          "scenes",    "asset",       "extensionsUsed", "extensionsRequired"};
    *kept = (kept_describer){
        describer,         output, scene, layout, .made = json_array(), .omissions = json_object(),
        .matte = NOT_WHOLE};
    json_t *document = describer->document;
    json_object_update(document, scene->document);
    for (size_t i = 0; i < sizeof changed / sizeof *changed; i++)
        own_member(document, changed[i]);
    json_object_set_new(json_object_get(document, "asset"), "generator", json_string("whittle"));
    for (uint32_t i = 0; i < scene->part_count; i++)
        json_array_append_new(kept->made, json_null());
    describer->plan = &kept->planned.plan;
    describer->offset = scene->carried_size;
    if (scene->is_baked)
        remove_texture_users(kept, document);
}

static void set_material(kept_describer *kept, json_t *primitive, uint64_t material)
{
    json_t *document = kept->describer->document;
    if (material == NO_MATERIAL && kept->output->options->unlit) {
        if (kept->matte == NOT_WHOLE)
            kept->matte = (uint64_t)gltf_append(document, "materials", gltf_matte_material());
        material = kept->matte;
    }
    if (material == NO_MATERIAL)
        json_object_del(primitive, "material");
    else
        json_object_set_new(primitive, "material", json_integer((json_int_t)material));
}

/* The old primitive, with the new one's arrays. */
static json_t *describe_own_arrays(kept_describer *kept, const kept_part *part,
                                   const primitive_record *record)
{
    const json_t *mesh = json_item(kept->scene->document, "meshes", part->mesh);
    json_t *primitive = json_copy(json_item(mesh, "primitives", part->primitive));
    json_t *made = describe_primitive(kept->describer, record), *annotations = NULL;
    const char *semantic = NULL;
    json_object_foreach (json_object_get(primitive, "attributes"), semantic, annotations)
        json_object_update(json_item(kept->describer->document, "accessors",
                                     json_whole(json_object_get(made, "attributes"), semantic, NOT_WHOLE)),
                           annotations);
    if (kept->scene->is_baked)
        remove_texture_users(kept, primitive);
    if (json_object_get(made, "extensions"))
        json_object_update(json_object_get(made, "extensions"), json_object_get(primitive, "extensions"));
    json_object_update_new(primitive, made);
    json_object_del(primitive, "targets");
    set_material(kept, primitive, record->material);
    return primitive;
}

void kept_describe_group(kept_describer *kept, uint32_t number, uint32_t group,
                         const primitive_record *record)
{
    const kept_part *part = &kept->scene->parts[number];
    describer *describer = kept->describer;
    plan_part(&kept->planned, kept->output, kept->scene, kept->layout, part, group);
    describer->semantics = json_object();
    for (uint32_t i = 0; i < kept->planned.plan.array_count; i++)
        json_object_set_new(describer->semantics, kept->planned.semantics[i], json_integer(i));
    if (group) {
        json_array_append_new(json_list(kept->primitive, "targets"), describe_arrays(describer, record));
    } else {
        if (json_is_null(json_array_get(kept->made, number)))
            json_array_set_new(kept->made, number, json_array());
        kept->primitive = describe_own_arrays(kept, part, record);
        json_array_append_new(json_array_get(kept->made, number), kept->primitive);
        if (kept->planned.plan.compression != kept->output->options->compression)
            omit(kept->omissions, "Draco for primitives with morph targets, which --compress meshopt takes");
    }
    json_decref(describer->semantics);
    describer->semantics = NULL;
}

/* glTF allows no mesh without primitives, and the others must keep their numbers. */
static json_t *lone_point(const kept_describer *kept, const kept_mesh *mesh)
{
    const json_int_t origin =
        describer_add(kept->describer, "accessors",
                      json_pack("{si si ss s[iii] s[iii]}", "componentType", GL_FLOAT, "count", 1, "type",
                                "VEC3", "min", 0, 0, 0, "max", 0, 0, 0));
    json_t *primitive = json_pack("{s{sI} si}", "attributes", "POSITION", origin, "mode", GL_POINTS);
    for (uint32_t i = 0; i < mesh->targets; i++)
        json_array_append_new(json_list(primitive, "targets"), json_pack("{sI}", "POSITION", origin));
    return primitive;
}

/* Gives the numbers of the meshes that have lost all their faces, as an array with true for each. */
static json_t *replace_primitives(const kept_describer *kept)
{
    const kept_scene *scene = kept->scene;
    json_t *meshes = json_object_get(kept->describer->document, "meshes"), *emptied = json_array();
    for (uint32_t i = 0, part = 0; i < scene->mesh_count; i++) {
        json_t *mesh = own_item(meshes, i), *primitives = json_array();
        for (size_t k = 0; json_item(mesh, "primitives", k); k++)
            if (part < scene->part_count && scene->parts[part].mesh == i && scene->parts[part].primitive == k)
                json_array_extend(primitives, json_array_get(kept->made, part++));
            else
                json_array_append(primitives, json_item(mesh, "primitives", k));
        const bool is_emptied = scene->meshes[i].copies && !json_array_size(primitives);
        if (is_emptied)
            json_array_append_new(primitives, lone_point(kept, &scene->meshes[i]));
        json_array_append_new(emptied, json_boolean(is_emptied));
        json_object_set_new(mesh, "primitives", primitives);
    }
    return emptied;
}

/* An animation of morph weights needs its node to have the mesh. */
static void unlink_emptied(const kept_describer *kept, const json_t *emptied)
{
    json_t *nodes = json_object_get(kept->describer->document, "nodes");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const uint64_t mesh = json_whole(json_array_get(nodes, i), "mesh", NOT_WHOLE);
        if (!json_is_true(json_array_get(emptied, mesh)))
            continue;
        json_t *node = own_item(nodes, i);
        count++;
        json_object_del(node, "skin");
        if (kept->scene->meshes[mesh].targets)
            continue;
        json_object_del(node, "mesh");
        remove_extension(node, EXTENSION_INSTANCING);
        remove_extension(node, "EXT_instance_features");
    }
    if (count)
        task_warn(kept->output->task, "%s: %zu nodes stay without their meshes, which have no triangles left",
                  kept->output->path, count);
}

/* glTF ignores the transforms above a skinned mesh, and validators warn of any. */
static void put_under_root(json_t *document, json_t *scene, json_t *root)
{
    json_t *stays = json_array();
    for (size_t i = 0; json_item(scene, "nodes", i); i++) {
        json_t *index = json_item(scene, "nodes", i);
        const json_t *node = json_item(document, "nodes", json_whole_value(index));
        json_array_append(json_object_get(node, "skin") && !json_object_get(node, "children")
                              ? stays
                              : json_list(root, "children"),
                          index);
    }
    json_array_append_new(stays, json_integer(gltf_append(document, "nodes", root)));
    json_object_set_new(scene, "nodes", stays);
}

/* --up and --recenter become a node above each scene, so that animations and cameras follow. */
static void move_scenes(const kept_describer *kept)
{
    const affine *move = kept->output->scene_move;
    json_t *document = kept->describer->document, *scenes = json_object_get(document, "scenes");
    const double(*m)[4] = move->rows;
    json_t *root =
        json_pack("{ss s[fffi fffi fffi fffi]}", "name", "whittle", "matrix", m[0][0], m[1][0], m[2][0], 0,
                  m[0][1], m[1][1], m[2][1], 0, m[0][2], m[1][2], m[2][2], 0, m[0][3], m[1][3], m[2][3], 1);
    for (size_t i = 0; i < json_array_size(scenes); i++)
        put_under_root(document, own_item(scenes, i), json_copy(root));
    json_decref(root);
    remove_extension(document, EXTENSION_RTC); /* the move includes its centre */
    gltf_unlist_extension(document, EXTENSION_RTC);
}

void kept_describe_end(kept_describer *kept)
{
    json_t *emptied = replace_primitives(kept);
    unlink_emptied(kept, emptied);
    if (kept->output->scene_move)
        move_scenes(kept);
    warn_of_omissions(kept->output->task, kept->output->path, kept->omissions);
    json_decref(emptied);
    json_decref(kept->made);
    json_decref(kept->omissions);
}
