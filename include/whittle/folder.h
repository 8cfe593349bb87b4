/* Folders for a program that keeps or publishes what the library makes, as `whittle view` does. */
#ifndef WHITTLE_FOLDER_H
#define WHITTLE_FOLDER_H

#include "job.h"
#include <stddef.h>

/* Makes a folder that only this user can enter, in the job's scratch folder, and puts its path in the `size`
 * bytes of `path`. The caller removes it. Collective: all ranks get the same path. `outcome` may be NULL. */
WHITTLE_API whittle_status whittle_make_scratch_folder(const whittle_job *job, char *path, size_t size,
                                                       whittle_outcome *outcome);

/* Copies `count` open files into `folder`, which is made if need be, under plain `names`: all of them, or
 * none. The first gets its name last. Not collective. `outcome` may be NULL. */
WHITTLE_API whittle_status whittle_fill_folder(const char *folder, const char *const *names,
                                               const int *descriptors, size_t count,
                                               whittle_outcome *outcome);

#endif
