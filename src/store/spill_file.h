/* A rank's spill file, in slots of a block's size.
 *
 * A slot that has been read for the last time is written again, so the file is only as large as the most
 * that it ever held. Punching holes would do as much, but rewriting cached pages is far cheaper than making
 * new ones, and works on every file system. */
#pragma once
#include "mesh/error.h"
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Start as (spill_file){error, folder, .file = -1}. */
typedef struct spill_file {
    error_info *error;  /* borrowed */
    const char *folder; /* borrowed */
    int file;           /* -1 until the first slot is taken */
    uint64_t size, written_bytes;
    uint64_t *free_places;
    size_t free_count, capacity;
} spill_file;

void spill_close(spill_file *spill);

/* Sizes are multiples of HUGE_PAGE_SIZE. All that return a bool give false on failure. */
bool spill_take(spill_file *spill, size_t size, uint64_t *place);
void spill_give_back(spill_file *spill, size_t size, uint64_t place);

bool spill_write(spill_file *spill, const void *bytes, size_t size, uint64_t place);
bool spill_read(const spill_file *spill, void *bytes, size_t size, uint64_t place);

/* Opens a new, empty file in `folder`, for the caller to unlink. Gives -1 with errno set on failure. */
int spill_create(const char *folder, char name[PATH_MAX]);
/* The same without a name, so that nothing is left behind however the process ends. */
int spill_create_nameless(const char *folder);
