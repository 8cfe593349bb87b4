/* Steps under an error limit: each is measured against its input, and undone where it strays. */
#pragma once
#include "qem/qem.h"

/* Undoes a step. `before` is a copy of what the cluster was. */
void undo_step(mesh *cluster, const mesh *before);

/* If the step keeps the limit, adds its bound to the cluster's error and gives true. Otherwise marks the
 * faces that stray, of `before` and of the cluster, in `strayed` unless those are NULL. */
bool accept_step(mesh *cluster, const mesh *before, const qem_options *options, bool *const strayed[2],
                 arena *scratch);

void simplify_within_limit(mesh *cluster, const qem_options *options, arena *scratch);
