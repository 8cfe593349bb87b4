#pragma once
#include "qem/kernel.h"

/* Costs the candidates. Where the texture and the seams would make the pass much costlier than the shape
 * alone does, their weight is lowered, or the triangles that they hold would be taken from the shape. */
void cost_with_texture_weighed(kernel *kernel, bool retry);
