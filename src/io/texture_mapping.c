#include "io/texture_mapping.h"

texture_mapping texture_mapping_of(const json_t *reference, const layout *layout)
{
    texture_mapping mapping = {0};
    uint64_t set = texture_set(reference);
    if (!texture_transform(reference, mapping.map) && !set)
        return mapping;
    for (uint32_t i = 0; i < layout->count; i++)
        if (layout->attributes[i].kind == ATTRIBUTE_TEXCOORD && set-- == 0)
            mapping.set = &layout->attributes[i];
    return mapping;
}

texture_mapping texture_mapping_in_full(const json_t *reference, const layout *layout)
{
    texture_mapping mapping = texture_mapping_of(reference, layout);
    if (reference && !texture_set(reference))
        mapping.set = layout_find(layout, ATTRIBUTE_TEXCOORD, NULL);
    return mapping;
}

void map_row_texcoords(const texture_mapping *mappings, uint32_t count, const attribute *material,
                       const attribute_word *row, float pair[2])
{
    const uint32_t label = row[material->offset].label;
    if (label >= count || !mappings[label].set)
        return;
    const attribute_word *given = row + mappings[label].set->offset;
    const double *map = mappings[label].map, u = given[0].real, v = 1 - (double)given[1].real;
    pair[0] = (float)(map[0] * u + map[1] * v + map[2]);
    pair[1] = (float)(1 - (map[3] * u + map[4] * v + map[5]));
}
