/* The connected parts of one mesh. Attribute seams do not divide them. */
#pragma once
#include "mesh/mesh.h"

typedef struct part {
    uint32_t faces;
    bool locked; /* so it may go on in another cluster */
    double area;
    global_id lowest_id;
} part;

typedef struct parts {
    uint32_t count;
    part *items;
    uint32_t *of_face;
} parts;

/* False when `arena` has failed. */
bool parts_find(parts *parts, const mesh *mesh, arena *arena);
