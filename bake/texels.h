/* What the bytes of a texel mean, and the linear form in which texels can be averaged. */
#pragma once
#include "io/extras.h"
#include "mesh/simd.h"

enum { GL_CLAMP_TO_EDGE = 33071, GL_MIRRORED_REPEAT = 33648 };

typedef enum texture_wrap { WRAP_REPEAT, WRAP_CLAMP, WRAP_MIRROR } texture_wrap;

typedef enum texel_kind {
    TEXELS_COLOR,         /* sRGB, beside a linear alpha that is ignored or is no opacity */
    TEXELS_BLENDED_COLOR, /* sRGB, which counts by its alpha */
    TEXELS_DATA           /* four linear channels */
} texel_kind;

/* One way to read one image. */
typedef struct sampler {
    uint32_t image;
    texel_kind kind;
    texture_wrap wraps[2];
} sampler;

/* How `material` reads the texture that it names at `property`, such as "normalTexture", by the object
 * `reference`. The image is UINT32_MAX if the texture has none. */
sampler sampler_of(const extras *extras, const json_t *material, const char *property,
                   const json_t *reference);

/* The texel that stands at `index`, which may lie outside the side. */
static inline int32_t wrap_index(int32_t index, int32_t side, texture_wrap wrap)
{
    if (wrap == WRAP_CLAMP)
        return index < 0 ? 0 : index < side ? index : side - 1;
    const int32_t period = wrap == WRAP_MIRROR ? 2 * side : side, turned = (index % period + period) % period;
    return turned < side ? turned : period - 1 - turned;
}

typedef struct texel_table {
    float linear[256];
    bool is_blended;
} texel_table;

void texel_table_fill(texel_table *table, texel_kind kind);

/* A blended colour is multiplied by a weight, which takes the place of alpha. That is never quite 0, so that
 * where all is transparent the colour survives. */
void texels_to_linear(const texel_table *table, const uint8_t *bytes, size_t count, float4 *linear);

/* The reverse, for averages of those. It overwrites them. */
void texels_from_linear(texel_kind kind, float4 *linear, size_t count, uint8_t *bytes);

static const float LEAST_TEXEL_WEIGHT = 1.0F / 4096;

static inline float4 texel_weighted(float4 straight)
{
    const float weight = LEAST_TEXEL_WEIGHT + (1 - LEAST_TEXEL_WEIGHT) * straight[3];
    straight[3] = 1;
    return straight * weight;
}

/* An average of blended texels, with straight alpha again. */
static inline float4 texel_unweighted(float4 average)
{
    const float weight = average[3] > LEAST_TEXEL_WEIGHT ? average[3] : LEAST_TEXEL_WEIGHT;
    float4 straight = average / weight;
    straight[3] = (weight - LEAST_TEXEL_WEIGHT) / (1 - LEAST_TEXEL_WEIGHT);
    return straight;
}
