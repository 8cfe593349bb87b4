#include "mesh/distinct.h"
#include <stdlib.h>

size_t keep_distinct(keyed *pairs, size_t count, arena *scratch)
{
    keyed *spare = ARENA_NEW(scratch, keyed, count);
    size_t kept = 0;
    if (!pairs || !spare)
        return 0;
    sort_keyed(pairs, spare, count);
    for (size_t i = 0; i < count; i++)
        if (!kept || pairs[i].key != pairs[kept - 1].key)
            pairs[kept++] = pairs[i];
    return kept;
}

static int compare_keys(const void *first, const void *second)
{
    const keyed *a = first, *b = second;
    return (a->key > b->key) - (a->key < b->key);
}

keyed *find_key(const keyed *pairs, size_t count, uint64_t key)
{
    return count ? bsearch(&(keyed){key, 0}, pairs, count, sizeof *pairs, compare_keys) : NULL;
}
