/* Halving one group. */
#pragma once
#include "mesh/mesh.h"

typedef struct reduction {
    mesh mesh;

    bool is_stuck; /* too much of the group is border; the other fields are unset */
    bool changed_topology;
} reduction;

/* Aims at whole meshlets of `meshlet_triangles`. The result is in `arena`; false when that has failed. */
bool reduce_group(const mesh *group, uint32_t meshlet_triangles, uint32_t level, arena *arena,
                  reduction *reduced);
