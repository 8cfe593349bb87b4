/* A tileset's folder, which is whole or absent. Ranks write their files into a hidden folder beside it, which
 * takes its name once all are on the disk. */
#pragma once
#include "io/span.h"
#include "store/task.h"
#include <jansson.h>
#include <limits.h>

#define IMAGES_FOLDER "images"

typedef struct tileset_folder {
    task *task;
    const char *name;                         /* borrowed; as the user gave it */
    char path[PATH_MAX], temporary[PATH_MAX]; /* the first is known to rank 0 alone */
    json_t *written;                          /* the names of this rank's files */
    uint64_t bytes;                           /* likewise, and once it is closed, of all ranks' */
} tileset_folder;

/* Collective. Refuses a folder that cannot be made, that holds anything but a tileset of whittle's, or that
 * holds one of `inputs`, an array of paths on rank 0, or NULL. */
whittle_status folder_check(task *task, const char *name, const json_t *inputs);

/* Collective. Close it after a failure too. */
whittle_status folder_open(tileset_folder *folder, task *task, const char *name);

/* Local. `name` may lie one folder down. */
void folder_put(tileset_folder *folder, const char *name, const void *bytes, size_t size);
void folder_copy(tileset_folder *folder, const char *name, const span *bytes);

/* Collective. Replaces any older tileset, or after a failure on any rank removes the new files. */
whittle_status folder_close(tileset_folder *folder);
