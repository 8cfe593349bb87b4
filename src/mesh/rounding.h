#pragma once
#include <math.h>

/* The nearest multiple of `step`. With a power of two, decoders give it back exactly. */
static inline double on_grid(double value, double step)
{
    return rint(value / step) * step;
}

/* The nearest float, as a double. Use this, never a bare cast: where GCC 12 vectorises a conversion from
 * double to float and back, it drops both, and the value is not rounded at all. */
static inline double round_to_float(double value)
{
    float rounded = (float)value;
    __asm__("" : "+r"(rounded)); /* hides where it came from, without a trip through memory */
    return rounded;
}
