/* Making a tile of a scan: its features first, and then the ground around them. */
#pragma once
#include "load/generate/scan_tile.h"

/* Fills in all after `counting`. Then `splits` faces, at most all, each get a vertex in the middle, which
 * adds two faces. The mesh has no attributes yet. False on failure. */
bool scan_tile_make(scan_tile *tile, const layout *layout, uint32_t splits, arena *arena);
