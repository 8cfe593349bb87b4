/* The fit's parts: what the samples say, the solver that moves the points, and the edge flips. */
#pragma once
#include "qem/projection.h"

/* The samples that met a face. A point's fourth word is the area that it stands for. */
typedef struct sample_list {
    uint32_t count;
    float4 *points;
    local_index *faces;
} sample_list;

/* One face's samples, summed by weight: the products of their three barycentric weights and their height
 * above the face. These are the normal equations for its corners' moves along its normal. */
typedef struct moments {
    float4 rows[4];
} moments;

/* For each corner of a face, the weighted sum of its samples' heights times their nearness to the middle of
 * the opposite edge; and in the fourth word the sum of the weights. */
typedef float4 edge_heights;

/* Both find each sample's face anew and add to that face's sums. A sample weighs its area, over its height
 * but not over less than `least_height`, which turns least squares into least distances. The first gives the
 * mean height. */
SIMD_DECLARE(float, sum_moments,
             (const projector *projector, const sample_list *samples, float least_height, moments *faces));
SIMD_DECLARE(void, sum_edge_heights,
             (const projector *projector, const sample_list *samples, float least_height,
              edge_heights *faces));

/* Moves the points to lower the samples' heights. The patch's quadrics and flags are current. */
SIMD_DECLARE(void, solve_points,
             (patch * patch, const face_frame *frames, const moments *faces, arena *scratch));

/* Flips the edges whose other diagonal lies nearer to the samples. Gives their number; after any, the patch
 * must be compacted. */
uint32_t flip_edges(patch *patch, const projector *projector, const edge_heights *faces);
