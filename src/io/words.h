/* Filling rows of attributes, and the numbers that fields and labels stand for. */
#pragma once
#include "mesh/layout.h"
#include "mesh/rounding.h"
#include <math.h>
#include <string.h>

/* Copies the first row over the next `count - 1`. */
static inline void repeat_row(const layout *layout, attribute_word *rows, size_t count)
{
    for (size_t done = 1; done < count; done *= 2)
        memcpy(rows + done * layout->width, rows,
               (done < count - done ? done : count - done) * layout->width * sizeof *rows);
}

/* Whether only its name tells it from others of its kind. */
static inline bool is_named_data(const attribute *attribute)
{
    return attribute->kind == ATTRIBUTE_FIELD || attribute->kind == ATTRIBUTE_LABEL;
}

static inline bool label_is_signed(const attribute *label)
{
    return label->stored == SCALAR_INT8 || label->stored == SCALAR_INT16 || label->stored == SCALAR_INT32;
}

static inline double number_from_words(const attribute *scalar, const attribute_word *words)
{
    if (scalar->kind != ATTRIBUTE_FIELD)
        return label_is_signed(scalar) ? (double)(int32_t)words->label : words->label;
    return (double)words[0].real + (scalar->width > 1 ? words[1].real : 0);
}

static inline void words_from_number(const attribute *scalar, double number, attribute_word *words)
{
    if (scalar->kind != ATTRIBUTE_FIELD) {
        words->label = fabs(number) < 0x1p62 ? (uint32_t)(int64_t)number : 0;
        return;
    }
    words[0].real = (float)number;
    if (scalar->width > 1)
        words[1].real = isfinite(words[0].real) ? (float)(number - round_to_float(number)) : 0;
}

/* One value of an attribute, as a little-endian file holds it. A colour as an integer runs to the largest. */
static inline void put_scalar(const attribute *attribute, const attribute_word *words, scalar_type type,
                              void *to)
{
    uint32_t bits = words->label;
    if (attribute->kind == ATTRIBUTE_COLOR && type != SCALAR_FLOAT32) {
        const float level = words->real > 0 ? (words->real < 1 ? words->real : 1) : 0;
        bits = (uint32_t)(level * (type == SCALAR_UINT8 ? 255.0f : 65535.0f) + 0.5f);
    }
    if (type == SCALAR_FLOAT64)
        memcpy(to, &(double){number_from_words(attribute, words)}, sizeof(double));
    else if (type >= SCALAR_INT32)
        memcpy(to, &bits, sizeof(uint32_t));
    else if (type >= SCALAR_INT16)
        memcpy(to, &bits, sizeof(uint16_t));
    else
        *(char *)to = (char)bits;
}

/* Scales a normal to unit length; one that is as near as floats get keeps its bits. False if it has no
 * direction. */
static inline bool normalize_words(attribute_word words[3])
{
    const double x = words[0].real, y = words[1].real, z = words[2].real, square = x * x + y * y + z * z;
    if (!(square > 0 && isfinite(square)))
        return false;
    if (fabs(square - 1) < 1e-6)
        return true;
    const double scale = 1 / sqrt(square);
    for (int axis = 0; axis < 3; axis++)
        words[axis].real = (float)(words[axis].real * scale);
    return true;
}
