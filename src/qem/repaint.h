/* What a collapse does to attributes. */
#pragma once
#include "qem/sides.h"

/* Gives the merged point its values. Refuses, changing nothing, if a texture triangle would flip and
 * may not. */
LANES_DECLARE(bool, repaint, (patch * patch, edge edge, quad place, bool may_flip));
