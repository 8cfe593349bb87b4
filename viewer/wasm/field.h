/* The field or label that is shown in place of the vertices' colours, and the values met so far. */
#pragma once
#include <whittle/cut.h>

enum { LISTED_LABELS = 64 };

typedef struct shown_field {
    const whittle_cut_attribute *attribute; /* NULL for none */
    uint32_t components;                    /* of several attributes in a row, the length is shown */
    double base;                            /* the first value; floats hold the differences from it */
    double low, high;                       /* inverted until there is a value */
    double labels[LISTED_LABELS + 1];       /* the last only tells that there are more */
    uint32_t label_count;
} shown_field;

shown_field field_of(const whittle_cut_attribute *attribute, uint32_t components);
double field_value(const shown_field *field, const whittle_cut_word *row);

/* Notes a vertex's value, and gives its word for the shader: a label's colour, or the bits of the value less
 * `base`. Those are all set where the value is not finite. */
uint32_t field_word(shown_field *field, const whittle_cut_word *row);

/* sRGB and alpha, a byte each, red lowest. */
uint32_t label_color(double label);
