#include "app/cores.h"
#include "store/machine.h"
#include <math.h>
#include <sched.h>

enum { MOST_CORES = 8192 };

unsigned cores_allowed(void)
{
    cpu_set_t mask[MOST_CORES / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof mask, mask) != 0)
        return 1;
    return (unsigned)fmax(1, fmin(CPU_COUNT_S(sizeof mask, mask), round(machine_core_quota())));
}
