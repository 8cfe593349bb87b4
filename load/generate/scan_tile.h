/* The mesh of one tile of a scan: the ground, which is the tile's squares less what the scan missed, and the
 * small features on it. Positions are on the lattice's scale. */
#pragma once
#include "load/generate/floor_plan.h"
#include "load/generate/rng.h"
#include "mesh/mesh.h"

/* The flags of a point. The last two are about the square that has it as its lowest corner. */
enum { POINT_SEEN = 1, POINT_TAKEN = 2, NO_FIRST_FACE = 4, NO_SECOND_FACE = 8 };

typedef struct scan_tile {
    const floor_plan *plan;
    panel_tile place;
    uint64_t seed;
    bool counting; /* the ground's positions are not needed */

    /* A vertex on the border has VERTEX_SHARED and its lattice_key as its tag, and the others have 0. */
    mesh mesh;
    uint32_t *charts; /* for each face, if the mesh's layout has attributes; a chart is nearly flat */
    uint32_t chart_count;

    uint32_t feature_room; /* the vertices that features may still add, each with at most four faces */
    uint8_t *points;       /* flags, row by row */
    local_index *made;     /* the vertex at each half square, or NO_INDEX */
    rng rng;
} scan_tile;

static inline uint8_t *scan_tile_point(const scan_tile *tile, int32_t u, int32_t v)
{
    return &tile->points[v * (tile->place.width + 1) + u];
}

/* In half squares of the tile. */
typedef struct half_point {
    int32_t u, v;
} half_point;

static inline local_index *made_at(const scan_tile *tile, half_point at)
{
    return &tile->made[at.v * (2 * tile->place.width + 1) + at.u];
}

/* `height` is toward the room. */
static inline local_index scan_tile_add_vertex(scan_tile *tile, double u, double v, double height)
{
    const panel *panel = tile->place.panel;
    const int32_t *origin = tile->place.origin;
    vertex *added = &tile->mesh.vertices[tile->mesh.vertex_count];
    added->position[panel->u] = origin[panel->u] + u;
    added->position[panel->v] = origin[panel->v] + v;
    added->position[panel->normal] = origin[panel->normal] + panel->facing * height;
    added->tag = 0;
    return tile->mesh.vertex_count++;
}

/* Adds a point of the ground without its jitter, which could fold a narrow face that stands on it. */
static inline local_index scan_tile_add_foot(scan_tile *tile, int32_t u, int32_t v)
{
    return *made_at(tile, (half_point){2 * u, 2 * v}) = scan_tile_add_vertex(tile, u, v, 0);
}

static inline void scan_tile_add_face(scan_tile *tile, local_index a, local_index b, local_index c,
                                      uint32_t chart)
{
    local_index *corners = tile->mesh.corners + 3 * (size_t)tile->mesh.face_count;
    corners[0] = a, corners[1] = b, corners[2] = c;
    if (tile->charts)
        tile->charts[tile->mesh.face_count] = chart;
    tile->mesh.face_count++;
}

/* Adds the features' faces, and flags what the ground must leave out. None touches the tile's border. */
void scan_features_add(scan_tile *tile);

/* Fills in all after `counting`. Then `splits` faces, at most all, each get a vertex in the middle, which
 * adds two faces. The mesh has no attributes yet. False on failure. */
bool scan_tile_make(scan_tile *tile, const layout *layout, uint32_t splits, arena *arena);
