/* Numbering a mesh's vertices and faces for a file, by vertex id, without any rank holding them all. */
#pragma once
#include "io/format.h"

/* Collective. `vertex_kinds` is from format_vertex_kinds. Close it after a failure too. */
whittle_status stitch_open(stitched_mesh *stitch, distributed_mesh *set, unsigned vertex_kinds);
void stitch_close(stitched_mesh *stitch);
