#pragma once
#include "qem/patch.h"

/* Adds the checks that the options ask for to a patch that was just loaded from `mesh`. They live in `arena`.
 * False when that has failed. */
bool open_checks(patch *patch, const mesh *mesh, const qem_options *options, arena *arena);
