/* The parts of a glTF document that one mesh has no place for. */
#include "io/gltf/document.h"

static void omit_extensions(json_t *omissions, const json_t *object)
{
    const char *name = NULL;
    json_t *extension = NULL;
    json_object_foreach (json_object_get(object, "extensions"), name, extension)
        if (!gltf_applies(name))
            omit(omissions, "%s", name);
}

static void omit_annotations(json_t *omissions, const json_t *object, const char *kind)
{
    const json_t *extras = json_object_get(object, "extras");
    if (json_text(object, "name")[0])
        omit(omissions, "%s names", kind);
    if (extras && !(json_is_object(extras) && !json_object_size(extras)))
        omit(omissions, "%s extras", kind);
    omit_extensions(omissions, object);
}

static void omit_of_nodes(json_t *omissions, const json_t *root)
{
    for (size_t i = 0; json_item(root, "nodes", i); i++) {
        const json_t *node = json_item(root, "nodes", i);
        const char *semantic = NULL;
        json_t *accessor = NULL;
        omit_annotations(omissions, node, "node");
        json_object_foreach (json_object_get(gltf_extension(node, EXTENSION_INSTANCING), "attributes"),
                             semantic, accessor)
            if (semantic[0] == '_')
                omit(omissions, "the instances' %s", semantic);
    }
}

static void omit_of_meshes(json_t *omissions, const json_t *root)
{
    for (size_t i = 0; json_item(root, "meshes", i); i++) {
        const json_t *mesh = json_item(root, "meshes", i);
        omit_annotations(omissions, mesh, "mesh");
        for (size_t k = 0; json_item(mesh, "primitives", k); k++) {
            omit_annotations(omissions, json_item(mesh, "primitives", k), "primitive");
            if (json_item(json_item(mesh, "primitives", k), "targets", 0))
                omit(omissions, "morph targets (meshes are in their rest pose)");
        }
    }
}

/* An extension that is also on the root indexes arrays there, which no output has. */
static void detach_materials(const json_t *root)
{
    const char *name = NULL;
    json_t *extension = NULL;
    json_object_foreach (json_object_get(root, "extensions"), name, extension)
        for (size_t i = 0; json_item(root, "materials", i); i++)
            gltf_remove_extension(json_item(root, "materials", i), name);
}

void gltf_omit_unread(gltf *gltf)
{
    static const char *const lists[][2] = {{"animations", "animations"},
                                           {"skins", "skins (meshes are in their rest pose)"},
                                           {"cameras", "cameras"},
                                           {"shaders", "shaders"}};
    json_t *omissions = gltf->source->omissions;
    const json_t *root = gltf->root, *asset = json_object_get(root, "asset");
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        if (json_item(root, lists[i][0], 0))
            omit(omissions, "%s", lists[i][1]);
    if (json_item(root, "scenes", 1))
        omit(omissions, "scenes other than the default");
    omit_annotations(omissions, root, "document");
    json_t *extras = json_object_get(asset, "extras");
    if (json_object_size(extras) == 1 && json_item(extras, "comments", 0)) /* those are kept */
        omit_extensions(omissions, asset);
    else
        omit_annotations(omissions, asset, "asset");
    for (size_t i = 0; json_item(root, "scenes", i); i++)
        omit_annotations(omissions, json_item(root, "scenes", i), "scene");
    omit_of_nodes(omissions, root);
    omit_of_meshes(omissions, root);
    detach_materials(root);
}
