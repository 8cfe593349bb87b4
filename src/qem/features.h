/* Lines that must keep their shape: open boundaries, non-manifold edges, seams and creases. */
#pragma once
#include "qem/patch.h"

float cosine_of_degrees(double degrees);

/* A neighbour of a point, and the faces on the edge to it. */
typedef struct neighbour {
    local_index point;
    uint8_t leaving, arriving;             /* faces that run from the point to it, and back */
    uint8_t leaving_spoke, arriving_spoke; /* the last of each, in the point's fan */
    bool doubled;                          /* each of them is there a second time, turned over */
} neighbour;

typedef struct one_ring {
    uint32_t count;
    neighbour neighbours[2 * MAX_FAN + 1];
    /* Set by one_ring_of: some edge has one face; other than two sheets (see edge_sheets); more than two. */
    bool has_open_edge, has_boundary, has_junction;
} one_ring;

static inline int edge_faces(const neighbour *neighbour)
{
    return neighbour ? neighbour->leaving + neighbour->arriving : 0;
}

/* The same, with a face and its turned copy as one. */
static inline int edge_sheets(const neighbour *neighbour)
{
    return neighbour ? edge_faces(neighbour) >> neighbour->doubled : 0;
}

/* Two faces that run the same way along the edge. */
static inline bool is_misoriented(const neighbour *edge)
{
    return edge_faces(edge) == 2 && edge->leaving != edge->arriving;
}

/* The current neighbours of an unused point with at most MAX_FAN faces. */
void one_ring_of(const patch *patch, local_index point, one_ring *ring);
/* Adds spoke `number`, whose corners are current and differ, to the ring that was begun last. */
void one_ring_add(const patch *patch, one_ring *ring, spoke face, uint32_t number);
/* NULL when `point` is no neighbour. */
const neighbour *one_ring_find(const one_ring *ring, local_index point);

/* Adds constraint planes along those lines to the quadrics, makes the points' flags exact, and marks the
 * acute points. */
void constrain_features(patch *patch, const qem_options *options);
SIMD_DECLARE(void, constrain_points, (patch * patch, const qem_options *options));

/* A bit for each spoke whose edge to its next or previous point is open, or to its next point a crease. */
typedef struct fan_features {
    unsigned open_next, open_previous, creases;
    bool is_acute;
} fan_features;

/* For one unlocked point: of any kind, or one that is manifold and has no seam. */
void constrain_point(patch *patch, local_index point, const qem_options *options);
void constrain_ordinary_point(patch *patch, local_index point, const fan_features *features,
                              const qem_options *options);

/* The plane on which the merged point of an open edge keeps the boundary's area: its unit normal, and its
 * offset from the edge's midpoint. All zeroes for other edges. */
float4 boundary_area_plane(const patch *patch, edge edge);
