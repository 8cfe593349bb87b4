#pragma once
#include <stddef.h>
#include <stdint.h>

/* Bytes with a place in a sequence that does not depend on which rank made them. */
typedef struct record {
    uint64_t order;
    size_t size;
    void *bytes; /* aligned to 8 */
} record;

typedef struct record_list {
    record *items;
    size_t count;
} record_list;
