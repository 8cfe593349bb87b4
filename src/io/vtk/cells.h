/* The cells of a VTK file, as runs of faces. */
#pragma once
#include "io/vtk/piece.h"

enum { VTK_MAX_CELL = 1 << 17 }; /* points of a strip; vtkStripper makes up to 100,002 */

typedef enum skipped_cells {
    SKIPPED_LINES,
    SKIPPED_SHORT,
    SKIPPED_GHOSTS,
    SKIPPED_HIDDEN,
    SKIPPED_KINDS
} skipped_cells;

typedef struct cell_reader {
    vtk_piece *piece;
    cell_list *list;
    uint64_t first_point, first_key; /* among those of all pieces and lists */
    uint64_t skipped[SKIPPED_KINDS]; /* on this rank */
} cell_reader;

/* Gives up to RUN_TRIANGLES cells of the list to the loader. */
void read_cells(cell_reader *reader, uint64_t first, size_t count);

#define VTK_LINES "cells that are points or lines"

/* Collective. */
void omit_skipped_cells(source *source, cell_reader *reader);
