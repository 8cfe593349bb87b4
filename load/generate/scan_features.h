/* A scan's small features: holes, handles, tunnels, thin sheets and small components. */
#pragma once
#include "load/generate/scan_tile.h"

/* Adds their faces, and flags what the ground must leave out. None touches the tile's border. */
void scan_features_add(scan_tile *tile);
