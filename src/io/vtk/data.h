/* The data of a VTK file's points and cells, and of the file as a whole. */
#pragma once
#include "io/vtk/piece.h"

#define VTK_COMPONENT_NAMES "the names of components"

/* Whether an open array has `rows` tuples. More are named as an omission. */
bool check_rows(const vtk_piece *piece, const vtk_array *array, uint64_t rows);

/* Gives an open array its attribute, or names it as an omission. Collective, the first time. */
void piece_add_data(vtk_piece *piece, vtk_data data);

/* In the task's scratch arena. NULL where the layout is empty, and on failure. */
attribute_word *piece_read_rows(vtk_piece *piece, bool of_cells, uint64_t first, size_t count);

/* Small arrays of the whole file, such as a time or a coordinate system, are kept as comments of the form
 * "FieldData TYPE COMPONENTS NAME = VALUES". The strings of VTK_COMMENTS are comments as they stand. */
#define VTK_FIELD_KEYWORD "FieldData"
#define VTK_COMMENTS "Comments"
enum { VTK_MAX_FIELD_VALUES = 64, VTK_MAX_FIELD_BYTES = 1 << 20 };

void keep_field_numbers(source *source, vtk_array *array);
/* Each string of `text` ends in a zero. */
void keep_field_strings(source *source, const char *name, const char *text, size_t size);
