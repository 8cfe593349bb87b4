/* What the host, its cgroups and a scheduler allow this process. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

size_t machine_resident_bytes(void);
uint64_t machine_peak_bytes(void);

/* How much more memory the job's processes on this host may take together. */
uint64_t machine_free_memory(void);

/* The cgroups' quota of processor time, in cores; INFINITY if there is none. */
double machine_core_quota(void);

typedef struct disk {
    bool writable, in_memory;
    uint64_t free_bytes;
} disk;

/* If the folder is not writable, errno says why. */
disk machine_disk(const char *folder);
