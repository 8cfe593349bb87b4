/* Ruling out most pairs of nearby faces in float, eight at a time. A pair that is ruled out has CONTACT_NONE.
 */
#pragma once
#include "measure/face_tree.h"

enum { MOST_SCREENED = 128 };

/* Some faces that lie close together, and the faces of a tree to try them against. */
typedef struct screening {
    const named_face *faces;
    uint32_t count; /* from 1 to MOST_SCREENED */
    const face_tree *tree;
    const uint32_t *slots;
    uint32_t slot_count;
    /* Each gets the pairs that are left, and gives false to stop. Without the second, the faces are not tried
     * against each other. */
    bool (*with_tree)(void *context, uint32_t face, uint32_t slot);
    bool (*with_own)(void *context, uint32_t face, uint32_t other);
    void *context;
} screening;

/* False if it was stopped. */
SIMD_DECLARE(bool, screen_pairs, (const screening *screening));
