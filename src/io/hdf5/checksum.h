/* The CRC-32 of an array that ranks handle in parts, in any order. A CRC is linear, so that of the whole is
 * the exclusive or of those of the parts, each carried on over the bytes that follow it. */
#pragma once
#include "store/progress.h"
#include <libdeflate.h>
#include <zlib.h>

static inline void checksum_add(uint32_t *sum, const void *bytes, size_t size, uint64_t offset,
                                uint64_t total)
{
    *sum ^= (uint32_t)crc32_combine(libdeflate_crc32(0, bytes, size), 0, (z_off_t)(total - offset - size));
}

/* Collective. Makes each rank's partial sums whole. */
static inline whittle_status checksums_join(task *task, uint32_t *sums, size_t count)
{
    size_t total = 0;
    const uint32_t *all = comm_gather(&task->comm, sums, count, sizeof *sums, &task->scratch, &total);
    for (size_t i = 0; all && i < total; i++)
        sums[i % count] = (i < count ? 0 : sums[i % count]) ^ all[i];
    return task->error.status;
}
