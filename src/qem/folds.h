#pragma once
#include "qem/quadrics.h"

/* How far a normal must keep to the patch's `facing`, over its two spokes' squared lengths. It covers the
 * rounding of the cross product. */
#define FACING_MARGIN 5e-7f

/* Whether an edge whose faces' normals have this cosine is nearly shut, or steep. */
bool is_shut(float cosine);
bool is_steep(float cosine);

/* Whether a new face is no sliver, and keeps to the patch's `facing`. */
bool is_fair_face(const patch *patch, quad centre, spoke face);

/* The full test of moving both ends of `edge` to `place`, face by face. Gives INFINITY if a face would lose
 * its area or its facing, or more edges would fold. Turning a face over or making an edge steep has a finite
 * cost, since a crumpled spot can be undone in no other way. With equal ends it tests moving one point. The
 * patch is left as it was. */
float folding_cost(patch *patch, edge edge, quad place);

static inline bool moves_without_folding(patch *patch, local_index point, quad place)
{
    return folding_cost(patch, (edge){point, point}, place) == 0;
}
