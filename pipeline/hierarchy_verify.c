#include "cut/format.h"
#include "hierarchy/file.h"
#include "io/watch.h"
#include "pipeline/call.h"
#include "store/file_range.h"
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <whittle/hierarchy.h>

bool whittle_is_hierarchy(const char *path)
{
    char magic[sizeof HIERARCHY_MAGIC] = "";
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    const bool read = read_range(file, magic, sizeof magic - 1, WHITTLE_CUT_FILE_OFFSET);
    close(file);
    return read && strcmp(magic, HIERARCHY_MAGIC) == 0;
}

static void verify(task *task, const call *call, void *outcome)
{
    (void)outcome;
    progress_stage(task, "read", 1);
    hierarchy_file file;
    if (hierarchy_file_open(&file, task, call->options) && hierarchy_file_verify_assets(&file) &&
        task->comm.rank == 0)
        hierarchy_file_verify_pages(&file);
    if (watch_check(task, WATCH_WRITING) == WHITTLE_OK && call->result && comm_is_caller(&task->comm)) {
        *(whittle_hierarchy **)call->result = file.hierarchy;
        file.hierarchy = NULL;
    }
    hierarchy_file_close(&file);
}

whittle_status whittle_hierarchy_verify(const whittle_job *job, const char *path,
                                        whittle_hierarchy **hierarchy, whittle_outcome *outcome)
{
    if (hierarchy)
        *hierarchy = NULL;
    return RUN_CALL(verify, outcome, job, .options = path, .result = (void *)hierarchy);
}
