/* Decodes a page into blocks of texels, as src/hierarchy/shading.ts fetches them. A texel is four words.
 *
 * A meshlet lies within one block: its vertices, its triangles (a word each, a byte a corner), and then a
 * header for each piece, which is the meshlet's triangles of one material.
 * - Vertex: x, y, z on the grid, and RGBA or the shown field's word. With normals or texture coordinates,
 *   a second texel: u, v, normal x and y, normal z.
 * - Header: texels back to the vertices, words back to the triangles, triangles | level << 16, and the error
 *   in steps. */
#pragma once
#include "field.h"
#include "meshlet.h"

enum { BLOCK_TEXELS = 1024 };

typedef struct piece {
    uint32_t cluster, texel, material, triangles;
} piece;

/* Starts as all zeroes. Its arrays are reused from page to page. */
typedef struct packed_page {
    double atlas_frame[4]; /* given: the corner and size of the atlas within the texture of all atlases */
    uint32_t *words;
    piece *pieces;
    double lower[3], upper[3]; /* of its own meshlets, in model units */
    uint32_t texel_count, piece_count, block_capacity, piece_capacity;
} packed_page;

/* Decodes through `source`. */
whittle_cut_status pack_page(meshlet *source, shown_field *field, const whittle_cut_page *page,
                             packed_page *packed);
