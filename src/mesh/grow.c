#include "mesh/grow.h"
#include <stdlib.h>

bool grow_array(void *items, size_t *capacity, size_t count, size_t item_size, error_info *error)
{
    const size_t wanted = count + count / 2 + 16;
    void *grown = reallocarray(*(void **)items, wanted, item_size);
    if (!grown)
        return !fail(error, WHITTLE_NO_MEMORY, "out of memory: %zu items of %zu bytes do not fit", wanted,
                     item_size);
    *(void **)items = grown;
    *capacity = wanted;
    return true;
}
