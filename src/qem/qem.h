/* Simplifying one cluster by quadric error.
 *
 * Beside this folder's constants, "on four scans" is the change in the mean distance that `whittle compare`
 * gives, as a geometric mean over a turbine blade, a brain, a range map and a gargoyle, each reduced to 2%.
 * Changes under 0.5% are noise. A constant that is "chosen" was not measured. */
#pragma once
#include "mesh/mesh.h"

/* A cost in model units, on a logarithmic scale that all clusters share. */
typedef int32_t cost_level;

enum { LEVELS_PER_DOUBLING = 16, COST_LEVELS = 1 << 14 };
#define NO_COST_LIMIT COST_LEVELS

typedef enum qem_pass_kind {
    QEM_MATCHING, /* for levels far denser than the result: one edge of each face */
    QEM_FAST,     /* by cost, in few passes */
    QEM_ACCURATE  /* by cost, in many small passes */
} qem_pass_kind;

/* What gave way. The counts are summed modulo 2^64, since cutting a handle at a boundary opens a hole. */
typedef struct qem_tally {
    uint64_t holes, handles, components, texture_islands;
    /* Not cumulative: an estimate of the faces that the topology and the user's locks hold in place. */
    uint64_t stuck_faces;
} qem_tally;

enum { QEM_TALLY_COUNTS = sizeof(qem_tally) / sizeof(uint64_t) };

static inline void qem_tally_add(qem_tally *sum, qem_tally more)
{
    *sum =
        (qem_tally){sum->holes + more.holes, sum->handles + more.handles, sum->components + more.components,
                    sum->texture_islands + more.texture_islands, sum->stuck_faces + more.stuck_faces};
}

/* The fewest faces worth aiming at. Where stuck faces leave the rest almost nothing of the target, the rest
 * keeps a fifth of the total: taking that too would wreck the shape for few triangles. Both shares are
 * chosen. */
static inline uint64_t qem_attainable(uint64_t target, uint64_t stuck_faces)
{
    return stuck_faces > target - target / 10 ? stuck_faces + stuck_faces / 4 : target;
}

/* The promised slack. A collapse removes two faces; a component can be more, and then goes only as a last
 * resort. */
enum { QEM_SLACK = 2 };

typedef struct qem_options {
    qem_pass_kind pass_kind;
    uint64_t target_faces;   /* here and in all counts, a face counts as often as a scene places it */
    uint64_t expected_faces; /* where a limit on cost should end the step; 0 if at the target */
    uint32_t slack;          /* how far the last step may undershoot the target */
    cost_level limit;        /* only cheaper edges collapse */
    int unit_exponent;       /* levels cover lengths within 2^80 of 2 to this power, either way */
    double grid;             /* if not 0, a power of two: moved vertices snap to its multiples */
    /* How far, as a share of the local edge length, the surface would have to move to cost as much as a
     * change of 1 in colour or normal; and how much a slip of the texture costs beside a move of the same
     * length. */
    float color_weight, normal_weight, texture_weight;
    float crease_angle; /* in degrees between normals: a sharper edge keeps its line */
    float curvature_weight;
    const attribute *importance;      /* of the cluster's layout, or NULL: see whittle_simplify_options */
    const struct field_rules *fields; /* or NULL, and fields then cost nothing; see field_rules.h */
    float min_angle;                  /* in degrees; this and the next are 0 for none: see quality.h */
    double max_edge;                  /* in model units */
    bool keeps_regions;               /* see regions.h */
    bool ignores_distance;            /* the error limit holds for the limited fields alone */
    bool lock_open_borders;
    bool has_pins;      /* see ATTRIBUTE_PIN */
    bool keep_topology; /* no hole closes, no handle is cut and no component goes */
    /* Once nothing else is left, any edge may collapse, though it fold the surface or leave it non-manifold.
     * No crack opens. */
    bool must_reach_target;
    /* If not 0, the cluster's `error` grows by the measured distance of the step and stays within this. A
     * distance below `error_enough` may be counted as that much, which is faster. */
    double error_limit, error_enough;
    /* Unless faces may come to cross: the fence, which only the stages read, and what it gives one cluster.
     */
    struct fence *fence;
    const struct surroundings *surroundings;
    /* If not NULL, steps skip the test of crossings, and passes count this down and end where it is below 0.
     */
    int *unchecked_passes;
    qem_tally *tally; /* if not NULL, is added to */
    /* For trial runs, which are not measured: if not NULL, COST_LEVELS counters of the faces removed. */
    uint64_t *removed;
} qem_options;

/* QEM_ACCURATE, with no target and no limit. */
qem_options qem_defaults(void);

/* Whether the vertex with this row must not move. `importance` may be NULL. */
bool importance_locks(const attribute *importance, const attribute_word *row);

/* Collapses edges in place, leaving VERTEX_LOCKED vertices as they are. A vertex that does not move keeps
 * its bits. Closing a hole, cutting a handle and removing a component compete with the collapses by cost, and
 * leave a manifold manifold. False when `scratch` has failed. */
bool qem_simplify(mesh *cluster, const qem_options *options, arena *scratch);

/* Sorts the edges that could collapse by cost, gives the level at the start of each of `count` equal runs,
 * and returns the number of edges. Each counts as often as it is placed. */
uint64_t qem_cost_quantiles(mesh *cluster, const qem_options *options, cost_level *quantiles, uint32_t count,
                            arena *scratch);

static inline bool qem_limits_distance(const qem_options *options)
{
    return options->error_limit > 0 && !options->ignores_distance;
}

/* Whether the options can put a target out of reach, with no error limit to protect the shape. */
static inline bool qem_is_restricted(const qem_options *options)
{
    return options->ignores_distance ||
           (options->error_limit == 0 &&
            (options->keep_topology || options->lock_open_borders || options->importance ||
             options->has_pins || options->fence || options->min_angle > 0 || options->max_edge > 0));
}

/* Moves the unlocked vertices closer to a denser level of the same surface, under the tests that guard a
 * collapse. Each of the `refinements` then flips edges and moves the vertices again, for about 2% less mean
 * error. False when `scratch` has failed. */
bool qem_fit(mesh *cluster, const mesh *dense, const qem_options *options, int refinements, arena *scratch);

/* The same, for a dense level of `dense_faces` that comes in parts, and is `density` times as dense. The fit
 * lives in `arena`; it is NULL when there is nothing to fit, or after a failure. */
typedef struct fit fit;

fit *fit_begin(mesh *cluster, const qem_options *options, uint64_t dense_faces, double density, arena *arena);
void fit_add(fit *fit, const mesh *dense, arena *scratch);
void fit_finish(fit *fit, int refinements, arena *scratch);
