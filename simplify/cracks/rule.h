/* What may be joined, and the marks that points carry from round to round. */
#pragma once
#include "mesh/mesh.h"
#include <math.h>

typedef struct crack_rule {
    const layout *plain;         /* the mesh's own */
    layout marked;               /* the same, with a last word in each row for the mark */
    double reach;                /* only what is closer than this is joined */
    double most_drift;           /* no point of the surface ends up further than this from where it began */
    const attribute *importance; /* or NULL; the vertices that it locks do not move */
    double edge_reach; /* in this round, nor further apart than this many of the cluster's mean open sides */
    double grid;       /* if not 0, joined points lie on its multiples */
} crack_rule;

/* A mark's size is how far its point has drifted. Its sign says that the point is finished: it is on no open
 * border, and some of its faces may have left the rounds. */
static inline float *mark_of(const mesh *marked, local_index vertex)
{
    return &mesh_row(marked, vertex)[marked->layout->width - 1].real;
}

static inline bool mark_is_finished(float mark)
{
    return signbit(mark);
}
