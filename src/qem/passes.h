#pragma once
#include "qem/kernel.h"

/* qem_simplify without its measuring. */
bool run_passes(mesh *cluster, const qem_options *options, arena *scratch);

/* Its parts, for an open kernel. The last stores the patch, and is false when the arena has failed. */
void begin_passes(kernel *kernel);
void take_passes(kernel *kernel);
bool finish_passes(kernel *kernel);
