/* Keeps collapses near the surface that the patch began as.
 *
 * Two triangle meshes are farthest apart at a vertex of one, or where edges of both cross. So the old points
 * stay on as witnesses, each listed at its nearest face, and each new edge is traced over the old faces. That
 * can miss something where the surface is tangled, so the bound is measured afterwards. */
#pragma once
#include "measure/nearest.h"
#include "qem/checks.h"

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
    float whole_squared_tolerance;
    float squared_tolerance; /* of the collapse in hand */
    uint8_t *violations;     /* for each witness */
    old_surface old;
    local_index *first_at_face, *next_witness;
    uint8_t *arrivals;     /* scratch, for each point */
    uint32_t moving_count; /* where the last allowed collapse would list its witnesses */
    local_index *moving, *moving_to;
    struct field_guard *fields; /* or NULL */
    bool keeps_components;
    bool traces_fields; /* for the collapse in hand */
} guard;

enum { LOCKING_VIOLATIONS = 4 };

/* `tolerance` is in model units. `violations` tells, for each vertex of the mesh, how often earlier tries
 * exceeded the limit there; each narrows the tolerance around it. False when `arena` has failed. */
bool guard_open(guard *guard, patch *patch, const qem_options *options, double tolerance,
                const uint8_t *violations, arena *arena);

static inline float guard_squared_tolerance(const guard *guard, uint8_t violations)
{
    static const float shares[LOCKING_VIOLATIONS + 1] = {1, 0.7f, 0.4f, 0.15f, 0.15f}; /* chosen */
    return shares[violations] * guard->whole_squared_tolerance;
}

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
