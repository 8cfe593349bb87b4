/* Refusing a public struct that this library does not know; whittle/status.h has the rule. */
#pragma once
#include "mesh/error.h"
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>

static inline bool check_version(error_info *error, const char *type, uint64_t version,
                                 const uint64_t *reserved, size_t bytes)
{
    if (version > WHITTLE_INTERFACE_VERSION)
        fail(error, WHITTLE_BAD_OPTIONS,
             "%s has version %" PRIu64
             ", but this library's is %d: start it from its defaults call, or use a newer library",
             type, version, WHITTLE_INTERFACE_VERSION);
    for (size_t i = 0; i < bytes / sizeof *reserved; i++)
        if (reserved[i])
            fail(error, WHITTLE_BAD_OPTIONS,
                 "%s has a reserved word that is not 0: start it from its defaults call, or use a newer "
                 "library",
                 type);
    return error->status == WHITTLE_OK;
}

/* False after any failure, this or an earlier one. */
#define CHECK_VERSION(error, type, given)                                                                    \
    check_version(error, #type, (given)->version, (given)->reserved, sizeof(given)->reserved)
