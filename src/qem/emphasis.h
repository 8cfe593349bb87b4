/* The user's say in where triangles go: an importance field, and a weight on curvature. */
#pragma once
#include "qem/costs.h"

void lock_important_points(patch *patch, const mesh *mesh, const attribute *importance);

/* Raises or lowers the candidates' costs. */
void emphasise(const patch *patch, const qem_options *options, candidates *candidates);
