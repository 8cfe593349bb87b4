/* The rooms of a generated scan: rectangular panels on a cubic lattice, which meet edge to edge and are cut
 * into tiles. Lengths are in squares of the lattice unless they are said to be in metres. */
#pragma once
#include "load/generate/lattice.h"

enum { MOST_PANELS = 400, BORDER_SIDE = 2 * TILE_SIDE + 1, BORDER_SLOTS = 4 * BORDER_SIDE };

typedef struct panel {
    int32_t low[3], high[3];
    int u, v, normal;        /* axes; u and v turn counter-clockwise seen from the room */
    int facing;              /* 1 or -1: where the room lies along `normal` */
    double in_front, behind; /* half the least distance to a parallel panel */
    int32_t step[2];         /* the size of a tile along u and v */
    uint64_t first_tile, columns;
} panel;

typedef struct floor_plan {
    double square; /* its side, in metres */
    int32_t size[3];
    uint64_t square_count, tile_count;
    int panel_count;
    panel panels[MOST_PANELS];
} floor_plan;

/* Its points are (u, v) for u up to `width` and v up to `height`, both included. */
typedef struct panel_tile {
    const panel *panel;
    uint64_t index;
    int32_t origin[3], width, height;
} panel_tile;

/* Six rooms with doorways and furniture, or else one bare room. `square` changes only the resolution. */
void floor_plan_make(floor_plan *plan, uint64_t seed, bool house, double square);
panel_tile floor_plan_tile(const floor_plan *plan, uint64_t index);

/* Names a point or the middle of an edge, given in half squares. */
static inline uint64_t lattice_key(const int32_t halves[3])
{
    return (uint64_t)halves[0] | (uint64_t)halves[1] << 20 | (uint64_t)halves[2] << 40;
}

/* The panels that touch a tile, in order, up to its own. */
typedef struct nearby_panels {
    int count;
    const panel *panels[MOST_PANELS];
} nearby_panels;

void floor_plan_nearby(const floor_plan *plan, const panel_tile *tile, nearby_panels *nearby);

typedef struct border_slot {
    uint64_t tile;
    uint32_t slot; /* below BORDER_SLOTS */
} border_slot;

/* For a key on a tile's border: the first tile that meets there, and the key's slot on its border. */
border_slot floor_plan_owner(const nearby_panels *nearby, uint64_t key);
