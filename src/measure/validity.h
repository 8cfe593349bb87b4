/* Counts of what a simplifier must not add to a mesh. Attribute seams do not part faces here. */
#pragma once
#include "mesh/mesh.h"

#define FOLD_COSINE (-0.985f)

typedef struct validity {
    uint64_t points, edges, faces; /* only points that a face uses */
    uint64_t open_edges;           /* with one face */
    uint64_t nonmanifold_edges;    /* with more than two */
    uint64_t misoriented_edges;    /* with two that run along it the same way */
    uint64_t folds;                /* edges with two faces whose normals are over 170 degrees apart */
    uint64_t degenerate_faces;     /* without area */
    uint64_t duplicate_faces;      /* on the same three points as an earlier one, in any order */
} validity;

static inline int64_t validity_euler(const validity *counts)
{
    return (int64_t)(counts->points + counts->faces - counts->edges);
}

/* Counts all of `mesh`, locked or not. False when `scratch` has failed. */
bool validity_count(const mesh *mesh, arena *scratch, validity *counts);

/* A point, side or face that lies wholly on locked points, so that another cluster may have it too. */
typedef struct border_mark {
    uint64_t key; /* equal for the same point, edge or three points, in every cluster */
    float normal[3];
    enum { MARK_POINT, MARK_FACE, MARK_RISING_SIDE, MARK_FALLING_SIDE } kind;
} border_mark;

typedef struct border_marks {
    border_mark *items;
    local_index *anchors; /* for each, a vertex at the same point for all marks of its key */
    size_t count;
} border_marks;

/* For a mesh in clusters: adds what one cluster can tell alone, and leaves the rest as marks in `arena`. */
bool validity_add_cluster(validity *counts, const mesh *cluster, arena *arena, border_marks *marks);
/* Adds marks, among which are all those of their keys. Both are false when the arena has failed. */
bool validity_add_marks(validity *counts, const border_mark *marks, size_t count, arena *scratch);
