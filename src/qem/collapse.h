/* Step three of a pass: testing edges and collapsing them, then pruning and cutting where that was blocked.
 */
#pragma once
#include "qem/collapse_log.h"
#include "qem/guard.h"
#include "qem/penalties.h"

/* A candidate that was cheap enough, but cannot collapse. */
typedef struct blocked_edge {
    edge edge;
    uint32_t candidate;
    bool by_topology; /* and not by folds */
    bool is_sharp;    /* at both ends, as all edges of a small component are */
} blocked_edge;

/* The settings of one walk down the sorted candidates. */
typedef struct walk {
    const qem_options *options;
    const uint32_t *order; /* of candidates to try */
    uint32_t count;
    uint32_t quota; /* ends after this many that were not refused or deferred */
    /* A step whose true cost is above both this and its rank is deferred. */
    cost_level ceiling;
    cost_level boundary_ceiling; /* no collapse at an open point costs more, whatever its rank */
    unguarded_limits unguarded;
    /* The most that turning faces over may cost. A run under an error limit has no limit on cost, and would
     * turn over any face that stays near. */
    float most_folding;
    guard *guard;                         /* may be NULL */
    collapse_log *log;                    /* may be NULL */
    const struct quality_limits *quality; /* may be NULL */
    penalties *penalties;
    blocked_edge *blocked; /* may be NULL */
    uint32_t most_blocked;
    bool is_last_resort; /* nothing else was left to try */
    bool may_undershoot; /* by any component: ending a few faces low is better than above the target */
    bool forced;         /* see `must_reach_target` */
    arena *scratch;
} walk;

typedef struct walk_counts {
    uint32_t refused, deferred, blocked, too_far; /* of edges */
    bool deferred_topology;                       /* a cut or a pruning was too costly for this pass */
} walk_counts;

/* Whether the target allows a step that removes this many faces at a point. A mesh that is placed often may
 * undershoot it by two faces of each copy: refusing would take the excess from other meshes at any cost. */
static inline bool target_allows(const patch *patch, const qem_options *options, local_index point,
                                 uint32_t removed)
{
    const uint64_t placed = placed_faces(patch), copies = point_copies(patch, point);
    const uint64_t slack = copies > 1 ? QEM_SLACK * copies : options->slack;
    return placed > options->target_faces && removed * copies <= placed - options->target_faces + slack;
}

/* Lowers the patch's face count by the faces that go. */
SIMD_DECLARE(walk_counts, collapse_edges, (patch * patch, const candidates *candidates, const walk *walk));

/* Moves an unused point with at most MAX_FAN faces, if that passes the tests of a collapse and costs no more
 * than the walk's ceiling. `place` has its cost in the fourth word. The point stays unused. */
SIMD_DECLARE(bool, move_point, (patch * patch, local_index point, float4 place, const walk *walk));

/* Looks at the components of the blocked edges, which have the patch's numbering. The patch is compact and
 * has its fans; if any faces go, it must be compacted. Gives the faces of the components that wait for a
 * later pass. */
uint32_t prune_components(patch *patch, const candidates *candidates, const walk *walk, walk_counts *counts);

/* Gives the number of cuts. The patch is compact and has its fans, and the blocked edges have its numbering.
 * After any cut, the patch must be compacted; one with attributes must then be stored and loaded again, since
 * the two sides of a cut share their values. */
uint32_t cut_handles(patch *patch, const candidates *candidates, const walk *walk, walk_counts *counts);
