/* Each power in IEC 61966-2-1 is smooth in the fourth root of its base, so a short polynomial there does.
 * The terms are least-squares fits at Chebyshev points, constrained to 1 at 1. */
#include "io/srgb.h"
#include "mesh/simd.h"
#include <string.h>

SIMD_INLINE simd polynomial_of_root(simd base, const float *terms, size_t count)
{
    const simd from_one = simd_sqrt(simd_sqrt(base)) - 1;
    simd sum = simd_of(terms[0]);
    for (size_t i = 1; i < count; i++)
        sum = sum * from_one + terms[i];
    return sum * from_one + 1;
}

SIMD_INLINE simd encode(simd linear)
{
    static const float terms[] = {0.0598739156F,  0.0748454915F, 0.0735832528F,
                                  -0.0461147639F, 0.557593755F,  1.66675369F};
    const simd power = polynomial_of_root(linear, terms, sizeof terms / sizeof *terms);
    return simd_select(linear > 0.0031308F, 1 + 1.055F * (power - 1), 12.92F * linear);
}

SIMD_INLINE simd decode(simd encoded)
{
    static const float terms[] = {-0.0267240174F, 0.012771833F, -0.0663979948F, 0.479748342F, 1.59999154F};
    const simd base = 1 + (encoded - 1) / 1.055F;
    const simd power = base * base * polynomial_of_root(base, terms, sizeof terms / sizeof *terms);
    return simd_select(encoded > 0.04045F, power, encoded / 12.92F);
}

SIMD_INLINE void convert_run(float *values, size_t count, bool encoding)
{
    simd run = {0};
    memcpy(&run, values, count * sizeof *values);
    run = simd_min(simd_keep(run > 0, run), simd_of(1)); /* NaN becomes 0 */
    run = encoding ? encode(run) : decode(run);
    memcpy(values, &run, count * sizeof *values);
}

SIMD_INLINE void convert(float *values, size_t count, bool encoding)
{
    for (; count >= SIMD_WIDTH; count -= SIMD_WIDTH, values += SIMD_WIDTH)
        convert_run(values, SIMD_WIDTH, encoding);
    convert_run(values, count, encoding);
}

void SIMD_NAME(srgb_from_linear)(float *values, size_t count)
{
    convert(values, count, true);
}

void SIMD_NAME(srgb_to_linear)(float *values, size_t count)
{
    convert(values, count, false);
}
