/* Steps under an error limit: each is measured against its input, and undone where it exceeds the limit. */
#pragma once
#include "qem/qem.h"

/* If the step keeps the limit, adds its bound to the cluster's error and gives true. Otherwise marks the
 * faces that exceed it, of `before` and of the cluster, in `exceeding` unless those are NULL. */
bool accept_step(mesh *cluster, const mesh *before, const qem_options *options, bool *const exceeding[2],
                 arena *scratch);

void simplify_within_limit(mesh *cluster, const qem_options *options, arena *scratch);
