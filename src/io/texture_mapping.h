/* For formats that cannot say how a texture is transformed, or which set of coordinates it uses: the
 * coordinates at which it is shown, to be written in place of the first set. */
#pragma once
#include "io/extras.h"
#include "mesh/layout.h"

typedef struct texture_mapping {
    const attribute *set; /* NULL where the first set serves as it is */
    double map[6];        /* as texture_transform gives it */
} texture_mapping;

/* `reference` may be NULL. */
texture_mapping texture_mapping_of(const json_t *reference, const layout *layout);
/* For reading the texture: the set is NULL only if there is no `reference`, or the mesh lacks its set. */
texture_mapping texture_mapping_in_full(const json_t *reference, const layout *layout);

/* `mappings` has one for each of `count` materials. Leaves `pair` alone if the row's material needs none. */
void map_row_texcoords(const texture_mapping *mappings, uint32_t count, const attribute *material,
                       const attribute_word *row, float pair[2]);
