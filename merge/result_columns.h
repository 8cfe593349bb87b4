/* The arrays of a result, and where in a mesh's rows their values come from. */
#pragma once
#include "store/distributed_mesh.h"
#include <whittle/mesh.h>

/* Neighbouring values of each vertex, or of each face. */
typedef struct result_column {
    const attribute *first; /* of its components */
    uint32_t offset, count; /* the first word in a row, and the values */
    whittle_scalar type;
    char *values;
    size_t stride; /* in bytes */
} result_column;

typedef struct result_columns {
    result_column columns[2 * MAX_ATTRIBUTES];
    uint32_t count;
    uint32_t face_width; /* of a face's row: the words of its fields, and then those of its labels */
    bool is_precise;
} result_columns;

/* Whether a result has it for each vertex. Of each kind without a name, it has one. */
bool stays_with_vertices(const layout *layout, const attribute *attribute);

/* Collective. Lists the named arrays in the order and types of `block`, the input or an empty mesh. */
void columns_choose(result_columns *all, const distributed_mesh *mesh, const whittle_mesh *block);

/* Gives `result` all its arrays, with room for the counts that it has, and completes the list. */
void columns_allocate(result_columns *all, const distributed_mesh *mesh, const whittle_mesh *block,
                      whittle_mesh *result);

/* From `count` rows of `width` words to the result's rows from `first` on. */
void column_fill(const result_column *column, const attribute_word *rows, size_t width, size_t first,
                 size_t count);
