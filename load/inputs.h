/* The files that a call's inputs stand for: a folder is its mesh files, @LIST the paths in that file, and a
 * tileset its finest tiles. */
#pragma once
#include "io/tileset/place.h"
#include "store/task.h"
#include <whittle/files.h>

/* Starts as all zeroes. */
typedef struct input_list {
    whittle_files files; /* as given, but with the inputs that were found */
    char *text;          /* their paths, end to end */
    size_t size, capacity;
    tile_place *places; /* of the first inputs, up to the last that is a tile */
    size_t place_count, place_capacity;
    bool has_metadata;  /* a tileset does */
    bool hides_tileset; /* a folder has one beside its mesh files */
    bool holds_output;  /* one of the folders is the output's */
    error_info error;
} input_list;

/* Local. `given` may be NULL. */
void inputs_find(input_list *list, const whittle_files *given);

/* Collective. Threads share a list that was found before they started; of MPI ranks, the first finds it here.
 * The list's error becomes the task's. Gives the files, or NULL if `given` is. */
const whittle_files *inputs_share(task *task, input_list *list, const whittle_files *given);

/* Local. Where a tileset puts input `index` of `files`; NULL if it is no tile of one of the task's lists. */
const tile_place *input_place(const task *task, const whittle_files *files, size_t index);

void inputs_close(input_list *list);
