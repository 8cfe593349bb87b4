/* What reading a file tells beside its mesh: counts, layouts, extras, warnings, or a failure.
 *
 * Each file is read as if it were the only one. All ranks then merge the summaries in the files' order, so
 * numbers, labels and messages do not depend on which rank read what. */
#pragma once
#include "load/loader.h"

/* This rank's, of one batch of files. Starts as all zeroes but for the task. */
typedef struct summaries {
    task *task;
    char *bytes;
    size_t size, capacity;
    size_t open; /* where the summary of the file being read begins */
} summaries;

void summary_begin(summaries *own);
/* `image` is the path of the image that it is about, or NULL. Each image is warned of once. */
void summary_add_warning(summaries *own, const char *message, const char *image);
void summary_end(summaries *own, const source *source, uint64_t triangles, const error_info *error);

/* Collective. Merges the next `count` files into the loader. The first that could not be read fails the task.
 */
void summaries_merge(summaries *own, loader *loader, uint32_t count);
