/* Simplifying one cluster by quadric error. */
#pragma once
#include "mesh/mesh.h"

/* A cost in model units, on a logarithmic scale that all clusters share. */
typedef int32_t cost_level;

enum { LEVELS_PER_DOUBLING = 16, COST_LEVELS = 1 << 14 };
#define NO_COST_LIMIT COST_LEVELS

typedef enum qem_pace {
    QEM_DRAFT,  /* for levels far denser than the result: short edges first, in no order of cost */
    QEM_BRISK,  /* by cost, in few passes */
    QEM_CAREFUL /* by cost, in many small passes */
} qem_pace;

typedef struct qem_options {
    qem_pace pace;
    uint32_t target_faces; /* never undershot */
    cost_level limit;      /* only cheaper edges collapse */
    double grid;           /* if not 0, a power of two: moved vertices land on its multiples */
    uint64_t *removed;     /* if not NULL, COST_LEVELS counters of the faces removed at each cost */
} qem_options;

/* Collapses edges in place, leaving VERTEX_LOCKED vertices as they are. A vertex that does not move keeps
 * its bits. Topology is kept. False when `scratch` has failed. */
bool qem_simplify(mesh *cluster, const qem_options *options, arena *scratch);

/* A point of a denser surface, which stands for `area` of it. */
typedef struct fit_sample {
    double position[3];
    float normal[3]; /* of unit length */
    float area;
} fit_sample;

/* Samples `dense`, in `arena`, for a fit of about `fitted_faces` faces. NULL on failure. */
fit_sample *qem_sample(const mesh *dense, uint32_t fitted_faces, arena *arena, size_t *count);

/* Moves the unlocked vertices closer to the samples, under the tests that guard a collapse. */
bool qem_fit(mesh *cluster, const fit_sample *samples, size_t count, double grid, arena *scratch);
