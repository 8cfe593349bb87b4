/* A checkpoint's folder, whose files rank 0 alone lists and deletes. docs/cluster.md describes the files. */
#pragma once
#include "store/driver.h"

/* The start of the file that names the run and holds its last seal. The state follows. */
typedef struct manifest {
    char magic[16];
    uint64_t checksum; /* of the fields below */
    uint64_t format;
    char release[16];
    uint64_t settings, input, state_size, state_checksum;
    uint64_t steps; /* at the seal; 0 before the first */
    uint64_t made_folder;
} manifest;

/* A file of the units that one rank saved in one step of one attempt. */
typedef struct journal_name {
    uint64_t step, writer;
} journal_name;

/* What precedes a unit's parts in a journal. */
typedef struct unit_header {
    uint64_t unit, input, size, parts_checksum;
    uint64_t checksum; /* of the above, the run and the step */
} unit_header;

typedef struct checkpoint {
    task *task;
    int folder, lock; /* descriptors, or -1 */
    manifest *manifest;
    bool has_manifest, is_resumed;
    uint64_t identity, writer;
    error_info after_cancel; /* a failure to save, which the cancel would hide */

    uint64_t step, digest, damaged;
    int journal; /* -1 until the step's first commit */
    uint64_t journal_size;

    store *saved; /* where earlier attempts put the units of the step, in a bin for each; or NULL */

    /* The unit in hand: room for its header, then its parts. */
    unit_header unit;
    char *bytes;
    size_t size, capacity;
} checkpoint;

typedef struct file_name {
    char text[96];
} file_name;

file_name journal_file(const checkpoint *checkpoint, journal_name journal);

/* Collective. The step's journals, in `arena`; NULL after a failure. */
journal_name *list_journals(checkpoint *checkpoint, uint64_t step, arena *arena, size_t *count);

/* Deletes the journals up to `last_step` that are not needed. */
void delete_journals(const checkpoint *checkpoint, uint64_t last_step, const saved_step *needed,
                     size_t count);

uint64_t checkpoint_hash(uint64_t seed, const void *bytes, size_t size);

/* Records errno as the failure. It outranks a cancel, which would tell the user that all is saved. */
void checkpoint_cannot(checkpoint *checkpoint, const char *action);
void checkpoint_refuse(const checkpoint *checkpoint, const char *reason);

/* For rank 0, with the folder open. False on failure, which another run's lock is too. */
bool checkpoint_lock(checkpoint *checkpoint);
void checkpoint_unlock(checkpoint *checkpoint);
