/* Keeping faces from turning over, losing their area, or folding against each other. */
#pragma once
#include "qem/patch.h"

/* Twice a face's area over its two spokes' squared lengths, all squared: 1/4 at best. Float cannot tell the
 * direction of a face below the first; the second, for slivers, is chosen. */
#define FLAT_FULLNESS 1e-13f
#define THIN_FULLNESS 1e-6f

/* Between the normals at an edge: 120 degrees, 150, and 168. A validity check counts a fold from 170. */
#define ACUTE_COSINE (-0.5f)
#define STEEP_COSINE (-0.87f)
#define SHUT_COSINE (-0.978f)
#define FOLDED_COSINE (-0.9848f)

static inline bool has_sharp_end(const patch *patch, edge edge)
{
    return (point_name(patch, edge.a) | point_name(patch, edge.b)) & NAME_SHARP;
}

/* For each eight faces of the first end's fan and then of the second's, a bit for those with an acute edge.
 */
typedef struct acute_faces {
    uint8_t blocks[2 * MAX_FAN / SIMD_WIDTH];
    bool any;
} acute_faces;

typedef struct folding {
    float cost;
    bool gentle; /* all the faces come within 60 degrees of their mean normal */
} folding;

typedef struct fold_counts {
    int steep, shut, folded;
    float steep_cost;
} fold_counts;

/* What does not depend on the place. It starts as all zeroes for each edge. */
typedef struct fold_memo {
    fold_counts before;
    bool has_before;
} fold_memo;

/* The full test of moving both ends of `edge` to `place`, face by face. The cost is INFINITY if a face would
 * lose its area or its facing, or more edges would be shut or folded. Turning a face over or making an edge
 * steep has a finite cost, since a crumpled spot can be undone in no other way. With equal ends it tests
 * moving one point. `acute` starts as all zeroes. */
SIMD_DECLARE(folding, test_folding,
             (const patch *patch, edge edge, float4 place, fold_memo *memo, acute_faces *acute));

/* Later steps of a pass look for folds only at the points that are marked, so a step that passed its test
 * marks them before it is made: the corners of its acute faces, and all its ring unless it is gentle. */
SIMD_DECLARE(void, mark_acute_points, (patch * patch, edge edge, const acute_faces *acute));
SIMD_DECLARE(void, mark_ring_sharp, (patch * patch, edge edge));
