#include "mesh/layout.h"
#include <stdio.h>
#include <string.h>

const attribute *layout_add(layout *layout, attribute_kind kind, const char *name, scalar_type stored,
                            uint32_t width)
{
    const size_t length = strlen(name);
    const uint32_t most_words = layout_is_scene(layout) ? MAX_ROW_WORDS : MAX_ATTRIBUTE_WORDS;
    if (layout->count == MAX_ATTRIBUTES || layout->width + width > most_words ||
        length >= ATTRIBUTE_NAME_SIZE)
        return NULL;
    attribute *added = &layout->attributes[layout->count++];
    *added = (attribute){.kind = kind, .stored = stored, .offset = layout->width, .width = width};
    memcpy(added->name, name, length);
    layout->width += width;
    return added;
}

const attribute *layout_add_array(layout *layout, attribute_kind kind, const char *name, scalar_type stored,
                                  uint32_t components, bool per_face)
{
    const uint32_t count = layout->count, width = layout->width;
    for (uint32_t i = 0; i < components; i++) {
        char own[ATTRIBUTE_NAME_SIZE + 1];
        snprintf(own, sizeof own, components > 1 ? "%s_%u" : "%s", name, i);
        if (!layout_add(layout, kind, own, stored,
                        kind == ATTRIBUTE_FIELD && stored == SCALAR_FLOAT64 ? 2 : 1)) {
            layout->count = count;
            layout->width = width;
            return NULL;
        }
        attribute *added = &layout->attributes[count + i];
        added->per_face = per_face;
        added->component = (uint8_t)i;
        added->components = components > 1 ? (uint8_t)components : 0;
    }
    return components ? &layout->attributes[count] : NULL;
}

attribute_name array_name(const attribute *attribute)
{
    attribute_name name;
    memcpy(name.text, attribute->name, sizeof name.text);
    if (attribute->components)
        *strrchr(name.text, '_') = '\0';
    return name;
}

const attribute *layout_find_array(const layout *layout, const char *name)
{
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
        if ((at->kind == ATTRIBUTE_FIELD || at->kind == ATTRIBUTE_LABEL) &&
            !strcmp(array_name(at).text, name))
            return at;
    return NULL;
}

void layout_widen(layout *layout, attribute *attribute, uint32_t width)
{
    const uint32_t added = width > attribute->width ? width - attribute->width : 0;
    for (struct attribute *later = attribute + 1; later < layout->attributes + layout->count; later++)
        later->offset += added;
    attribute->width += added;
    layout->width += added;
}

const attribute *layout_find(const layout *layout, attribute_kind kind, const char *name)
{
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
        if (at->kind == kind && (!name || !strcmp(at->name, name)))
            return at;
    return NULL;
}

void default_row(const layout *layout, attribute_word *row)
{
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
        for (uint32_t word = at->offset; word < at->offset + at->width; word++)
            if (at->kind == ATTRIBUTE_COLOR)
                row[word].real = 1;
            else
                row[word].label = at->kind == ATTRIBUTE_MATERIAL ? NO_MATERIAL : 0;
}

const layout *layout_bare(const layout *layout)
{
    static const struct layout bare[2] = {{.doubles = false}, {.doubles = true}};
    return &bare[layout->doubles];
}
