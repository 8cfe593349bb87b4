#include "cut/format.h"
#include "hierarchy/file.h"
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

/* A page says where the next starts, so one rank steps through them all, at the speed of the disk. */
static void verify_pages(hierarchy_file *file)
{
    const whittle_cut_info *info = whittle_cut_describe(file->hierarchy);
    uint64_t offset = info->asset_table.offset;
    for (uint32_t level = 0; level < info->level_count; level++)
        offset -= info->levels[level].bytes;
    for (uint32_t number = 0;
         number < info->page_count && progress_step(file->task, number, info->page_count); number++) {
        whittle_cut_page page;
        if (!hierarchy_file_add_page(file, offset, &page))
            return;
        whittle_cut_remove_page(file->hierarchy, page.number);
        offset += page.range.size;
    }
}

whittle_status whittle_hierarchy_verify(const whittle_job *job, const char *path,
                                        whittle_hierarchy **hierarchy, whittle_outcome *outcome)
{
    task task;
    task_open(&task, job);
    progress_stage(&task, "read", 1);
    hierarchy_file file;
    if (hierarchy_file_open(&file, &task, path) && hierarchy_file_verify_assets(&file) && task.rank == 0)
        verify_pages(&file);
    if (hierarchy)
        *hierarchy = NULL;
    if (watch_check(&task, WATCH_WRITING) == WHITTLE_OK && hierarchy) {
        *hierarchy = file.hierarchy;
        file.hierarchy = NULL;
    }
    hierarchy_file_close(&file);
    return task_close(&task, outcome);
}
