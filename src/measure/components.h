/* The connected components of one mesh. Attribute seams do not divide them. */
#pragma once
#include "mesh/mesh.h"

typedef struct component {
    uint32_t faces;
    bool locked; /* so it may go on in another cluster */
    double area;
    global_id lowest_id;
} component;

typedef struct components {
    uint32_t count;
    component *items;
    uint32_t *of_face;
} components;

/* False when `arena` has failed. */
bool components_find(components *components, const mesh *mesh, arena *arena);
