/* Following samples across a finer mesh. A search of the nearest-point tree for each texel would take most of
 * a build, so only the middle of each face gets one. From there a sample walks over the finer mesh's edges,
 * and is a stray only if it does not end about as near as that middle did.
 *
 * All points are in the space of the finer mesh's index. */
#pragma once
#include "bake/filter.h"

typedef struct fine_face {
    float4 weights[2]; /* planes that give those of the second and third corner */
    union {
        float4 words;
        local_index faces[4]; /* across from each corner, or NO_INDEX; and then the number of its own mesh */
    } links;
    float4 corner, edges[2];
    float4 in_atlas[2]; /* the x of its corners, and their y */
} fine_face;

/* One that is being filled. */
typedef struct coarse_face {
    float4 corner, edges[2];
    float4 normal; /* of any length, and then the square of the distance that a walk must end within */
} coarse_face;

typedef struct walk {
    const fine_face *fine;
    const coarse_face *coarse;
    const local_index *starts; /* by coarse face */
} walk;

/* Gives each sample's place on the fine faces. Lists the strays, and gives their number. */
SIMD_DECLARE(size_t, walk_samples,
             (const walk *walk, const sample_list *samples, sample_list *found, uint32_t *strays));

/* Where those places are in one map of the `meshes`. */
SIMD_DECLARE(void, find_taps,
             (const fine_face *fine, const textured_mesh *meshes, uint32_t map, const sample_list *found,
              sample_taps *taps));
