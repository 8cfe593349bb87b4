/* One tile as a meshopt-compressed GLB in memory. */
#pragma once
#include "io/extras.h"
#include "mesh/mesh.h"
#include "mesh/record.h"
#include <whittle/files.h>

typedef struct tile_content {
    const mesh *mesh;
    double step; /* of the grid that its positions lie on; 0 if they are floats */
    /* A new glTF material for a label of the mesh, whose textures it adds to `extras`; NULL for none. An
     * image's record has a "uri", or a "byteOffset" and a "byteLength" in `images`. */
    json_t *(*material_of)(void *context, uint32_t label, extras *extras);
    void *context;
    record images;
} tile_content;

typedef struct encoded_tile {
    record glb;
    box bounds;           /* of the positions as they are stored */
    double rounded_by;    /* where the tile spans too many steps of the grid */
    uint64_t lost_values; /* of fields and labels, which a float could not hold */
} encoded_tile;

/* Local. The bytes are in the task's scratch arena. False on failure. */
bool encode_tile(task *task, const tile_content *content, const whittle_files *files, encoded_tile *encoded);

/* The finest grid on which a tile with these bounds is stored exactly. */
double finest_step(const box *bounds);
