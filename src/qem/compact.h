#pragma once
#include "qem/patch.h"

/* Ends a pass: drops the merged points and their faces. The fans are stale until rebuilt. */
void patch_compact(patch *patch);
