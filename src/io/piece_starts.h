/* Where each piece's faces or vertices start, in a file that repeats what pieces share. */
#pragma once
#include "mesh/sort.h"
#include "team/pieces.h"

typedef enum counted { COUNT_FACES, COUNT_VERTICES } counted;

/* Collective; agrees inside. The values, one for each of this rank's pieces, are in the team's scratch. */
const keyed *piece_starts(piece_set *set, counted what);
