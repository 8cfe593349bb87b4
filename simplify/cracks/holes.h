/* Which open sides border the same hole. Joining within a hole only divides it; joining two holes that lie
 * side by side would bridge the surface between them with a handle. */
#pragma once
#include "simplify/cracks/boundary.h"

/* Whether the hole of an arriving side may go on along a leaving side of the same point. Where two holes
 * touch, it passes from one fan of faces to another. */
bool hole_continues(const boundary *boundary, const open_sides *sides, uint32_t arriving, uint32_t leaving);

/* Whether the side's hole has few sides, all in this cluster. */
bool hole_is_small(const boundary *boundary, uint32_t side);

/* Whether two open sides are near each other over the surface, but not along their hole. */
bool would_make_handle(const boundary *boundary, uint32_t side, uint32_t across);
