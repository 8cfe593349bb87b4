#include "io/watch.h"
#include "store/task.h"
#include <fcntl.h>
#include <jansson.h>
#include <sys/stat.h>
#include <unistd.h>

/* Null for a file that cannot be opened. Opening asks an NFS server, where stat may answer from a cache. */
static json_t *version_of(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return json_null();
    struct stat found;
    const bool regular = fstat(file, &found) == 0 && S_ISREG(found.st_mode);
    close(file);
    return regular ? json_pack("[III]", (json_int_t)found.st_size, (json_int_t)found.st_mtim.tv_sec,
                               (json_int_t)found.st_mtim.tv_nsec)
                   : json_null();
}

void watch_file(task *task, const char *path, watch_span span)
{
    if (!task->watched[span])
        task->watched[span] = json_object();
    if (!json_object_get(task->watched[span], path) &&
        json_object_set_new_nocheck(task->watched[span], path, version_of(path)) != 0)
        fail(&task->error, WHITTLE_NO_MEMORY, "out of memory");
}

static const char *first_changed(json_t *watched)
{
    const char *path = NULL;
    json_t *before = NULL;
    json_object_foreach (watched, path, before) {
        json_t *now = version_of(path);
        const bool same = json_equal(before, now);
        json_decref(now);
        if (!same)
            return path;
    }
    return NULL;
}

/* Each rank compares with what it saw itself: hosts may have copies of their own, with other times. */
whittle_status watch_check(task *task, watch_span span)
{
    const whittle_status status = collective_status(task); /* and all have finished reading */
    if (status != WHITTLE_OK && status != WHITTLE_BAD_INPUT)
        return status;
    const error_info complaint = task->error;
    const char *changed = first_changed(task->watched[span]);
    task->error = (error_info){0};
    if (changed)
        fail(&task->error, WHITTLE_BAD_INPUT,
             "%s: the file changed while it was read; run again once nothing writes to it", changed);
    if (collective_status(task) == WHITTLE_OK)
        task->error = complaint;
    return task->error.status;
}

void watch_forget(task *task, watch_span span)
{
    json_decref(task->watched[span]);
    task->watched[span] = NULL;
}
