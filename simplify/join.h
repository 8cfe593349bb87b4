/* Closing the cracks of a whole mesh, before it is simplified. */
#pragma once
#include "simplify/goal.h"

/* Collective. Replaces `mesh`, and gives the number of joins. */
uint64_t join_cracks(distributed_mesh *mesh, const simplify_goal *goal);
