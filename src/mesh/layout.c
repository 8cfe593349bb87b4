#include "mesh/layout.h"
#include <string.h>

const attribute *layout_add(layout *layout, attribute_kind kind, const char *name, scalar_type stored,
                            uint32_t width)
{
    const size_t length = strlen(name);
    if (layout->count == MAX_ATTRIBUTES || layout->width + width > MAX_ATTRIBUTE_WORDS ||
        length >= ATTRIBUTE_NAME_SIZE)
        return NULL;
    attribute *added = &layout->attributes[layout->count++];
    *added = (attribute){.kind = kind, .stored = stored, .offset = layout->width, .width = width};
    memcpy(added->name, name, length);
    layout->width += width;
    return added;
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
