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
