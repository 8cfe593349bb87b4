/* The atlas of each group. Groups are charted only once they are known, so the meshes that are simplified
 * have no seams, and a group's meshlets are cut anew for its page. Each call that gives a bool is false on
 * failure. */
#pragma once
#include "bake/transfer.h"
#include "hierarchy/cluster.h"
#include "hierarchy/page.h"

/* Of all maps. A cluster's groups are filled in runs of about this many. */
enum { TEXELS_AT_ONCE = 3 << 20 };

/* For the groups of one cluster. It takes its memory from the task's scratch arena. */
typedef struct cluster_baker {
    const baker *baker;
    const cluster *cluster;
    uint64_t level_triangles;

    /* In the first round. */
    const input_source *input;
    local_index *originals; /* the input's face for each of the cluster's, once that is split */
} cluster_baker;

/* Gives the unit's mesh without what the atlases will hold. */
bool cluster_baker_take_input(cluster_baker *baker, const work_unit *unit, mesh *shape);

typedef struct group_atlas {
    subset group;
    mesh shape; /* the faces of the group's meshlets, in order */
    textured_mesh textured;
    local_index *originals; /* in the first round, the input's face for each */
    encoded_image files[MOST_MAPS];
} group_atlas;

/* In this order, for atlases that have their group and shape. */
bool group_atlas_open(const cluster_baker *baker, group_atlas *atlas);
void group_atlases_fill(const cluster_baker *baker, group_atlas *atlases, uint32_t count);
bool group_atlas_finish(const cluster_baker *baker, group_atlas *atlas);

/* For the group's simplification, which has `faces`. */
double coarser_texel_size(const cluster_baker *baker, const group_atlas *atlas, uint32_t faces);

/* The group's `members` with their texture coordinates, in `arena`; none on failure. */
meshlet_list textured_meshlets(const group_atlas *atlas, meshlet_list members, meshlet_limits limits,
                               arena *arena);

/* A CARRIED_ATLAS record, in `arena`; NULL on failure. */
meshlet *group_atlas_carry(const cluster_baker *baker, const group_atlas *atlas, uint64_t key, arena *arena);
