#pragma once
#include "qem/qem.h"

/* qem_simplify without its measuring. `leeway`, unless NULL, is as for guard_open. */
bool run_passes(mesh *cluster, const qem_options *options, const float *leeway, arena *scratch);
