/* A picture of a round, as a mesh file. */
#pragma once
#include "pipeline/simplify_options.h"

/* Collective; agrees inside. Makes the folder if it is missing, and refuses one that cannot be written.
 * Accepts NULL. */
whittle_status dump_prepare(team *team, const char *folder);

/* Collective; agrees inside. Writes the pieces that a round left into the goal's folder, each in a colour of
 * its own, with the locked vertices black. */
whittle_status dump_round(piece_set *result, const simplify_goal *goal, uint32_t round);
