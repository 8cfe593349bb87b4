/* Collapses at non-manifold edges, where the link condition refuses nearly all and no cut helps. Faces that
 * come to lie on each other go, which is how a cell of a foam closes. Cells with labels stay: see
 * regions.h. */
#pragma once
#include "qem/patch.h"

typedef struct junction_plan {
    uint32_t removed_faces; /* 0 if the collapse must not happen */
    uint64_t repeated[2];   /* the spokes of each end whose faces go, beside those on the edge */
} junction_plan;

/* Both ends are unused and have at most MAX_FAN faces. Unless `forced`, one must be at a non-manifold edge,
 * and no more edges may become open, non-manifold or misoriented. Edges that are walked as often one way as
 * the other stay so in any case. */
junction_plan plan_junction(const patch *patch, edge edge, bool forced);

/* `spoke_faces` is from patch_spoke_faces. */
void remove_repeated_faces(patch *patch, edge edge, const junction_plan *plan, const uint32_t *spoke_faces);
