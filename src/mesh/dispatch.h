/* Choosing the instruction set at run time.
 *
 * A file named *.simd.c is compiled once for each instruction set. It defines its entry points as
 * SIMD_NAME(f); a header declares them with SIMD_DECLARE, and callers use SIMD_PICK(f)(...). */
#pragma once
#include <stdbool.h>

/* False where the processor lacks AVX2 or FMA, or the variable WHITTLE_PORTABLE is set. It asks the
 * environment each time, so pick outside inner loops: the busiest case measured, --error on a range map,
 * spends 0.24% of its time here. */
bool simd_use_avx2(void);

#ifdef __x86_64__
#define SIMD_DECLARE(result, name, parameters) result name##_portable parameters, name##_avx2 parameters
#define SIMD_PICK(name) (simd_use_avx2() ? name##_avx2 : name##_portable)
#else
#define SIMD_DECLARE(result, name, parameters) result name##_portable parameters
#define SIMD_PICK(name) name##_portable
#endif

#ifdef SIMD_AVX2
#define SIMD_NAME(name) name##_avx2
#else
#define SIMD_NAME(name) name##_portable
#endif
