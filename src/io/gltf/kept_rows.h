/* The words of a row that only a kept scene has. */
#pragma once
#include "io/gltf/scene.h"

/* A skinned vertex carries its moves in a few made-up poses, which bend every joint about each axis in turn.
 * They only give the cost of a collapse, and are not written. */
enum { BENDS = 3 };
#define BENDS_NAME "bends"

/* For a material, a pin, new normals and tangents, and the joining of cracks. */
enum { SPARE_WORDS = 16 };

/* Both are false on failure. The first prepares an open skin for the second, which takes from the arena. */
bool plan_bends(scene *scene, uint64_t skin);
bool read_kept_words(gltf *gltf, const slice *slice, attribute_word *rows);

/* Whether read_kept_words reads it. */
static inline bool is_kept_stream(const vertex_stream *stream)
{
    const attribute *attribute = stream->attribute;
    return attribute->kind >= ATTRIBUTE_TANGENT ||
           (attribute->kind == ATTRIBUTE_LABEL && attribute->width > 1);
}
