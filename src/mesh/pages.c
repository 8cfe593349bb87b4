#include "mesh/pages.h"
#include <stdint.h>

void *pages_map(size_t size)
{
    /* Only aligned ranges get huge pages, so map one more and trim. */
    char *wide =
        mmap(NULL, size + HUGE_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (wide == MAP_FAILED)
        return NULL;
    const size_t head = round_up((uintptr_t)wide, HUGE_PAGE_SIZE) - (uintptr_t)wide;
    if (head)
        munmap(wide, head);
    munmap(wide + head + size, HUGE_PAGE_SIZE - head);
    madvise(wide + head, size, MADV_HUGEPAGE);
    return wide + head;
}
