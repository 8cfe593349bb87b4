/* Keeps collapses near the surface that the patch began as.
 *
 * Two triangle meshes are farthest apart at a vertex of one, or where edges of both cross. So the old points
 * stay on as witnesses, each listed at its nearest face, and each new edge is traced over the old faces. That
 * can miss something where the surface is tangled, so the bound is measured afterwards. Collapses far from
 * the limit may come first, and go without it. */
#pragma once
#include "measure/nearest.h"
#include "qem/checks.h"
#include "qem/collapse_log.h"

/* The surface as it was. Corners are numbered as in the patch's spoke_corners. */
typedef struct old_surface {
    float4 *points;
    uint32_t *fan_start, *spoke_corners;
    spoke *spokes;
    float4 *beyond; /* for each corner, the point past its opposite edge, named by its corner or NO_INDEX */
    local_index *points_at; /* for each corner; kept only for limited fields */
    nearest_index nearest;  /* without faces unless the surface has a boundary */
} old_surface;

typedef struct guard {
    float squared_tolerance;   /* the least of the collapse in hand */
    float *squared_tolerances; /* for each witness */
    float *squared_at_edges;   /* for each corner of the old surface, at its opposite edge */
    local_index *witness_of;   /* for each vertex of the mesh */
    uint32_t witness_count;
    old_surface old;
    local_index *first_at_face, *next_witness;
    uint8_t *arrivals;     /* scratch, for each point */
    uint32_t moving_count; /* where the last allowed collapse would list its witnesses */
    local_index *moving, *moving_to;
    struct field_guard *fields; /* or NULL */
    bool keeps_components;
    bool is_strict;     /* all of a collapse gets its least tolerance */
    bool traces_fields; /* for the collapse in hand */
} guard;

static inline void list_witness(guard *guard, local_index witness, local_index face)
{
    guard->next_witness[witness] = guard->first_at_face[face];
    guard->first_at_face[face] = witness;
}

enum { LOCKING_VIOLATIONS = 3 };

/* The tolerance at a vertex is a `share` of what its radius leaves of the error limit. `violations` tells,
 * for each vertex of the mesh, how often earlier tries exceeded the limit there; each narrows the tolerance
 * around it. Both are false when `arena` has failed. */
bool guard_open(guard *guard, patch *patch, const mesh *mesh, const qem_options *options, double share,
                const uint8_t *violations, arena *arena);
/* Readies the guard for the patch as it is now, after the logged collapses. */
bool guard_list_witnesses(guard *guard, patch *patch, const collapse_log *log, arena *scratch);
/* For that: lists those in the chain of each point, which `next_witness` links, at faces near the point. */
SIMD_DECLARE(void, guard_place_witnesses, (guard * guard, const patch *patch, const local_index *chains));

/* What a collapse must keep to without a guard. Lengths are in the patch's units. */
typedef struct unguarded_limits {
    /* Shares of what the points' radii leave of the limit: for the quadrics' estimate of the distance moved,
     * for the distance from any one face's plane, and for the growth of the radius at a sharp or open point.
     */
    float estimate_share, plane_share, radius_share;
    float limit; /* on the error; 0 for none */
} unguarded_limits;

static inline float limit_left(const unguarded_limits *limits, const patch *patch, edge edge)
{
    const float a = point_radius(patch, edge.a), b = point_radius(patch, edge.b);
    return limits->limit - (a > b ? a : b);
}

static inline bool estimate_needs_guard(const unguarded_limits *limits, const patch *patch, edge edge,
                                        float4 place)
{
    const float most = limits->estimate_share * limit_left(limits, patch, edge);
    return most <= 0 || estimate_exceeds(patch, edge, place, most * most);
}

/* By all three limits. `radius` is the merged point's, where that was measured. */
SIMD_DECLARE(bool, needs_guard,
             (const unguarded_limits *limits, const patch *patch, edge edge, float4 place, float radius));

/* Moves the witnesses of some faces, which are about to go, to those of `rest`. Changes nothing and gives
 * false if one would be too far. Faces have their indices in the mesh, which `rest_faces` gives for those of
 * `rest`. */
bool guard_hand_over(guard *guard, const local_index *faces, uint32_t count, const nearest_index *rest,
                     const local_index *rest_faces);

/* With equal ends, these are for the move of one point. */
SIMD_DECLARE(bool, guard_allows, (guard * guard, const patch *patch, edge edge, float4 place));
/* Follows the collapse that was last allowed. */
void guard_follow(guard *guard, const patch *patch, edge edge);

/* The same for a flip, among unused points. */
SIMD_DECLARE(bool, guard_allows_flip, (guard * guard, const patch *patch, const proposed_step *flip));
void guard_follow_flip(guard *guard, const patch *patch, const proposed_step *flip);
