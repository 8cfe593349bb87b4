/* From a caller's options to the meshlets of a cut. */
#pragma once
#include "hierarchy/file.h"
#include <whittle/hierarchy.h>

/* Why the options make no sense; NULL if they do. */
const char *cut_options_problem(const whittle_cut_options *options);

/* The query may point to `frustum`. */
whittle_cut_query cut_query_of(const whittle_cut_options *options, const whittle_cut_info *info,
                               whittle_frustum *frustum);

/* Adds pages until none is wanted, and then lists the meshlets, in `arena`. Every rank finds the same cut. */
void find_cut(hierarchy_file *file, const whittle_cut_query *query, arena *arena, whittle_cut *cut);
