#pragma once
#include "qem/quadrics.h"

/* The full test of moving both ends of `edge` to `place`, face by face: none turns over or loses its area,
 * and no more edges fold. With equal ends it tests moving one point. The patch is left as it was. */
bool moves_without_folding(patch *patch, edge edge, quad place);
