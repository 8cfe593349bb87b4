/* The two faces on an edge, and flipping that to their other diagonal. */
#pragma once
#include "qem/attributes.h"
#include "qem/checks.h"
#include "qem/float3.h"

/* The edge runs from a to b in the face with c, and back in the face with d. A flip makes those faces a d c
 * and b c d. */
typedef struct edge_quad {
    local_index a, b, c, d;
    local_index faces[2];
} edge_quad;

/* A flip lifts the faces by a pyramid, whose tip is where the diagonals cross. */
typedef struct quad_crossing {
    float lift, area;           /* the second is twice the quad's */
    float along_old, along_new; /* from a, and from c */
} quad_crossing;

static inline quad_crossing crossing_of(const patch *patch, const edge_quad *at)
{
    const float4 *points = patch->points;
    const float4 old_edge = float3_between(points[at->a], points[at->b]),
                 new_edge = float3_between(points[at->c], points[at->d]);
    const float4 gap = float3_between(points[at->a], points[at->c]), up = float3_cross(new_edge, old_edge);
    const float squared = float3_dot(up, up), area = sqrtf(squared);
    return (quad_crossing){float3_dot(gap, up) / area, area,
                           float3_dot(float3_cross(new_edge, gap), up) / squared,
                           float3_dot(float3_cross(old_edge, gap), up) / squared};
}

static inline proposed_step flip_step(const edge_quad *at)
{
    return (proposed_step){
        STEP_FLIP, {at->a, at->b}, .diagonal = {at->c, at->d}, .faces = {at->faces[0], at->faces[1]}};
}

/* The mesh's vertex at a point of one of the two faces. The patch has attributes. */
local_index quad_vertex(const patch *patch, const edge_quad *at, int half, local_index point);

/* The squared difference of a channel between the diagonals, where they cross. */
float change_at_crossing(const patch *patch, const channel *channel, const edge_quad *at,
                         quad_crossing crossing);

/* The tests that need no neighbouring face. Gives the new faces' normals. */
bool quad_may_flip(const patch *patch, const edge_quad *at, float4 normals[2]);

/* The edge is on no seam. Marks the four points as used; the patch must be compacted after all flips. */
void flip_quad(patch *patch, const edge_quad *at);
