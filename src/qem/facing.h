#pragma once
#include "qem/patch.h"

/* The patch's `facing`. Collapses keep it, so a height field stays one. */
SIMD_DECLARE(float4, common_facing, (const patch *patch));
