#include "meshlet.h"
#include <stdlib.h>

static const whittle_cut_attribute *find_attribute(const whittle_cut_info *info,
                                                   whittle_cut_attribute_kind kind)
{
    for (uint32_t i = 0; i < info->attribute_count; i++)
        if (info->attributes[i].kind == kind)
            return &info->attributes[i];
    return NULL;
}

bool meshlet_open(meshlet *meshlet, const whittle_hierarchy *hierarchy)
{
    const whittle_cut_info *info = whittle_cut_describe(hierarchy);
    *meshlet = (struct meshlet){.hierarchy = hierarchy,
                                .info = info,
                                .color = find_attribute(info, WHITTLE_CUT_COLOR),
                                .normal = find_attribute(info, WHITTLE_CUT_NORMAL),
                                .texcoord = find_attribute(info, WHITTLE_CUT_TEXCOORD),
                                .material = find_attribute(info, WHITTLE_CUT_MATERIAL),
                                .rows = calloc(info->row_width + 1, MESHLET_LIMIT * sizeof *meshlet->rows)};
    return meshlet->rows;
}

whittle_cut_status meshlet_decode(meshlet *meshlet, uint32_t page, uint32_t number)
{
    whittle_cut_describe_cluster(meshlet->hierarchy, page, number, &meshlet->cluster);
    return whittle_cut_decode(meshlet->hierarchy, page, number, meshlet->positions, meshlet->rows,
                              meshlet->corners);
}

uint32_t meshlet_material(const meshlet *meshlet, uint32_t triangle)
{
    if (!meshlet->material)
        return UINT32_MAX;
    return meshlet_row(meshlet, meshlet->corners[3 * triangle])[meshlet->material->offset].label;
}
