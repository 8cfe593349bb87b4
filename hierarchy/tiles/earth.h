/* Places on the WGS 84 ellipsoid. A place is a latitude and a longitude in degrees, and a height in metres; a
 * point is Earth-centred and Earth-fixed, as in EPSG:4978. */
#pragma once
#include "io/gltf/affine.h"

/* From east, north and up at the place, to points. */
affine earth_frame_at(const double place[3]);

void earth_place_of(const double point[3], double place[3]);
