/* Pages, from a group's meshlets. */
#pragma once
#include "bake/textured_mesh.h"
#include "hierarchy/meshlet.h"

typedef struct meshlet_list {
    meshlet **items;
    uint32_t count;
} meshlet_list;

/* The largest own error among the meshlets, in grid steps. */
double largest_error(meshlet_list meshlets);

/* Their numbers, keyed by their sources; those with none come last. NULL when `arena` has failed. */
const keyed *order_by_source(meshlet_list meshlets, arena *arena);

/* What a page of version 2 holds beside the shape. */
typedef struct page_look {
    double visual_error; /* of the step alone, in grid steps */
    uint32_t map_count;
    const textured_mesh *atlas; /* NULL without maps */
    const encoded_image *files;
} page_look;

/* The page of `members`, in `arena`, whose simplification gave `made`, within `error` of the input. `look` is
 * NULL for version 1. Its place and its checksum are left unset. NULL on failure. */
page_record *page_make(meshlet_list members, meshlet_list made, double error, const page_look *look,
                       uint32_t level, arena *arena);
