/* The inside of bound_distance.
 *
 * The distance to one triangle is convex, so a subtriangle of the source is no farther from the
 * target than its farthest corner is from any one target face. Subtriangles are cut along the edges of the
 * face that they are held against, and the overhang moves on to the neighbour, until each is within the goal.
 * Any cuts and any choice of faces give a true bound; good ones only make it tight and quick.
 *
 * All lengths are in the float space that the two meshes share. */
#pragma once
#include "measure/face_errors.h"
#include "measure/nearest.h"
#include "measure/nearest_tree.h"

/* Below this, rounding decides. */
#define LEAST_GOAL 0x1p-20f
/* How far rounding can move a distance: in conversion and measuring, and again with each cut. */
#define ROUNDING 0x1p-19f
#define ROUNDING_PER_CUT 0x3p-24f

enum { SUBTRIANGLE_BATCH = 64, SUBTRIANGLE_ROOM = 4096 + 16 };

/* A subtriangle's age counts its cuts, and in the low bits its steps since the tree last chose its face. */
enum { AGE_STEP = 1, AGE_CUT = 256, MAX_STEPS = 14 };

typedef struct subtriangle {
    float corners[3][3];
    local_index source, target; /* faces */
    uint32_t age;
} subtriangle;

enum { SOURCE_WORD = 9, TARGET_WORD, AGE_WORD, SUBTRIANGLE_WORDS };

/* Each of a subtriangle's words is a row. */
typedef struct subtriangle_stack {
    uint32_t rows[SUBTRIANGLE_WORDS][SUBTRIANGLE_ROOM];
    size_t count;
} subtriangle_stack;

typedef struct bound_surface {
    nearest_index index;
    float *flats;         /* the sixteen words of each face's flat_triangles */
    local_index *beyond;  /* for each side, the face across it, or its own */
    local_index *nearest; /* for each vertex, the nearest face of the other mesh */
} bound_surface;

typedef struct subtriangle_walk {
    const bound_surface *source, *target;
    float goal, limit, bound;
    const face_errors *errors;
    bool from_second; /* the source is the second mesh */

    subtriangle_stack stack;
    subtriangle stuck[SUBTRIANGLE_BATCH]; /* of the last step, with the farthest corner first */
    size_t stuck_count;
} subtriangle_walk;

/* With errors, the limit is on their sums with the distances. */
static inline float limit_between(const subtriangle_walk *walk, local_index source, local_index target)
{
    return walk->errors ? walk->limit - walk->errors->carried[walk->from_second ? target : source] *
                                            (float)walk->source->index.space.scale
                        : walk->limit;
}

static inline void note_face_error(const subtriangle_walk *walk, local_index source, local_index target,
                                   float distance)
{
    link_face_errors(walk->errors, walk->from_second ? target : source, walk->from_second ? source : target,
                     (float)(distance / walk->source->index.space.scale));
}

SIMD_DECLARE(void, bound_lay_flat, (const bound_surface *surface));
/* Pushes up to SUBTRIANGLE_BATCH whole faces of the source. */
SIMD_DECLARE(void, bound_seed, (subtriangle_walk * walk, uint32_t first, uint32_t count));
/* Pops up to SUBTRIANGLE_BATCH subtriangles. Each raises the bound, or is stuck, or is replaced by up to
 * three. Gives the work that it took, in steps of one subtriangle. */
SIMD_DECLARE(size_t, bound_step, (subtriangle_walk * walk, size_t count));
/* Tries to finish a subtriangle that lies across slivers, and adds to `work`. It may raise the bound and the
 * faces' errors even if it fails. */
SIMD_DECLARE(bool, bound_slices, (subtriangle_walk * walk, const subtriangle *whole, size_t *work));
