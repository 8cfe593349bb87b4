#include "hierarchy/vectors.h"
#include "io/json.h"
#include <string.h>

void describe_vectors(json_t *description, const layout *layout)
{
    for (uint32_t i = 0; i < layout->count; i += array_components(&layout->attributes[i]))
        if (layout->attributes[i].components)
            json_array_append_new(
                json_list(description, "vectors"),
                json_pack("{si si}", "first", (int)i, "components", layout->attributes[i].components));
}

/* Whether they are what layout_add_array would have made. */
static bool form_array(const attribute *first, uint32_t count)
{
    layout made = {0};
    attribute named = *first;
    named.components = (uint8_t)count;
    if (first->kind < ATTRIBUTE_FIELD || !strchr(first->name, '_') ||
        !layout_add_array(&made, first->kind, array_name(&named).text, first->stored, count, first->per_face))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (first[i].kind != first->kind || first[i].width != made.attributes[i].width ||
            first[i].components || first[i].per_face != first->per_face ||
            strcmp(first[i].name, made.attributes[i].name) != 0)
            return false;
    return true;
}

void restore_vectors(const json_t *description, layout *layout)
{
    for (size_t i = 0; json_item(description, "vectors", i); i++) {
        const json_t *array = json_item(description, "vectors", i);
        const uint64_t first = json_whole(array, "first", 0), count = json_whole(array, "components", 0);
        if (count < 2 || first + count > layout->count ||
            !form_array(&layout->attributes[first], (uint32_t)count))
            continue;
        for (uint64_t k = 0; k < count; k++) {
            layout->attributes[first + k].component = (uint8_t)k;
            layout->attributes[first + k].components = (uint8_t)count;
        }
    }
}
