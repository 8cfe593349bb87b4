#pragma once
#include "qem/patch.h"

/* The patch's `facing`. Collapses keep it, so a height field stays one. */
LANES_DECLARE(quad, common_facing, (const patch *patch));
