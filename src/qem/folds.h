/* Keeping faces from turning over, losing their area, or folding against each other. */
#pragma once
#include "qem/patch.h"

/* Twice a face's area over its two spokes' squared lengths, all squared: 1/4 at best. Float cannot tell the
 * direction of a face below the first; the second, for slivers, is chosen. */
#define FLAT_FULLNESS 1e-13f
#define THIN_FULLNESS 1e-6f

/* Between the normals at an edge: 150 degrees, and 168. A validity check counts a fold from 170. */
#define STEEP_COSINE (-0.87f)
#define SHUT_COSINE (-0.978f)
#define FOLDED_COSINE (-0.9848f)

static inline bool has_sharp_end(const patch *patch, edge edge)
{
    return (point_name(patch, edge.a) | point_name(patch, edge.b)) & NAME_SHARP;
}

typedef struct folding {
    float cost;
    bool gentle; /* all the faces come within 60 degrees of their mean normal */
} folding;

/* Two faces on one edge: the first runs from `from` to `to` and has `apex`, and the second has `third`. */
typedef struct hinge {
    local_index from, to, apex, third;
} hinge;

/* Which edges can be steep. Faces within a narrow cone cannot be against each other, nor against those beyond
 * a link edge, unless that or the centre has a sharp end. */
typedef enum suspects { NO_EDGES, SHARP_LINK_EDGES, LINK_EDGES, ALL_EDGES } suspects;

typedef struct fold_counts {
    int steep, shut, folded;
    float steep_cost;
} fold_counts;

enum { HINGE_BATCH = 8 * SIMD_WIDTH };

typedef struct hinge_list {
    const float4 *points;
    suspects suspects; /* that are all listed; a batch that fills is counted and dropped */
    fold_counts counts;
    uint32_t waiting;
    hinge hinges[HINGE_BATCH + 3 * SIMD_WIDTH];
} hinge_list;

/* What does not depend on the place. On rough scans, nearly half of the tests are of another place for the
 * same edge. */
typedef struct fold_memo {
    hinge_list after;
    fold_counts before;
    bool has_before;
} fold_memo;

static inline fold_memo *emptied(fold_memo *memo)
{
    memo->after.suspects = NO_EDGES;
    memo->has_before = false;
    return memo;
}

/* The full test of moving both ends of `edge` to `place`, face by face. The cost is INFINITY if a face would
 * lose its area or its facing, or more edges would be shut or folded. Turning a face over or making an edge
 * steep has a finite cost, since a crumpled spot can be undone in no other way. With equal ends it tests
 * moving one point. The patch is left as it was. The memo is emptied for each new edge. */
SIMD_DECLARE(folding, test_folding, (patch * patch, edge edge, float4 place, fold_memo *memo));

/* False if no two of the point's faces are as far apart as a crease's. */
SIMD_DECLARE(bool, may_have_crease, (const patch *patch, local_index point));
