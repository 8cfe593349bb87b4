/* The texels that a face covers, as samples. */
#pragma once
#include "bake/plane.h"
#include "bake/sample_list.h"

/* A face in its atlas, and how the weights of its second and third corner change from texel to texel. Those
 * are 0 where it has next to no area. */
typedef struct face_slopes {
    local_index face;
    triangle2 triangle;
    point2 second, third;
} face_slopes;

typedef struct texel_list {
    uint32_t width, height;
    uint8_t *distances; /* of a textured_mesh, with room for a vector more */
    sample_list middles;
    uint32_t places[SAMPLE_ROOM];           /* in the images */
    void (*flush)(struct texel_list *list); /* empties it, once it has SAMPLE_BATCH or nearly */
} texel_list;

/* The distances of those inside a face become 0. */
SIMD_DECLARE(void, list_texels, (texel_list * list, const face_slopes *slopes));

/* The texels outside a face that a bilinear filter reads along one `side`, each with the nearest point of
 * that side. It lists those whose distances it lowers. */
SIMD_DECLARE(void, list_beside, (texel_list * list, local_index face, const triangle2 *triangle, int side));
