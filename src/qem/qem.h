/* Simplifying one cluster by quadric error. */
#pragma once
#include "mesh/mesh.h"

/* A cost in model units, on a logarithmic scale that all clusters share. */
typedef int32_t cost_level;

enum { LEVELS_PER_DOUBLING = 16, COST_LEVELS = 1 << 14 };
#define NO_COST_LIMIT COST_LEVELS

typedef enum qem_pace {
    QEM_DRAFT,  /* for levels far denser than the result: short edges only */
    QEM_BRISK,  /* by cost, in few passes */
    QEM_CAREFUL /* by cost, in many small passes */
} qem_pace;

typedef struct qem_options {
    qem_pace pace;
    uint32_t target_faces; /* never undershot */
    cost_level limit;      /* only cheaper edges collapse */
    int unit_exponent;     /* levels cover lengths within 2^80 of 2 to this power, either way */
    double grid;           /* if not 0, a power of two: moved vertices land on its multiples */
    /* How far, as a share of the local edge length, the surface would have to move to cost as much as a
     * change of 1 in colour or normal; and how much a slip of the texture costs beside a move of the same
     * length. */
    float color_weight, normal_weight, texture_weight;
    float crease_angle; /* in degrees between normals: a sharper edge keeps its line */
    float curvature_weight;
    const attribute *importance; /* of the cluster's layout, or NULL: see whittle_simplify_options */
    bool lock_open_borders;
    /* If not 0, the cluster's `error` grows by the measured distance of the step and stays within this. A
     * distance below `error_enough` may be counted as that much, which is faster. */
    double error_limit, error_enough;
    uint64_t *islands_lost; /* if not NULL, counts the texture islands that shrank to nothing */
    /* For trial runs, which are not measured: if not NULL, COST_LEVELS counters of the faces removed. */
    uint64_t *removed;
} qem_options;

/* QEM_CAREFUL, with no target and no limit. */
qem_options qem_defaults(void);

/* Whether the vertex with this row must not move. `importance` may be NULL. */
bool importance_locks(const attribute *importance, const attribute_word *row);

/* Collapses edges in place, leaving VERTEX_LOCKED vertices as they are. A vertex that does not move keeps
 * its bits. Topology is kept. False when `scratch` has failed. */
bool qem_simplify(mesh *cluster, const qem_options *options, arena *scratch);

/* Sorts the edges that could collapse by cost, gives the level at the start of each of `count` equal runs,
 * and returns the number of edges. */
uint32_t qem_survey(const mesh *cluster, const qem_options *options, cost_level *quantiles, uint32_t count,
                    arena *scratch);

/* Marks one vertex of each point that is locked, by its tag or by `options`. NULL on failure. */
bool *qem_locked_points(const mesh *cluster, const qem_options *options, arena *arena);

/* Moves the unlocked vertices closer to a denser level of the same surface, under the tests that guard a
 * collapse. False when `scratch` has failed. */
bool qem_fit(mesh *cluster, const mesh *dense, const qem_options *options, arena *scratch);

/* The same, for a dense level of `dense_faces` that comes in parts. The fit lives in `arena`; it is NULL when
 * there is nothing to fit, or after a failure. */
typedef struct fit fit;

fit *fit_begin(mesh *cluster, const qem_options *options, uint64_t dense_faces, arena *arena);
void fit_add(fit *fit, const mesh *dense, arena *scratch);
void fit_finish(fit *fit, arena *scratch);
