/* What the rows of a scene tell the kernel: how often each point is placed, and which are pinned. */
#pragma once
#include "qem/patch.h"

/* Whether the attribute is a label that needs no channel, since no point has two values of it. Such a label
 * stays with its point. `points` is from mesh_points. */
bool stays_with_point(const mesh *mesh, const attribute *attribute, const local_index *points);

/* For a patch whose points are still the mesh's vertices. False when `arena` has failed. */
bool scene_rows_load(patch *patch, const mesh *mesh, const local_index *points, arena *arena);

/* Sets `repeats`, for a compact patch that has `copies`. */
void patch_count_repeats(patch *patch);

/* Gives the vertices of the stored mesh the labels that stayed with their points. */
void scene_rows_store(const patch *patch, mesh *mesh);
