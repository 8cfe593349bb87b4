#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct keyed {
    uint64_t key, value;
} keyed;

/* A stable sort by key in linear time. `spare` has room for `count` items. */
void sort_keyed(keyed *items, keyed *spare, size_t count);
