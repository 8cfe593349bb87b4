/* How much memory and disk a team may use, and whether a mesh can be done with that. */
#pragma once
#include "team/team.h"
#include <whittle/estimate.h>

/* Collective. Gives the depot its limit and its folder, from the job or else from the host. */
void budget_open(team *team);

typedef struct mesh_size {
    double vertices, triangles;
    double vertex_bytes; /* of a position and its attributes */
} mesh_size;

whittle_estimate budget_estimate(const team *team, mesh_size size);

/* Refuses, with false, a budget or a scratch disk that is too small for the mesh at `path`. */
bool budget_admit(team *team, const char *path, mesh_size size);
