/* The tiles' materials. A baked one shows its tile's own atlas. The others keep the input's images, which lie
 * once in the tileset's folder. */
#pragma once
#include "bake/textured_mesh.h"
#include "io/tileset/content.h"
#include "io/tileset/folder.h"

/* Starts as all zeroes. */
typedef struct tile_materials {
    json_t *by_label;     /* each is glTF's, or null */
    uint32_t baked_count; /* of the first labels, whose textures are numbers of maps */
    uint32_t map_count;
    extras kept;         /* the others' textures, with the images' bytes */
    extras linked;       /* the same, with the images' places as a tile names them */
    json_t *image_names; /* within the folder; NULL if there are none */
} tile_materials;

/* Collective. `plan` is NULL if nothing is baked. Close them after a failure too. */
whittle_status materials_open(tile_materials *materials, task *task, const extras *input,
                              const bake_plan *plan, const whittle_files *files);
void materials_close(tile_materials *materials);

/* Local. encode_tile with these materials, and the file of each map where the mesh has an atlas. */
bool encode_with_materials(task *task, const tile_materials *materials, tile_content content,
                           const encoded_image *maps, const whittle_files *files, encoded_tile *encoded);

/* Local. Writes this rank's share of the kept images. */
void materials_write_images(const tile_materials *materials, tileset_folder *folder);
