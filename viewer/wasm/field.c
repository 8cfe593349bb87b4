#include "field.h"
#include <math.h>

enum { LAST_INTEGER_TYPE = 5 }; /* of `source_type`; the even ones up to it are signed */

shown_field field_of(const whittle_cut_attribute *attribute, uint32_t components)
{
    return (shown_field){attribute, components, .low = INFINITY, .high = -INFINITY};
}

static double scalar(const whittle_cut_attribute *attribute, const whittle_cut_word *row)
{
    const whittle_cut_word *words = row + attribute->offset;
    if (attribute->kind == WHITTLE_CUT_FIELD)
        return (double)words[0].real + (attribute->width > 1 ? words[1].real : 0);
    const bool is_signed = attribute->source_type <= LAST_INTEGER_TYPE && attribute->source_type % 2 == 0;
    return is_signed ? (double)(int32_t)words->label : (double)words->label;
}

double field_value(const shown_field *field, const whittle_cut_word *row)
{
    double value = scalar(field->attribute, row);
    for (uint32_t i = 1; i < field->components; i++)
        value = hypot(value, scalar(field->attribute + i, row));
    return value;
}

static void list_label(shown_field *field, double label)
{
    if (field->label_count > LISTED_LABELS)
        return;
    for (uint32_t i = 0; i < field->label_count; i++)
        if (field->labels[i] == label)
            return;
    field->labels[field->label_count++] = label;
}

uint32_t field_word(shown_field *field, const whittle_cut_word *row)
{
    const double value = field_value(field, row);
    if (field->attribute->kind != WHITTLE_CUT_FIELD) {
        list_label(field, value);
        return label_color(value);
    }
    if (!isfinite(value))
        return UINT32_MAX;
    field->base = field->low > field->high ? value : field->base;
    field->low = fmin(field->low, value);
    field->high = fmax(field->high, value);
    return (whittle_cut_word){.real = (float)(value - field->base)}.label;
}

/* Steps of the golden angle keep near numbers far apart in hue, and three brightnesses part the rest. */
uint32_t label_color(double label)
{
    const float hue = (float)((uint32_t)(int64_t)label * 2654435769u) * 0x1p-32f;
    const float middle = 180 - 25 * (float)((uint32_t)(int64_t)label % 3);
    uint32_t color = 0xffu << 24;
    for (uint32_t channel = 0; channel < 3; channel++) {
        const float turns = hue + (float)channel / 3, wave = 4 * fabsf(turns - rintf(turns)) - 1;
        color |= (uint32_t)(middle + 75 * wave) << 8 * channel;
    }
    return color;
}
