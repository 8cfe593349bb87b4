#include "mesh/dispatch.h"
#include <stdlib.h>

bool simd_use_avx2(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
           !getenv("WHITTLE_PORTABLE");
#else
    return false;
#endif
}

/* The first processors with AVX-512 slow their clocks for it, which would cost the rest of the kernel what
 * the wide part gains. They lack VBMI2. */
bool simd_use_avx512(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl") && simd_use_avx2();
#else
    return false;
#endif
}
