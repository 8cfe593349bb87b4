/* Numbers of any type that a file may have, and their conversion. */
#pragma once
#include "mesh/layout.h"
#include <stddef.h>

/* A scalar_type, or one of these two, which no attribute has. */
typedef unsigned number_type;
enum { NUMBER_INT64 = SCALAR_FLOAT64 + 1, NUMBER_UINT64, NUMBER_TYPE_COUNT };

static inline size_t number_size(number_type type)
{
    return (const uint8_t[NUMBER_TYPE_COUNT]){1, 1, 2, 2, 4, 4, 4, 8, 8, 8}[type];
}

static inline bool number_is_real(number_type type)
{
    return type == SCALAR_FLOAT32 || type == SCALAR_FLOAT64;
}

/* `count` groups of `length` values, `stride` bytes apart, in this machine's byte order but unaligned. */
typedef struct value_column {
    char *values;
    size_t count, stride;
    uint32_t length;
    number_type type;
    uint32_t *lengths; /* for a list whose rows may differ, theirs; its groups are then single values */
} value_column;

/* Each converts all of a column's values, to places `step` items apart. Integers keep their low bits. */
void column_to_floats(const value_column *from, float divisor, float *to, size_t step);
void column_to_doubles(const value_column *from, double *to, size_t step);
void column_to_words(const value_column *from, uint32_t *to, size_t step);
void column_to_longs(const value_column *from, uint64_t *to);
void column_swap_bytes(const value_column *from);

/* One value of a file, such as a list's length. */
double number_at(const char *at, number_type type, bool swapped);
