#include "hierarchy/file.h"
#include "io/watch.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_TOUCHED = 8 << 20 }; /* chosen: the bytes of the map that may stay resident */

static const char *stream_of(const hierarchy_file *file)
{
    return file->map + WHITTLE_CUT_FILE_OFFSET;
}

bool hierarchy_file_check(hierarchy_file *file, whittle_cut_status status)
{
    if (status != WHITTLE_CUT_OK)
        fail(&file->task->error, status == WHITTLE_CUT_NO_MEMORY ? WHITTLE_NO_MEMORY : WHITTLE_BAD_INPUT,
             "%s: %s", file->path, whittle_cut_message(status));
    return status == WHITTLE_CUT_OK;
}

/* Leaves the map NULL for what is too short, or no plain file. */
static bool map_file(hierarchy_file *file)
{
    const int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat about;
    bool mapped = descriptor >= 0 && fstat(descriptor, &about) == 0;
    if (mapped && S_ISREG(about.st_mode) && about.st_size > WHITTLE_CUT_FILE_OFFSET) {
        file->size = (size_t)about.st_size;
        void *map = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        mapped = map != MAP_FAILED;
        file->map = mapped ? map : NULL;
    }
    if (!mapped)
        fail(&file->task->error, WHITTLE_BAD_INPUT, "%s: cannot open: %s", file->path, strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return mapped;
}

bool hierarchy_file_open(hierarchy_file *file, task *task, const char *path)
{
    *file = (hierarchy_file){.task = task, .path = path};
    watch_file(task, path, WATCH_WRITING); /* it stays mapped */
    if (!map_file(file))
        return false;
    if (!file->map)
        return hierarchy_file_check(file, WHITTLE_CUT_FOREIGN);
    const size_t size = file->size - WHITTLE_CUT_FILE_OFFSET;
    return hierarchy_file_check(file, whittle_cut_open(stream_of(file), size, &file->hierarchy)) &&
           hierarchy_file_check(file, whittle_cut_describe(file->hierarchy)->size <= size
                                          ? WHITTLE_CUT_OK
                                          : WHITTLE_CUT_DAMAGED);
}

void hierarchy_file_close(hierarchy_file *file)
{
    whittle_cut_close(file->hierarchy);
    if (file->map)
        munmap(file->map, file->size);
    *file = (hierarchy_file){0};
}

void hierarchy_file_touch(hierarchy_file *file, uint64_t bytes)
{
    file->touched += bytes;
    if (file->touched < MOST_TOUCHED)
        return;
    madvise(file->map, file->size, MADV_DONTNEED);
    file->touched = 0;
}

bool hierarchy_file_add_page(hierarchy_file *file, uint64_t offset, whittle_cut_page *added)
{
    const uint64_t end = whittle_cut_describe(file->hierarchy)->asset_table.offset;
    const bool valid = offset < end &&
                       whittle_cut_add_page(file->hierarchy, stream_of(file) + offset, end - offset, added) ==
                           WHITTLE_CUT_OK &&
                       added->range.offset == offset;
    if (valid)
        hierarchy_file_touch(file, added->range.size);
    return hierarchy_file_check(file, valid ? WHITTLE_CUT_OK : WHITTLE_CUT_DAMAGED);
}

static bool find_asset(hierarchy_file *file, uint32_t asset, whittle_cut_range *range)
{
    const char *table = stream_of(file) + whittle_cut_describe(file->hierarchy)->asset_table.offset;
    return hierarchy_file_check(file, whittle_cut_find_asset(file->hierarchy, table, asset, range)) &&
           hierarchy_file_check(
               file, whittle_cut_check_asset(file->hierarchy, table, asset, stream_of(file) + range->offset));
}

bool hierarchy_file_verify_assets(hierarchy_file *file)
{
    const share own = comm_share(&file->task->comm, whittle_cut_describe(file->hierarchy)->asset_count);
    for (uint64_t asset = own.begin; asset < own.end; asset++) {
        whittle_cut_range range;
        if (!find_asset(file, (uint32_t)asset, &range))
            return false;
        hierarchy_file_touch(file, range.size);
    }
    return true;
}

json_t *hierarchy_file_description(hierarchy_file *file)
{
    whittle_cut_range text;
    if (!hierarchy_file_verify_assets(file) || !find_asset(file, 0, &text))
        return NULL;
    json_t *description = json_loadb(stream_of(file) + text.offset, text.size, 0, NULL);
    if (hierarchy_file_check(file, json_is_object(description) ? WHITTLE_CUT_OK : WHITTLE_CUT_DAMAGED))
        return description;
    json_decref(description);
    return NULL;
}

const uint32_t *hierarchy_file_extras(hierarchy_file *file, const json_t *description, extras *extras,
                                      arena *arena)
{
    whittle_cut_range text;
    if (!description || !find_asset(file, 0, &text))
        return NULL;
    const uint64_t images = text.offset + text.size;
    return extras_restore(file->task, extras, description, file->path, WHITTLE_CUT_FILE_OFFSET + images,
                          whittle_cut_describe(file->hierarchy)->size - images, arena);
}

/* A page says where the next starts, so one rank steps through them all, at the speed of the disk. */
void hierarchy_file_verify_pages(hierarchy_file *file)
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
