#include "mesh/layout.h"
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
