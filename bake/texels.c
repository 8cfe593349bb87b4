#include "bake/texels.h"
#include "io/json.h"
#include "io/srgb.h"

/* glTF's extensions say "Color" in the name of each sRGB texture. The last three here are MTL's. */
static bool holds_color(const char *property)
{
    static const char *const others[] = {"diffuseTexture", "emissiveTexture", "specularGlossinessTexture",
                                         "ambientTexture", "specularTexture", "decalTexture"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (!strcmp(property, others[i]))
            return true;
    return strstr(property, "Color") != NULL;
}

static texture_wrap wrap_of(const json_t *gltf_sampler, const char *key)
{
    const uint64_t mode = json_whole(gltf_sampler, key, 0);
    return mode == GL_CLAMP_TO_EDGE ? WRAP_CLAMP : mode == GL_MIRRORED_REPEAT ? WRAP_MIRROR : WRAP_REPEAT;
}

sampler sampler_of(const extras *extras, const json_t *material, const char *property,
                   const json_t *reference)
{
    const json_t *texture =
        json_item(extras->materials, "textures", json_whole(reference, "index", NOT_WHOLE));
    const json_t *wraps = json_item(extras->materials, "samplers", json_whole(texture, "sampler", NOT_WHOLE));
    const uint64_t image = extras_image_of(extras, reference);
    const char *mode = json_text(material, "alphaMode");
    const bool is_blended = is_base_texture(property) && (!strcmp(mode, "BLEND") || !strcmp(mode, "MASK"));
    return (sampler){image < UINT32_MAX ? (uint32_t)image : UINT32_MAX,
                     is_blended              ? TEXELS_BLENDED_COLOR
                     : holds_color(property) ? TEXELS_COLOR
                                             : TEXELS_DATA,
                     {wrap_of(wraps, "wrapS"), wrap_of(wraps, "wrapT")}};
}

void texel_table_fill(texel_table *table, texel_kind kind)
{
    for (int byte = 0; byte < 256; byte++)
        table->linear[byte] = (float)byte / 255;
    if (kind != TEXELS_DATA)
        SIMD_PICK(srgb_to_linear)(table->linear, 256);
    table->is_blended = kind == TEXELS_BLENDED_COLOR;
}

void texels_to_linear(const texel_table *table, const uint8_t *bytes, size_t count, float4 *linear)
{
    const float *of = table->linear;
    const bool is_blended = table->is_blended;
    for (size_t i = 0; i < count; i++, bytes += 4) {
        const float alpha = (float)bytes[3] * (1.0F / 255);
        linear[i] = (float4){of[bytes[0]], of[bytes[1]], of[bytes[2]], is_blended ? 1 : alpha};
        if (is_blended)
            linear[i] *= LEAST_TEXEL_WEIGHT + (1 - LEAST_TEXEL_WEIGHT) * alpha;
    }
}

static uint8_t byte_of(float value)
{
    return (uint8_t)(255 * (value > 0 ? value < 1 ? value : 1 : 0) + 0.5F);
}

void texels_from_linear(texel_kind kind, float4 *linear, size_t count, uint8_t *bytes)
{
    for (size_t i = 0; i < count; i++) {
        linear[i] = kind == TEXELS_BLENDED_COLOR ? texel_unweighted(linear[i]) : linear[i];
        bytes[4 * i + 3] = byte_of(linear[i][3]);
    }
    if (kind != TEXELS_DATA)
        SIMD_PICK(srgb_from_linear)((float *)linear, 4 * count);
    for (size_t i = 0; i < count; i++)
        for (size_t channel = 0; channel < 3; channel++)
            bytes[4 * i + channel] = byte_of(linear[i][channel]);
}
