#include "io/columns.h"
#include <math.h>
#include <string.h>

#define TYPE_CASE(label, action, stored)                                                                     \
    case label:                                                                                              \
        action(stored);                                                                                      \
        break;

#define FOR_TYPE(type, action)                                                                               \
    switch (type) {                                                                                          \
        TYPE_CASE(SCALAR_INT8, action, int8_t)                                                               \
        TYPE_CASE(SCALAR_UINT8, action, uint8_t)                                                             \
        TYPE_CASE(SCALAR_INT16, action, int16_t)                                                             \
        TYPE_CASE(SCALAR_UINT16, action, uint16_t)                                                           \
        TYPE_CASE(SCALAR_INT32, action, int32_t)                                                             \
        TYPE_CASE(SCALAR_UINT32, action, uint32_t)                                                           \
        TYPE_CASE(SCALAR_FLOAT32, action, float)                                                             \
        TYPE_CASE(SCALAR_FLOAT64, action, double)                                                            \
        TYPE_CASE(NUMBER_INT64, action, int64_t)                                                             \
    default:                                                                                                 \
        action(uint64_t);                                                                                    \
    }

/* Uses `column`, `to` and `step`, and the expression CONVERTED of `value`. */
#define CONVERT_ALL(stored)                                                                                  \
    for (size_t item = 0; item < column.length; item++)                                                      \
        for (size_t group = 0; group < column.count; group++) {                                              \
            stored value;                                                                                    \
            memcpy(&value, column.values + group * column.stride + item * sizeof value, sizeof value);       \
            to[(group * column.length + item) * step] = CONVERTED;                                           \
        }

/* A number that is not whole becomes an index that no file has. */
static inline int64_t whole(double value)
{
    return fabs(value) < 0x1p63 && (double)(int64_t)value == value ? (int64_t)value : INT64_MIN;
}

#define WHOLE(value)                                                                                         \
    _Generic(value, float : whole((double)(value)), double : whole((double)(value)), default : (value))

void column_to_floats(const value_column *from, float divisor, float *to, size_t step)
{
    const value_column column = *from;
#define CONVERTED (divisor == 1 ? (float)value : (float)value / divisor)
    FOR_TYPE(column.type, CONVERT_ALL)
#undef CONVERTED
}

void column_to_doubles(const value_column *from, double *to, size_t step)
{
    const value_column column = *from;
#define CONVERTED (double)value
    FOR_TYPE(column.type, CONVERT_ALL)
#undef CONVERTED
}

void column_to_words(const value_column *from, uint32_t *to, size_t step)
{
    const value_column column = *from;
    if (column.length == 3 && step == 1 && (column.type == SCALAR_INT32 || column.type == SCALAR_UINT32)) {
        for (size_t face = 0; face < column.count; face++)
            memcpy(to + 3 * face, column.values + face * column.stride, sizeof(uint32_t[3]));
        return;
    }
#define CONVERTED (uint32_t) WHOLE(value)
    FOR_TYPE(column.type, CONVERT_ALL)
#undef CONVERTED
}

void column_to_longs(const value_column *from, uint64_t *to)
{
    const value_column column = *from;
    const size_t step = 1;
#define CONVERTED (uint64_t) WHOLE(value)
    FOR_TYPE(column.type, CONVERT_ALL)
#undef CONVERTED
}

static inline void swap_bytes(char *at, size_t size)
{
    uint64_t bits = 0;
    memcpy(&bits, at, size);
    bits = __builtin_bswap64(bits);
    memcpy(at, (char *)&bits + sizeof bits - size, size);
}

void column_swap_bytes(const value_column *from)
{
    const value_column column = *from;
#define SWAP_ALL(stored)                                                                                     \
    for (size_t group = 0; group < column.count; group++)                                                    \
        for (size_t item = 0; item < column.length; item++)                                                  \
    swap_bytes(column.values + group * column.stride + item * sizeof(stored), sizeof(stored))
    FOR_TYPE(column.type, SWAP_ALL)
}

double number_at(const char *at, number_type type, bool swapped)
{
#define RETURN_VALUE(stored)                                                                                 \
    {                                                                                                        \
        stored value;                                                                                        \
        memcpy(&value, at, sizeof value);                                                                    \
        if (swapped)                                                                                         \
            swap_bytes((char *)&value, sizeof value);                                                        \
        return (double)value;                                                                                \
    }
    FOR_TYPE(type, RETURN_VALUE)
}
