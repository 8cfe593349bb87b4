#include "app/view/site.h"
#include "io/output.h"
#include "io/paths.h"
#include "store/file_range.h"
#include "store/lifetime.h"
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COPY_BYTES = 1 << 20 };

static bool path_within(char path[PATH_MAX], const char *folder, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static bool holds(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return path_within(path, folder, name) && access(path, F_OK) == 0;
}

static bool is_free(const char *folder, const char *name, error_info *error)
{
    if (!holds(folder, name))
        return true;
    fail(error, WHITTLE_IO_FAILED, "%s: its %s is not from an export; choose a folder of its own", folder,
         name);
    return false;
}

bool site_may_export(const site *site, const char *folder, error_info *error)
{
    if (holds(folder, SITE_LISTING) && holds(folder, site_model_name(0).text))
        return true;
    bool all_free = true;
    for (size_t i = 0; i < site->count; i++)
        all_free &= is_free(folder, site->files[i].name, error);
    for (size_t i = 0; i < SITE_MAX_MODELS; i++)
        all_free &= is_free(folder, site_model_name(i).text, error);
    return all_free;
}

/* An earlier export's further models would otherwise be published unawares. */
static void remove_stale_models(const site *site, const char *folder)
{
    char path[PATH_MAX];
    for (size_t i = SITE_MAX_MODELS; i-- > 0;) {
        const site_name name = site_model_name(i);
        if (strcmp(name.text, site->files[site->count - 1].name) == 0)
            return;
        if (path_within(path, folder, name.text))
            unlink(path);
    }
}

static void copy(const site_file *from, output *to, void *buffer)
{
    for (uint64_t done = 0; to && buffer && done < from->size; done += COPY_BYTES) {
        const size_t size = from->size - done < COPY_BYTES ? from->size - done : COPY_BYTES;
        if (!read_range(from->descriptor, buffer, size, done))
            fail(&to->task->error, WHITTLE_BAD_INPUT, "%s: cannot read its source: %s", to->path,
                 strerror(errno));
        if (!output_write(to, buffer, size, done))
            return;
    }
}

bool site_export(const site *site, const char *folder, error_info *error)
{
    char index[PATH_MAX];
    const bool made = mkdir(folder, 0777) == 0;
    if ((!made && errno != EEXIST) || !path_within(index, folder, site->files[0].name)) {
        fail(error, WHITTLE_IO_FAILED, "%s: cannot make the folder: %s", folder, strerror(errno));
        return false;
    }
    task task;
    task_open(&task, &(whittle_job){0}, NULL);
    void *buffer = arena_take(&task.scratch, COPY_BYTES, 1);
    output *first = output_open(&task, index);
    copy(&site->files[0], first, buffer);
    for (size_t i = 1; i < site->count && !task_failed(&task); i++)
        copy(&site->files[i], output_beside(first, site->files[i].name), buffer);
    const whittle_status status = output_close(&task, first);
    *error = task.error;
    task_close(&task, NULL);
    if (status == WHITTLE_OK)
        remove_stale_models(site, folder);
    else if (made)
        rmdir(folder);
    return status == WHITTLE_OK;
}
