/* Pages, from a group's meshlets. */
#pragma once
#include "hierarchy/meshlet.h"

typedef struct meshlet_list {
    meshlet **items;
    uint32_t count;
} meshlet_list;

/* The largest own error among the meshlets, in grid steps. */
double largest_error(meshlet_list meshlets);

/* The page of `members`, in `arena`, whose simplification gave `made`, within `error` of the input. Its place
 * and its checksum are left unset. NULL on failure. */
page_record *page_make(meshlet_list members, meshlet_list made, double error, uint32_t level, arena *arena);
