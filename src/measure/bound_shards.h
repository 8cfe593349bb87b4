/* The inside of bound_distance.
 *
 * The distance to one triangle is convex, so a triangular shard of the source is no farther from the target
 * than its farthest corner is from any one target face. Shards are cut along the edges of the face that they
 * are held against, and the overhang moves on to the neighbour, until each is within the goal. Any cuts and
 * any choice of faces give a true bound; good ones only make it tight and quick.
 *
 * All lengths are in the float space that the two meshes share. */
#pragma once
#include "measure/nearest_tree.h"
#include "measure/trail.h"

/* Below this, rounding decides. */
#define LEAST_GOAL 0x1p-20f
/* How far rounding can move a distance: in conversion and measuring, and again with each cut. */
#define ROUNDING 0x1p-19f
#define ROUNDING_PER_CUT 0x3p-24f

enum { SHARD_BATCH = 64, SHARD_ROOM = 4096 + 16 };

/* A shard's age counts its cuts, and in the low bits its steps since the tree last chose its face. */
enum { AGE_STEP = 1, AGE_CUT = 256, MAX_STEPS = 14 };

typedef struct shard {
    float corners[3][3];
    local_index source, target; /* faces */
    uint32_t age;
} shard;

enum { SOURCE_WORD = 9, TARGET_WORD, AGE_WORD, SHARD_WORDS };

/* Each of a shard's words is a row. */
typedef struct shard_stack {
    uint32_t rows[SHARD_WORDS][SHARD_ROOM];
    size_t count;
} shard_stack;

typedef struct bound_surface {
    nearest_index index;
    float *flats;         /* the sixteen words of each face's flat_triangles */
    local_index *beyond;  /* for each side, the face across it, or its own */
    local_index *nearest; /* for each vertex, the nearest face of the other mesh */
} bound_surface;

typedef struct shard_walk {
    const bound_surface *source, *target;
    float goal, limit, bound;
    const error_trail *trail;
    bool from_second; /* the source is the second mesh */

    shard_stack stack;
    shard stuck[SHARD_BATCH]; /* of the last step, with the farthest corner first */
    size_t stuck_count;
} shard_walk;

static inline void leave_trail(const shard_walk *walk, local_index source, local_index target, float distance)
{
    trail_link(walk->trail, walk->from_second ? target : source, walk->from_second ? source : target,
               (float)(distance / walk->source->index.space.scale));
}

LANES_DECLARE(void, bound_lay_flat, (const bound_surface *surface));
/* Pushes up to SHARD_BATCH whole faces of the source. */
LANES_DECLARE(void, bound_seed, (shard_walk * walk, uint32_t first, uint32_t count));
/* Pops up to SHARD_BATCH shards. Each raises the bound, or is stuck, or is replaced by up to three. */
LANES_DECLARE(void, bound_step, (shard_walk * walk, size_t count));
