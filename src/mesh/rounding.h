#pragma once

/* The nearest float, as a double. Use this, never a bare cast: where GCC 12 vectorises a conversion from
 * double to float and back, it drops both, and the value is not rounded at all. */
static inline double round_to_float(double value)
{
    float rounded = (float)value;
    __asm__("" : "+r"(rounded)); /* hides where it came from, without a trip through memory */
    return rounded;
}
