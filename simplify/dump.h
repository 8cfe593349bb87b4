/* A picture of a round, as a mesh file. */
#pragma once
#include "simplify/goal.h"

/* Collective. Makes the folder if it is missing, and refuses one that cannot be written.
 * Accepts NULL. */
whittle_status dump_prepare(task *task, const char *folder);

/* Collective. Writes the chunks that a round left into the goal's folder, each in a colour of
 * its own, with the locked vertices black. */
whittle_status dump_round(distributed_mesh *result, const simplify_goal *goal, uint32_t round);
