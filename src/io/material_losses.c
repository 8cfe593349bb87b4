#include "io/material_losses.h"
#include "io/json.h"
#include "io/omissions.h"
#include <string.h>

enum { GL_REPEAT = 10497 };

/* A number, or an array of them. */
static bool is_all(const json_t *value, double wanted)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (json_number_value(json_array_get(value, i)) != wanted)
            return false;
    return json_is_array(value) || json_number_value(value) == wanted;
}

static bool is_plain(const char *key, const json_t *value)
{
    if (!strcmp(key, "baseColorFactor") || !strcmp(key, "diffuseFactor") || !strcmp(key, "roughnessFactor"))
        return is_all(value, 1);
    if (!strcmp(key, "metallicFactor") || !strcmp(key, "emissiveFactor"))
        return is_all(value, 0);
    return json_is_false(value) || (json_is_string(value) && !strcmp(json_string_value(value), "OPAQUE"));
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_JSON_DEPTH bounds it */
static void omit_properties(json_t *omissions, const json_t *object, property_test *is_held)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)object, key, value) {
        if (!strcmp(key, "extras") && json_object_size(value) == 1 && json_object_get(value, "mtl"))
            omit_properties(omissions, json_object_get(value, "mtl"), is_held);
        else if (!strcmp(key, "extensions") || strstr(key, "pbr"))
            omit_properties(omissions, value, is_held);
        else if (!is_held(key) && !is_plain(key, value))
            omit(omissions, "material %s", key);
    }
}

void omit_of_materials(json_t *omissions, const extras *extras, property_test *is_held)
{
    for (uint32_t label = 0; label < extras_material_count(extras); label++)
        omit_properties(omissions, extras_material(extras, label), is_held);
    for (size_t i = 0; json_item(extras->materials, "samplers", i); i++) {
        const json_t *sampler = json_item(extras->materials, "samplers", i);
        if (json_whole(sampler, "wrapS", GL_REPEAT) != GL_REPEAT ||
            json_whole(sampler, "wrapT", GL_REPEAT) != GL_REPEAT)
            omit(omissions, "texture wrap modes");
    }
}
