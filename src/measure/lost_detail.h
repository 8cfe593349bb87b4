/* What simplifying does to colours, normals and kept textures, as a length that selection can project. */
#pragma once
#include "mesh/mesh.h"

/* Whether a mesh of this layout can lose any. */
bool shows_detail(const layout *layout);

/* The size of the largest detail of `fine` that `coarse`, which has the same layout, shows wrongly. A face
 * counts with its whole size where the difference is plain to see, and in proportion where it is fainter. It
 * is an estimate, and 0 when `scratch` has failed. */
double lost_detail(const mesh *fine, const mesh *coarse, arena *scratch);
