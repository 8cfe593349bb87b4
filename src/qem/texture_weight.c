#include "qem/attributes.h"
#include "qem/candidates.h"
#include "qem/kernel.h"

/* With 32 times the shape's cost, textured scans have under twice the error of the bare ones. Half that gains
 * them 4%, and lets islands of eight triangles into their gutters. */
enum { MARGIN = 5 * LEVELS_PER_DOUBLING };
enum { MOST_HALVINGS = 24, MOST_TRIES = 3 }; /* a float's precision; and chosen */

/* The level of an edge that the pass will just about reach. */
static cost_level typical_level(const kernel *kernel)
{
    const uint32_t rank = kernel->candidates.count / (kernel->options->pass_kind == QEM_ACCURATE ? 5 : 2);
    const uint32_t count = sort_candidates(&kernel->candidates, NO_COST_LIMIT, rank + 1, kernel->order);
    return count ? kernel->candidates.levels[kernel->order[rank < count ? rank : count - 1]] : 0;
}

/* Costs rise at least as the cube of the reduction that is still to come. */
static void estimate_shape_level(kernel *kernel, uint64_t expected_faces)
{
    const patch *patch = &kernel->patch;
    kernel_cost_candidates(kernel, MOST_HALVINGS, true);
    const cost_level reduction =
        cost_to_level(patch, (float)placed_faces(patch) / (float)expected_faces) - cost_to_level(patch, 1);
    kernel->texture.shape_level = typical_level(kernel) + 3 * reduction;
    kernel->texture.measured_at = patch->face_count;
}

void cost_with_texture_weighed(kernel *kernel, bool retry)
{
    const qem_options *options = kernel->options;
    texture_weight *weight = &kernel->texture;
    const uint32_t faces = kernel->patch.face_count;
    const uint64_t expected = options->expected_faces ? options->expected_faces : options->target_faces;
    /* A cluster that is past its share of the round has no triangles to give back. */
    if (!kernel->patch.attributes || !kernel->patch.attributes->has_lines || !expected ||
        placed_faces(&kernel->patch) < expected) {
        kernel_cost_candidates(kernel, weight->halvings, retry);
        return;
    }
    if (!weight->measured_at || faces < weight->measured_at - weight->measured_at / 4)
        estimate_shape_level(kernel, expected);
    cost_level allowed = weight->shape_level + MARGIN;
    if (options->limit < NO_COST_LIMIT && options->limit > allowed)
        allowed = options->limit;
    for (int try = 1;; try++) {
        kernel_cost_candidates(kernel, weight->halvings, retry);
        const int used = weight->halvings, excess = (typical_level(kernel) - allowed) / LEVELS_PER_DOUBLING;
        const int wanted = used + (excess > 0 ? excess : excess < -1 ? -1 : 0);
        weight->halvings = wanted < 0 ? 0 : wanted < MOST_HALVINGS ? wanted : MOST_HALVINGS;
        if (weight->halvings <= used + 1 || try == MOST_TRIES)
            return;
    }
}
