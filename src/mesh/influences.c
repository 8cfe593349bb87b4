#include "mesh/influences.h"
#include <math.h>

void influences_add(influence_sum *sum, uint32_t joint, float weight)
{
    if (!(weight > 0 && weight < 0x1p100f))
        return;
    uint32_t at = 0;
    while (at < sum->count && sum->joints[at] != joint)
        at++;
    sum->weights[at] = at < sum->count ? sum->weights[at] + weight : weight;
    sum->joints[at] = joint;
    sum->count += at == sum->count;
}

void influences_add_words(influence_sum *sum, const attribute_word *words, uint32_t width, float share)
{
    for (uint32_t i = 0; i < width && influence_weight(words[i]); i++)
        influences_add(sum, influence_joint(words[i]), share * (float)influence_weight(words[i]));
}

/* Ties go by joint, so that equal influences have equal words. */
static void sort_by_weight(influence_sum *sum)
{
    for (uint32_t i = 1; i < sum->count; i++) {
        const uint32_t joint = sum->joints[i];
        const float weight = sum->weights[i];
        uint32_t at = i;
        for (; at > 0 && (sum->weights[at - 1] < weight ||
                          (sum->weights[at - 1] == weight && sum->joints[at - 1] > joint));
             at--)
            sum->joints[at] = sum->joints[at - 1], sum->weights[at] = sum->weights[at - 1];
        sum->joints[at] = joint, sum->weights[at] = weight;
    }
}

void influences_store(influence_sum *sum, attribute_word *words, uint32_t width)
{
    if (!sum->count)
        influences_add(sum, 0, 1);
    sort_by_weight(sum);
    const uint32_t kept = sum->count < width ? sum->count : width;
    double total = 0;
    for (uint32_t i = 0; i < kept; i++)
        total += sum->weights[i];
    uint32_t left = WHOLE_WEIGHT;
    for (uint32_t i = 1; i < width; i++) {
        const uint32_t weight = i < kept ? (uint32_t)lrint(sum->weights[i] / total * WHOLE_WEIGHT) : 0;
        words[i].label = weight ? sum->joints[i] << 16 | weight : 0;
        left -= weight;
    }
    words[0].label = sum->joints[0] << 16 | left;
    sum->count = 0;
}
