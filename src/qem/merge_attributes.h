/* What a collapse does to attributes. */
#pragma once
#include "qem/wedges.h"

/* Gives the merged point its values. Refuses, changing nothing, if a texture triangle would flip and
 * may not. */
SIMD_DECLARE(bool, merge_attributes, (patch * patch, edge edge, float4 place, bool may_flip));
