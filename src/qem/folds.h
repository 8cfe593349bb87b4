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

typedef struct folding {
    float cost;
    bool gentle; /* all the faces come within 60 degrees of their mean normal */
} folding;

/* The full test of moving both ends of `edge` to `place`, face by face. The cost is INFINITY if a face would
 * lose its area or its facing, or more edges would be shut or folded. Turning a face over or making an edge
 * steep has a finite cost, since a crumpled spot can be undone in no other way. With equal ends it tests
 * moving one point. The patch is left as it was. */
SIMD_DECLARE(folding, test_folding, (patch * patch, edge edge, float4 place));
