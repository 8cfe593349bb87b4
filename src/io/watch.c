#include "io/watch.h"
#include "mesh/hash.h"
#include <fcntl.h>
#include <jansson.h>
#include <sys/stat.h>
#include <unistd.h>

/* A hash of the size and time; 0 for a file that cannot be opened. Opening asks an NFS server, where stat may
 * answer from a cache. */
static json_int_t version_of(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return 0;
    struct stat found;
    const bool regular = fstat(file, &found) == 0 && S_ISREG(found.st_mode);
    close(file);
    if (!regular)
        return 0;
    const uint64_t nanoseconds =
        (uint64_t)found.st_mtim.tv_sec * 1000000000 + (uint64_t)found.st_mtim.tv_nsec;
    return (json_int_t)hash_mix(hash_mix(nanoseconds) + (uint64_t)found.st_size);
}

void watch_file(task *task, const char *path, watch_span span)
{
    if (!task->watched[span])
        task->watched[span] = json_object();
    if (!json_object_get(task->watched[span], path) &&
        json_object_set_new_nocheck(task->watched[span], path, json_integer(version_of(path))) != 0)
        fail(&task->error, WHITTLE_NO_MEMORY, "out of memory");
}

static void check_files(task *task, watch_span span)
{
    const char *path = NULL;
    json_t *before = NULL;
    json_object_foreach (task->watched[span], path, before)
        if (!task_failed(task) && version_of(path) != json_integer_value(before))
            fail(&task->error, WHITTLE_BAD_INPUT,
                 "%s: the file changed while it was read; run again once nothing writes to it", path);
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
