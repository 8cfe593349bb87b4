/* The wrapper that 3D Tiles 1.0 puts around a GLB: a Batched 3D Model. */
#pragma once
#include "io/source.h"

/* For a tile's content. Gives where its glTF starts, which is 0 unless it is a b3dm, and sets `centre` to
 * that one's RTC_CENTER. False on failure, as for the other kinds of tile. */
bool find_gltf_in_tile(const source *source, uint64_t *start, double centre[3]);
