#include "io/watch.h"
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

static void check_files(task *task, watch_span span)
{
    const char *path = NULL;
    json_t *before = NULL;
    json_object_foreach (task->watched[span], path, before) {
        json_t *now = task_failed(task) ? json_incref(before) : version_of(path);
        if (!json_equal(before, now))
            fail(&task->error, WHITTLE_BAD_INPUT,
                 "%s: the file changed while it was read; run again once nothing writes to it", path);
        json_decref(now);
    }
}

whittle_status watch_check(task *task, watch_span span)
{
    check_files(task, span);
    if (collective_status(&task->comm) == WHITTLE_OK && span == WATCH_READING)
        json_object_clear(task->watched[span]);
    return task->error.status;
}

void watch_close(task *task)
{
    const error_info error = comm_recover(&task->comm);
    for (watch_span span = 0; span < WATCH_SPAN_COUNT; span++) {
        if (error.status == WHITTLE_BAD_INPUT)
            check_files(task, span);
        json_decref(task->watched[span]);
    }
    if (collective_status(&task->comm) == WHITTLE_OK)
        task->error = error;
}
