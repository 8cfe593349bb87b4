/* Memory straight from the system, in huge pages: small ones cost a tenth of a run in page faults. */
#pragma once
#include <stddef.h>
#include <sys/mman.h>

#define HUGE_PAGE_SIZE ((size_t)2 << 20)

static inline size_t round_up(size_t size, size_t step)
{
    return (size + step - 1) / step * step;
}

/* `size` is a multiple of HUGE_PAGE_SIZE. Pages are not resident until touched, and munmap frees them. NULL
 * on failure. */
void *pages_map(size_t size);
