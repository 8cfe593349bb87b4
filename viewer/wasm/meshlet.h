/* One decoded meshlet, and the attributes that the page draws. */
#pragma once
#include <whittle/cut.h>

enum { MESHLET_LIMIT = WHITTLE_CUT_CLUSTER_LIMIT };

typedef struct meshlet {
    const whittle_hierarchy *hierarchy;
    const whittle_cut_info *info;
    const whittle_cut_attribute *color, *normal, *texcoord, *material; /* NULL where absent */
    whittle_cut_cluster cluster;
    whittle_cut_word *rows;
    int32_t positions[3 * MESHLET_LIMIT];
    uint8_t corners[3 * MESHLET_LIMIT];
} meshlet;

/* False without memory. */
bool meshlet_open(meshlet *meshlet, const whittle_hierarchy *hierarchy);
whittle_cut_status meshlet_decode(meshlet *meshlet, uint32_t page, uint32_t number);

static inline const whittle_cut_word *meshlet_row(const meshlet *meshlet, uint32_t vertex)
{
    return meshlet->rows + vertex * meshlet->info->row_width;
}

/* UINT32_MAX for none. */
uint32_t meshlet_material(const meshlet *meshlet, uint32_t triangle);
