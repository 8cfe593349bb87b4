#pragma once
#include <stddef.h>
#include <stdint.h>

/* Bytes with a place in a sequence that does not depend on which rank made them. */
typedef struct parcel {
    uint64_t order;
    size_t size;
    void *bytes; /* aligned to 8 */
} parcel;

typedef struct parcels {
    parcel *items;
    size_t count;
} parcels;
