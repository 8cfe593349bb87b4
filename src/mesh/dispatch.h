/* Choosing the instruction set at run time.
 *
 * A file named *.lanes.c is compiled once for each instruction set. It defines its entry points as
 * LANES_NAME(f); a header declares them with LANES_DECLARE, and callers use LANES_PICK(f)(...). */
#pragma once
#include <stdbool.h>

/* False where the processor lacks AVX2 or FMA, or the variable WHITTLE_PORTABLE is set. */
bool lanes_use_avx2(void);

#ifdef __x86_64__
#define LANES_DECLARE(result, name, parameters) result name##_portable parameters, name##_avx2 parameters
#define LANES_PICK(name) (lanes_use_avx2() ? name##_avx2 : name##_portable)
#else
#define LANES_DECLARE(result, name, parameters) result name##_portable parameters
#define LANES_PICK(name) name##_portable
#endif

#ifdef LANES_AVX2
#define LANES_NAME(name) name##_avx2
#else
#define LANES_NAME(name) name##_portable
#endif
