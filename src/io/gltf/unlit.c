#include "io/gltf/unlit.h"
#include "io/gltf/spec.h"
#include "io/omissions.h"
#include <string.h>

/* The older workflow has the colour in its extension, which cannot stand beside this one. */
static void take_diffuse(json_t *material, const json_t *older)
{
    json_object_set_new(material, "pbrMetallicRoughness",
                        json_pack("{sO* sO* sf}", "baseColorFactor", json_object_get(older, "diffuseFactor"),
                                  "baseColorTexture", json_object_get(older, "diffuseTexture"),
                                  "metallicFactor", 0.0));
}

static bool glows(const json_t *material)
{
    const json_t *factor = json_object_get(material, "emissiveFactor");
    double sum = 0;
    for (size_t i = 0; i < json_array_size(factor); i++)
        sum += json_number_value(json_array_get(factor, i));
    return sum > 0;
}

void make_unlit(task *task, const char *path, json_t *materials)
{
    json_t *omissions = json_object();
    bool hides = false;
    for (size_t i = 0; i < json_array_size(materials); i++) {
        json_t *material = json_array_get(materials, i), *extensions = json_pack("{s{}}", EXTENSION_UNLIT);
        const char *name = NULL;
        json_t *extension = NULL;
        json_object_foreach (json_object_get(material, "extensions"), name, extension) {
            if (!strcmp(name, "KHR_materials_pbrSpecularGlossiness"))
                take_diffuse(material, extension);
            if (strncmp(name, "KHR_materials_", strlen("KHR_materials_")) != 0)
                json_object_set(extensions, name, extension);
            else if (strcmp(name, EXTENSION_UNLIT) != 0)
                omit(omissions, "%s, which an unlit material cannot have", name);
        }
        json_object_set_new(material, "extensions", extensions);
        hides |= glows(material) || json_object_get(material, "normalTexture") ||
                 json_object_get(material, "occlusionTexture");
    }
    warn_of_omissions(task, path, omissions);
    json_decref(omissions);
    if (hides)
        task_warn(task, "%s: unlit materials show no normal map, occlusion or emission", path);
}
