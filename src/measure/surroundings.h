/* What one cluster must know to change without making faces cross.
 *
 * Each cluster has a territory in space, and no two overlap. It makes faces only within its own, so the new
 * faces of two clusters cannot meet. The faces that reach into a territory from outside stay as they are, and
 * its cluster tests against copies of them, its ghosts. */
#pragma once
#include "measure/contacts.h"

/* A face that meets another. */
typedef struct crossing_face {
    double centroid[3], longest_edge;
    uint64_t key;  /* its cluster in the upper half, and its number there */
    uint64_t kind; /* its strongest contact */
} crossing_face;

crossing_face crossing_face_of(const exact_face *face, contact kind, uint64_t key);

/* The sites are the centroids of the input's faces that cross. */
typedef struct site_index {
    const crossing_face *sites; /* borrowed */
    mesh_tree index;
} site_index;

/* False when `arena` has failed. */
bool site_index_build(site_index *index, const crossing_face *sites, size_t count, arena *arena);

/* Whether a site with a contact as strong lies within the face's longest edge of its centroid. Only there may
 * a face cross. */
bool is_at_site(const site_index *index, const crossing_face *face);

typedef struct surroundings {
    mesh ghosts;
    site_index sites;
    /* Whether the territory holds all within `radius` of the convex hull of one corner or of three. */
    bool (*holds)(void *territory, const double (*corners)[3], int count, double radius);
    /* Lists the faces that may reach out of the territory, and gives their number. */
    uint32_t (*list_straddling)(void *territory, const mesh *mesh, local_index *faces, arena *scratch);
    void *territory; /* NULL where it is all of space */
} surroundings;

/* Whether a step may make two faces meet in this way. */
bool may_meet(const surroundings *around, const exact_face *a, const exact_face *b, contact kind);

/* The cluster's faces and then its ghosts, as one mesh without attributes, and with the positions that
 * packing will leave. False when `arena` has failed. */
bool join_ghosts(mesh *joined, const mesh *cluster, const mesh *ghosts, arena *arena);

/* Of the `changed` faces of a cluster, leaves marked only those that it had no right to make. Gives their
 * number. */
uint32_t keep_offenders(const mesh *cluster, const surroundings *around, bool *changed, arena *scratch);
