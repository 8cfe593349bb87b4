#include "io/output.h"
#include "pipeline/call.h"
#include "store/file_range.h"
#include "store/lifetime.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <whittle/folder.h>

enum { COPY_BYTES = 1 << 20 };

static void make_scratch_folder(task *task, const call *call, void *outcome)
{
    (void)outcome;
    const size_t size = *(const size_t *)call->options;
    const char *scratch = task->pool.spill.folder;
    char path[PATH_MAX];
    if ((size_t)snprintf(path, sizeof path, "%s/whittle-XXXXXX", scratch) >= size)
        fail(&task->error, WHITTLE_BAD_OPTIONS, "%s: a path in it does not fit in %zu bytes", scratch, size);
    else if (task->comm.rank == 0 && !mkdtemp(path))
        fail(&task->error, WHITTLE_IO_FAILED, "%s: cannot make a scratch folder: %s", scratch,
             strerror(errno));
    comm_broadcast(&task->comm, 0, path, sizeof path);
    if (!task_failed(task) && comm_is_caller(&task->comm))
        snprintf(call->result, size, "%s", path);
}

whittle_status whittle_make_scratch_folder(const whittle_job *job, char *path, size_t size,
                                           whittle_outcome *outcome)
{
    return RUN_CALL(make_scratch_folder, outcome, job, .options = &size, .result = path);
}

static void copy(int from, output *to, void *buffer)
{
    struct stat about;
    bool readable = fstat(from, &about) == 0;
    for (off_t done = 0; to && readable && done < about.st_size; done += COPY_BYTES) {
        const size_t size = about.st_size - done < COPY_BYTES ? (size_t)(about.st_size - done) : COPY_BYTES;
        readable = read_range(from, buffer, size, (uint64_t)done);
        if (readable && !output_write(to, buffer, size, (uint64_t)done))
            return;
    }
    if (to && !readable)
        fail(&to->task->error, WHITTLE_BAD_INPUT, "%s: cannot read its source: %s", to->path,
             strerror(errno));
}

whittle_status whittle_fill_folder(const char *folder, const char *const *names, const int *descriptors,
                                   size_t count, whittle_outcome *outcome)
{
    task task;
    task_open(&task, NULL, NULL);
    const bool made = mkdir(folder, 0777) == 0;
    if (!made && errno != EEXIST)
        fail(&task.error, WHITTLE_IO_FAILED, "%s: cannot make the folder: %s", folder, strerror(errno));
    void *buffer = arena_take(&task.scratch, COPY_BYTES, 1);
    output *first = NULL;
    for (size_t i = 0; i < count && !task_failed(&task); i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, names[i]);
        output *to = first ? output_beside(first, names[i]) : (first = output_open(&task, path));
        copy(descriptors[i], to, buffer);
    }
    if (output_close(&task, first) != WHITTLE_OK && made)
        rmdir(folder);
    return task_close(&task, outcome);
}
