/* Turning a mesh upright. */
#pragma once
#include "io/gltf/affine.h"
#include "store/distributed_mesh.h"
#include <whittle/files.h>

/* Collective. Turns positions, normals and tangents about the origin, so that `up` becomes +Y. No value is
 * rounded, since axes only change places and signs. */
whittle_status turn_to_y_up(distributed_mesh *mesh, whittle_up up);

/* Local. */
affine turn_as_matrix(whittle_up up);
