/* Numbering a mesh's vertices and faces for a file, by vertex id, without any rank holding them all. */
#pragma once
#include "io/format.h"

/* Collective. `vertex_kinds` is from format_vertex_kinds. Close it after a failure too. */
whittle_status stitch_open(stitched_mesh *stitch, distributed_mesh *set, unsigned vertex_kinds);
/* The same for up to `pieces` files, each of neighbouring chunks, that share no vertices. */
whittle_status stitch_open_pieces(stitched_mesh *stitch, distributed_mesh *set, unsigned vertex_kinds,
                                  uint32_t pieces);
void stitch_close(stitched_mesh *stitch);
