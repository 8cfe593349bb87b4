/* Choosing the instruction set at run time.
 *
 * A file named *.simd.c is compiled once for each instruction set. It defines its entry points as
 * SIMD_NAME(f); a header declares them with SIMD_DECLARE, and callers use SIMD_PICK(f)(...). The files that
 * cmake/core.cmake lists as wide get a third build, with sixteen lanes; the _WIDE forms include that. */
#pragma once
#include <stdbool.h>

/* False where the processor lacks AVX2 or FMA, or the variable WHITTLE_PORTABLE is set. It asks the
 * environment each time, so pick outside inner loops: the busiest case measured, --error on a range map,
 * spends 0.24% of its time here. */
bool simd_use_avx2(void);
bool simd_use_avx512(void);

#ifdef __x86_64__
#define SIMD_DECLARE(result, name, parameters) result name##_portable parameters, name##_avx2 parameters
#define SIMD_PICK(name) (simd_use_avx2() ? name##_avx2 : name##_portable)
#define SIMD_DECLARE_WIDE(result, name, parameters)                                                          \
    SIMD_DECLARE(result, name, parameters), name##_avx512 parameters
#define SIMD_PICK_WIDE(name) (simd_use_avx512() ? name##_avx512 : SIMD_PICK(name))
#else
#define SIMD_DECLARE(result, name, parameters) result name##_portable parameters
#define SIMD_PICK(name) name##_portable
#define SIMD_DECLARE_WIDE SIMD_DECLARE
#define SIMD_PICK_WIDE SIMD_PICK
#endif

#if defined SIMD_AVX512
#define SIMD_NAME(name) name##_avx512
#elif defined SIMD_AVX2
#define SIMD_NAME(name) name##_avx2
#else
#define SIMD_NAME(name) name##_portable
#endif
