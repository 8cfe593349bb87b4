/* Sharing the pieces of one file among the ranks. */
#pragma once
#include "io/vtk/piece.h"

/* Fills a piece, and opens its arrays. */
typedef void piece_opener(void *context, size_t index, vtk_piece *piece);

/* Collective. Gives this rank's share of the pieces to the loader. A lone piece is opened only once. */
void read_pieces(source *source, size_t count, piece_opener *open, void *context);
