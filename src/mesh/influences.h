/* The joints that move a skinned vertex. Each word holds a joint above its weight. The heaviest come first,
 * the weights add up to WHOLE_WEIGHT, and the words that are left are 0. */
#pragma once
#include "mesh/layout.h"

enum { INFLUENCES_PER_SET = 4, MOST_INFLUENCES = 32, WHOLE_WEIGHT = UINT16_MAX };

static inline uint32_t influence_joint(attribute_word word)
{
    return word.label >> 16;
}

static inline uint32_t influence_weight(attribute_word word)
{
    return word.label & WHOLE_WEIGHT;
}

/* Of up to three vertices. Set `count` to 0 first. */
typedef struct influence_sum {
    uint32_t count;
    uint32_t joints[3 * MOST_INFLUENCES];
    float weights[3 * MOST_INFLUENCES];
} influence_sum;

/* A weight that is not above 0 adds nothing. */
void influences_add(influence_sum *sum, uint32_t joint, float weight);
void influences_add_words(influence_sum *sum, const attribute_word *words, uint32_t width, float share);

/* Keeps the `width` heaviest, and empties the sum. If it was empty, joint 0 gets all the weight. */
void influences_store(influence_sum *sum, attribute_word *words, uint32_t width);
